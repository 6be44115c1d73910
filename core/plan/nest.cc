#include "core/plan/nest.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <ranges>
#include <set>
#include <vector>

#include "core/graph/scalar_ops.h"
#include "core/plan/cost_model.h"

namespace gradport {
namespace {

using Stages = std::set<int>;  // By number, so each comes after those that it reads.

// Variables that outlive their step, each with the depth at which it is declared instead.
using Carried = std::map<int, int>;

// The kernel has depth 0, a row depth 1, and each shared loop adds one.
int DepthOf(const Stage& stage) {
  return stage.per_row ? 1 + static_cast<int>(stage.shared.size()) : 0;
}

// The depth at which a stage's result is declared.
int HomeOf(const Stage& stage) { return stage.holds() && stage.per_row ? 1 + stage.inherited : 0; }

// One loop of the tree.
struct Sweep {
  Range range;
  Stages anchors;  // The stages that run in it and whose results outlive it.
  Stages inner;    // The others that it computes.
};

// The statements that run before some loops, and those loops.
struct Phase {
  std::vector<int> statements;
  std::vector<Sweep> sweeps;
};

class Nester {
 public:
  Nester(PlanBuilder& builder, int64_t rows, int64_t held)
      : builder_(builder),
        exprs_(builder.exprs()),
        buffers_(builder.plan().buffers),
        rows_{exprs_.Axis(kRowLoop), rows} {
    const DeviceFacts& device = builder.plan().device;
    const bool roomy = !device.gpu && !device.gpu_schedule;
    room_ = roomy ? kCpuCarried : std::max<int64_t>(device.FitLocally(kGpuCarried) - held, 0);
    room_each_step_ = roomy ? kCpuCarriedEachStep : kGpuCarriedEachStep;
  }

  // The block at `depth` that runs `anchors`. `ready` has the carried variables that are filled.
  Block Build(int depth, const Stages& anchors, Carried carried, Stages ready) {
    Stages members = anchors;
    for (int number : Needed(anchors, depth, ready)) {
      if (HomeOf(stage(number)) == depth) members.insert(number);
    }
    std::map<int, size_t> earliest;
    std::vector<Phase> phases = Phases(members, depth, ready, earliest);
    const Carried fresh = depth > 0 ? ChooseCarried(phases, earliest, depth, ready) : Carried{};
    carried.insert(fresh.begin(), fresh.end());

    Block block;
    ExprPool::Replacements done;
    const auto declare = [&](int number) {
      const bool here = fresh.contains(number) || !anchors.contains(number);
      if (here && stage(number).holds()) block.emplace_back(Declaration(number, depth));
    };
    for (const Phase& phase : phases) {
      for (int number : phase.statements) {
        declare(number);
        block.emplace_back(Assignment(number, carried, done));
      }
      for (const auto& [range, own, inner] : phase.sweeps) {
        std::ranges::for_each(own, declare);
        block.emplace_back(Loop{KindOf(range, own), range, Build(depth + 1, own, carried, ready)});
        for (int number : own) {
          if (carried.contains(number)) ready.insert(number);
        }
      }
    }
    return block;
  }

 private:
  const Stage& stage(int number) const { return builder_.stage(number); }

  // What `roots` need that is declared at `depth` or deeper, and is not `ready`.
  Stages Needed(const Stages& roots, int depth, const Stages& ready) const {
    Stages needed;
    for (std::vector<int> pending(roots.begin(), roots.end()); !pending.empty();) {
      const int number = pending.back();
      pending.pop_back();
      for (int read : builder_.ReadsOf(number)) {
        if (HomeOf(stage(read)) >= depth && !ready.contains(read) && needed.insert(read).second)
          pending.push_back(read);
      }
    }
    return needed;
  }

  // Each member runs as early as it can: after the loops that finish what it reads.
  // `earliest` gets the first phase in which each stage that they need could run.
  std::vector<Phase> Phases(const Stages& members, int depth, const Stages& ready,
                            std::map<int, size_t>& earliest) const {
    Stages all = Needed(members, depth, ready);
    all.insert(members.begin(), members.end());
    std::vector<Phase> phases;
    for (int number : all) {
      size_t phase = 0;
      for (int read : builder_.ReadsOf(number)) {
        if (!all.contains(read)) continue;
        const bool ends_with_loop = HomeOf(stage(read)) <= depth && DepthOf(stage(read)) > depth;
        phase = std::max(phase, earliest.at(read) + ends_with_loop);
      }
      earliest[number] = phase;
      if (!members.contains(number)) continue;
      phases.resize(std::max(phases.size(), phase + 1));
      if (DepthOf(stage(number)) == depth) {
        phases[phase].statements.push_back(number);
        continue;
      }
      const Range& range = depth == 0 ? rows_ : stage(number).shared[depth - 1];
      std::vector<Sweep>& sweeps = phases[phase].sweeps;
      if (std::ranges::count(sweeps, range, &Sweep::range) == 0) sweeps.push_back({range});
      std::ranges::find(sweeps, range, &Sweep::range)->anchors.insert(number);
    }
    // What is held comes first, so that its barriers are shared, and results last.
    for (Phase& phase : phases)
      std::ranges::stable_partition(phase.statements, [&](int k) { return stage(k).holds(); });
    return phases;
  }

  // The steps of a stage's shared loops from `depth` on, up to `end`.
  double Steps(int number, int depth, size_t end) const {
    double steps = 1;
    for (size_t k = depth - 1; k < end; ++k)
      steps *= static_cast<double>(stage(number).shared[k].extent);
    return steps;
  }

  // What it costs a block at `depth` to run `stages`.
  double Cost(const Stages& stages, int depth) const {
    double cost = 0;
    for (int number : stages) {
      const Stage& own = stage(number);
      double each = 0;
      for (Expr expr : Subexpressions({own.value})) {
        each += static_cast<double>(IterationsOf(own.own, expr->axes)) *
                (expr->kind == ExprKind::kMap ? expr->op->cost : expr->kind == ExprKind::kLoad);
      }
      cost += each * Steps(number, depth, own.shared.size());
    }
    return cost;
  }

  // The first loop over `range` from a phase on. There is one.
  static Sweep& FirstSweep(std::vector<Phase>& phases, size_t phase, const Range& range) {
    while (std::ranges::count(phases[phase].sweeps, range, &Sweep::range) == 0) ++phase;
    return *std::ranges::find(phases[phase].sweeps, range, &Sweep::range);
  }

  double ElementsOf(int number, int depth) const {
    const Stage& own = stage(number);
    return static_cast<double>(Elements(own.shape)) * Steps(number, depth, own.inherited);
  }

  // The variables of a loop that fit, and whose inputs an earlier loop computes anyway.
  // `hosts` has the earlier loop of each that could be carried.
  Stages Candidates(const Sweep& sweep, const std::map<int, Sweep*>& hosts, int depth,
                    Stages ready) const {
    Stages chosen, needed = Needed(sweep.anchors, depth + 1, ready);
    auto room = static_cast<double>(std::min(room_, room_each_step_ * sweep.range.extent));
    // From the last stage back, since carrying one spares all that it alone reads.
    for (const auto& [number, host] : std::views::reverse(hosts)) {
      const double elements = ElementsOf(number, depth);
      if (!needed.contains(number) || elements > room) continue;
      Stages behind = Needed({number}, depth + 1, ready), spared;
      behind.insert(number);
      std::ranges::set_intersection(behind, host->inner, std::inserter(spared, spared.end()));
      if (Cost(spared, depth) < kWorthCarrying * elements) continue;
      chosen.insert(number);
      ready.insert(number);
      room -= elements;
      needed = Needed(sweep.anchors, depth + 1, ready);
    }
    return chosen;
  }

  // Leaves out each candidate that spares little, because the loop needs its inputs for others too.
  Stages WorthCarrying(const Sweep& sweep, std::map<int, Sweep*> hosts, int depth,
                       const Stages& ready) const {
    while (true) {
      const Stages chosen = Candidates(sweep, hosts, depth, ready);
      const auto cost_without = [&](int left_out) {
        Stages all = ready;
        all.insert(chosen.begin(), chosen.end());
        all.erase(left_out);
        return Cost(Needed(sweep.anchors, depth + 1, all), depth);
      };
      const double cost = cost_without(-1);
      const auto idle = std::ranges::find_if(chosen, [&](int number) {
        return cost_without(number) - cost < kWorthCarrying * ElementsOf(number, depth);
      });
      if (idle == chosen.end()) return chosen;
      hosts.erase(*idle);
    }
  }

  // A variable that is carried becomes an anchor of the first loop that can compute it.
  Carried ChooseCarried(std::vector<Phase>& phases, const std::map<int, size_t>& earliest,
                        int depth, Stages ready) {
    Carried carried;
    for (Phase& phase : phases) {
      for (Sweep& sweep : phase.sweeps) {
        if (sweep.range.varies()) continue;  // Its steps cannot index an array.
        std::map<int, Sweep*> hosts;
        for (int number : Needed(sweep.anchors, depth + 1, ready)) {
          Sweep& host = FirstSweep(phases, earliest.at(number), sweep.range);
          if (&host != &sweep && !sweep.anchors.contains(number) && !stage(number).searched)
            hosts.emplace(number, &host);
        }
        for (int number : WorthCarrying(sweep, hosts, depth, ready)) {
          hosts.at(number)->anchors.insert(number);
          hosts.at(number)->inner.merge(Needed({number}, depth + 1, ready));
          carried.emplace(number, depth);
          ready.insert(number);
          room_ -= static_cast<int64_t>(ElementsOf(number, depth));
        }
        sweep.inner = Needed(sweep.anchors, depth + 1, ready);
        ready.insert(sweep.anchors.begin(), sweep.anchors.end());
      }
    }
    return carried;
  }

  Loop::Kind KindOf(const Range& range, const Stages& anchors) const {
    const bool meet = std::ranges::any_of(anchors, [&](int number) {
      const Stage& own = stage(number);
      return (own.reduced & range.bit()) != 0 || own.mode == Assign::Mode::kScatter ||
             own.mode == Assign::Mode::kAtomicAdd;
    });
    return meet ? Loop::Kind::kReduction : Loop::Kind::kParallel;
  }

  Let Declaration(int number, int depth) const {
    const Stage& own = stage(number);
    Let let{.variable = number, .dtype = own.value->dtype};
    for (int k = depth - 1; depth > 0 && k < own.inherited; ++k)
      let.shape.push_back(own.shared[k].extent);
    let.shape.insert(let.shape.end(), own.shape.begin(), own.shape.end());
    if ((own.reduced & kSharedBits) != 0) let.initial = exprs_.Identity(own.op, let.dtype);
    return let;
  }

  // A carried variable has one more index for each loop that it outlives.
  Expr Element(int number, Indices at, const Carried& carried) const {
    const Stage& own = stage(number);
    const auto found = carried.find(number);
    const int outer = found != carried.end() ? found->second - 1 : own.inherited;
    for (int k = own.inherited; k-- > outer;) at.insert(at.begin(), own.shared[k].variable);
    return exprs_.Read(number, own.value->dtype, std::move(at), own.OuterBits(outer));
  }

  Assign Assignment(int number, const Carried& carried, ExprPool::Replacements& done) const {
    const Stage& own = stage(number);
    const auto adapt = [&](Expr expr) {
      if (carried.empty()) return expr;
      return exprs_.Substitute(expr, done, [&](Expr read, Indices at) {
        return Element(read->number, std::move(at), carried);
      });
    };
    Indices at;
    for (Expr index : own.indices) at.push_back(adapt(index));
    return {.destination = own.holds()
                               ? Element(number, at, carried)
                               : exprs_.Load(own.buffer, buffers_[own.buffer].type.dtype, at),
            .value = adapt(own.value),
            .mode = own.mode,
            .op = own.op,
            .reduced = own.reduced,
            .loops = own.own};
  }

  PlanBuilder& builder_;
  ExprPool& exprs_;
  const std::vector<Buffer>& buffers_;
  const Range rows_;
  int64_t room_ = 0, room_each_step_ = 0;  // For what a row carries.
};

}  // namespace

RowKernel Nest(PlanBuilder& builder, absl::Span<const int> sinks, int64_t rows, int64_t parts,
               int64_t held) {
  RowKernel kernel{.rows = rows, .parts = parts};
  kernel.body = Nester(builder, rows, held).Build(0, {sinks.begin(), sinks.end()}, {}, {});
  if (parts > 1) {
    Statement& over_rows = kernel.body.back();
    over_rows = Loop{Loop::Kind::kParallel, {builder.exprs().Axis(kPartLoop), parts}, {over_rows}};
  }
  return kernel;
}

}  // namespace gradport
