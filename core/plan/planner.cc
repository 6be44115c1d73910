#include "core/plan/planner.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/plan/sinks.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

using Goal = Stage::Goal;
using Role = Buffer::Role;

void AddPortBuffers(const Signature& signature, const std::vector<Value>& results, Plan& plan) {
  auto add = [&](Role role, int port, Value node, bool resident) {
    const Layout layout = resident ? LayoutFor(node.type(), plan.target.gpu) : Layout{};
    plan.buffers.push_back({role, port, node, node.type(), layout, resident});
  };
  absl::flat_hash_map<Value, int> ports;
  for (int port = 0; port < signature.arguments.size(); ++port) {
    ports.emplace(signature.arguments[port].value, port);
  }
  for (Value node : TopologicalOrder(results)) {
    if (!IsStored(node)) continue;
    if (auto port = ports.find(node); port != ports.end()) {
      add(Role::kArgument, port->second, node, signature.arguments[port->second].resident);
    } else if (node->fixed) {
      add(node->kind == Kind::kInput ? Role::kData : Role::kLiteral, 0, node, true);
    } else {
      Refuse("no value is given for ", node->as<InputInfo>().name);
    }
  }
  for (int port = 0; port < results.size(); ++port) {
    add(Role::kResult, port, results[port], signature.results[port].resident);
  }
}

std::string Describe(const Buffer& buffer) {
  const Value node = buffer.node;
  const bool partial = buffer.type.shape != node.shape();
  absl::string_view what = buffer.role == Role::kResult ? "result" : "array";
  if (node->kind == Kind::kReduce) what = Name(node->as<Reduction>().op);
  if (node->kind == Kind::kScatterAdd) what = "scatter-add";
  return absl::StrCat(partial ? "partial " : "", what, node.rank() ? ToString(node.shape()) : "");
}

// Sinks on their way into one kernel.
class Bundle {
 public:
  explicit Bundle(const Plan& plan) : plan_(plan) {}

  // Refuses a sink that would take the kernel over a budget, unless it is the first.
  bool Add(const Sink& sink) {
    constexpr int64_t kMaxCode = 6000;
    constexpr int64_t kMaxResident = 64;
    Usage usage = usage_;
    absl::flat_hash_set<Expr> shared;
    for (int number : sink.stages) {
      if (stages_.contains(number)) continue;
      const Stage& stage = plan_.stages[number];
      usage.Add(stage, plan_);
      // Stages with no loops of their own are written in one scope, and share their variables.
      for (Expr expr : Subexpressions(RootsOf(stage)))
        usage.code +=
            !stage.axes.empty() || (!shared_.contains(expr) && shared.insert(expr).second);
    }
    usage.resident += plan_.buffers[sink.buffer].resident;
    for (int read : sink.awaits)
      usage.resident += !reads_.contains(read) && plan_.buffers[read].resident;
    if (!sinks_.empty() &&
        (usage.code > kMaxCode || usage.resident > kMaxResident || usage.once > 3 * kMaxSmall ||
         usage.per_row > 8 * kMaxRowArray || usage.accumulators > kMaxAccumulators + kMaxSmall)) {
      return false;
    }
    usage_ = usage;
    shared_.merge(shared);
    sinks_.push_back(&sink);
    stages_.insert(sink.stages.begin(), sink.stages.end());
    reads_.insert(sink.stage_reads.begin(), sink.stage_reads.end());
    return true;
  }

  const std::vector<const Sink*>& sinks() const { return sinks_; }

  // The shared kernel, between those that its sinks have of their own.
  std::vector<Kernel> Finish() const {
    constexpr size_t kMaxNamed = 8;
    std::vector<Kernel> kernels;
    RowKernel work{.stages = {stages_.begin(), stages_.end()}};
    std::vector<int> writes;
    std::vector<std::string> names;
    for (const Sink* sink : sinks_) {
      kernels.insert(kernels.end(), sink->first.begin(), sink->first.end());
      if (sink->stages.empty()) continue;
      work.rows = std::max(work.rows, sink->rows);
      writes.push_back(sink->buffer);
      if (names.size() <= kMaxNamed)
        names.push_back(names.size() < kMaxNamed ? Describe(plan_.buffers[sink->buffer]) : "...");
    }
    // What is held comes first, so that its barriers are shared.
    std::ranges::stable_sort(work.stages, {}, [&](int number) {
      return std::pair{plan_.stages[number].per_row, plan_.stages[number].goal != Goal::kHold};
    });
    if (!writes.empty())
      kernels.push_back({work, {reads_.begin(), reads_.end()}, writes, absl::StrJoin(names, ", ")});
    for (const Sink* sink : sinks_)
      kernels.insert(kernels.end(), sink->then.begin(), sink->then.end());
    return kernels;
  }

 private:
  struct Usage {
    int64_t code = 0, resident = 0, once = 0, per_row = 0, accumulators = 0;

    void Add(const Stage& stage, const Plan& plan) {
      // A reduction by the whole group has barriers, and compilers choke on hundreds of those.
      code += stage.reduces() && !stage.per_row ? 200 : 20;
      const int64_t elements = Elements(stage.kept_shape());
      if (stage.goal == Goal::kHold) (stage.per_row ? per_row : once) += elements;
      if (stage.goal == Goal::kAccumulate) accumulators += elements;
      if (stage.goal == Goal::kScatter && plan.target.gpu_schedule) {
        once += plan.buffers[stage.buffer].node.elements();
      }
    }
  };

  const Plan& plan_;
  Usage usage_;
  std::vector<const Sink*> sinks_;
  std::set<int> stages_, reads_;
  absl::flat_hash_set<Expr> shared_;
};

// Orders the sinks, and joins those that can run together.
class Scheduler {
 public:
  Scheduler(Plan& plan, TraitsMap traits) : plan_(plan), builder_(plan, std::move(traits)) {}

  void Run() {
    for (Discover(); !pending_.empty(); Discover()) {
      const int64_t rows = ChooseRows();
      Bundle bundle(plan_);
      bool full = !AddReady(rows, bundle);
      // Small work rides along, where repeating it in every work-group costs nothing.
      if (rows > 0 && rows <= kMaxAccumulators && !full) AddReady(0, bundle);
      Emit(bundle);
      after_full_ = full;
    }
  }

 private:
  // Lowers the sinks of new buffers, which may ask for more.
  void Discover() {
    for (; discovered_ < plan_.buffers.size(); ++discovered_) {
      if (builder_.IsWritten(discovered_) || plan_.buffers[discovered_].node.elements() == 0)
        continue;
      pending_.emplace(discovered_, LowerSink(builder_, discovered_));
    }
  }

  bool IsReady(const Sink& sink) const {
    return std::ranges::all_of(sink.awaits, [&](int read) { return builder_.IsWritten(read); });
  }

  // A long pass waits for the short ones that may let more sinks join it. Work that nothing waits
  // for comes last, for the same reason.
  int64_t ChooseRows() const {
    absl::flat_hash_set<int> awaited;
    for (const auto& [buffer, sink] : pending_)
      awaited.insert(sink.awaits.begin(), sink.awaits.end());
    std::optional<std::tuple<bool, int64_t, int64_t>> best;
    for (const auto& [buffer, sink] : pending_) {
      if (!IsReady(sink)) continue;
      const bool last = !awaited.contains(buffer);
      const std::tuple rank{last, last ? -sink.rows : sink.rows, sink.rows};
      if (!best || rank < *best) best = rank;
    }
    return std::get<2>(best.value());  // NOLINT(bugprone-unchecked-optional-access): no cycles.
  }

  // False when a budget left some behind.
  bool AddReady(int64_t rows, Bundle& bundle) {
    for (auto& [buffer, sink] : pending_) {
      if (sink.rows != rows || !IsReady(sink)) continue;
      // Lowered again, it loads what has been stored since instead of computing it.
      sink = LowerSink(builder_, buffer);
      if (!IsReady(sink)) continue;
      if (!bundle.Add(sink)) return false;
    }
    return true;
  }

  void Emit(const Bundle& bundle) {
    for (Kernel& kernel : bundle.Finish()) {
      if (!plan_.kernels.empty()) kernel.reason = Reason(kernel);
      for (int buffer : kernel.writes) writers_[buffer] = static_cast<int>(plan_.kernels.size());
      plan_.kernels.push_back(std::move(kernel));
    }
    for (const Sink* sink : bundle.sinks()) {
      builder_.MarkWritten(sink->buffer);
      pending_.erase(int{sink->buffer});
    }
  }

  std::string Reason(const Kernel& kernel) const {
    if (after_full_) return "the kernel before it has no room for more";
    int latest = -1;
    for (int read : kernel.reads) {
      if (writers_.contains(read) && (latest < 0 || writers_.at(read) > writers_.at(latest)))
        latest = read;
    }
    if (latest < 0) return "its loops differ from those of the kernels before it";
    return absl::StrCat("it needs all of the ", Describe(plan_.buffers[latest]), " from kernel ",
                        writers_.at(latest));
  }

  Plan& plan_;
  PlanBuilder builder_;
  int discovered_ = 0;
  std::map<int, Sink> pending_;
  absl::flat_hash_map<int, int> writers_;
  bool after_full_ = false;
};

// An array that is computed again may no longer contain the maximum that an earlier kernel found
// in it. Has such arrays stored, and returns whether there were any.
bool CutSearchedArrays(const Plan& plan, TraitsMap& traits) {
  bool changed = false;
  for (const Kernel& kernel : plan.kernels) {
    for (int read : kernel.reads) {
      for (Value array : traits.at(plan.buffers[read].node).searched)
        changed |= std::exchange(traits.at(array).cut, "it is searched for its extreme").empty();
    }
  }
  return changed;
}

}  // namespace

Plan MakePlan(const Signature& signature, const Target& target) {
  std::vector<Value> results;
  results.reserve(signature.results.size());
  for (const Signature::Port& port : signature.results) results.push_back(port.value);
  for (TraitsMap traits = Analyze(results, target);;) {
    Plan plan{.target = target};
    AddPortBuffers(signature, results, plan);
    Scheduler(plan, traits).Run();
    if (!CutSearchedArrays(plan, traits)) return plan;
  }
}

}  // namespace gradport
