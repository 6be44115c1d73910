#include "core/plan/planner.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/plan/lower.h"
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
    for (int number : sink.stages) {
      if (!stages_.contains(number)) usage.Add(plan_.stages[number], plan_);
    }
    usage.resident += plan_.buffers[sink.buffer].resident;
    for (int read : sink.reads)
      usage.resident += !reads_.contains(read) && plan_.buffers[read].resident;
    if (!writes_.empty() &&
        (usage.code > kMaxCode || usage.resident > kMaxResident || usage.once > 3 * kMaxSmall ||
         usage.per_row > 8 * kMaxRowArray || usage.accumulators > kMaxAccumulators + kMaxSmall)) {
      return false;
    }
    usage_ = usage;
    rows_ = std::max(rows_, sink.rows);
    stages_.insert(sink.stages.begin(), sink.stages.end());
    reads_.insert(sink.reads.begin(), sink.reads.end());
    writes_.push_back(sink.buffer);
    return true;
  }

  Kernel Finish() const {
    RowKernel work{rows_, {stages_.begin(), stages_.end()}};
    // What is held comes first, so that its barriers are shared.
    std::ranges::stable_sort(work.stages, {}, [&](int number) {
      return std::pair{plan_.stages[number].per_row, plan_.stages[number].goal != Goal::kHold};
    });
    return {std::move(work), {reads_.begin(), reads_.end()}, writes_};
  }

 private:
  struct Usage {
    int64_t code = 0, resident = 0, once = 0, per_row = 0, accumulators = 0;

    void Add(const Stage& stage, const Plan& plan) {
      constexpr int64_t kLoopCode = 20;
      const int64_t elements = Elements(stage.kept_shape());
      code += kLoopCode + static_cast<int64_t>(Subexpressions(RootsOf(stage)).size());
      if (stage.goal == Goal::kHold) (stage.per_row ? per_row : once) += elements;
      if (stage.goal == Goal::kAccumulate) accumulators += elements;
      if (stage.goal == Goal::kScatter && plan.target.gpu_schedule) {
        once += plan.buffers[stage.buffer].node.elements();
      }
    }
  };

  const Plan& plan_;
  Usage usage_;
  int64_t rows_ = 0;
  std::set<int> stages_, reads_;
  std::vector<int> writes_;
};

// Orders the sinks, and joins those that can run together.
class Scheduler {
 public:
  Scheduler(Plan& plan, const TraitsMap& traits) : plan_(plan), lowering_(plan, traits) {}

  void Run() {
    for (Discover(); !pending_.empty(); Discover()) {
      const int64_t rows = ChooseRows();
      Bundle bundle(plan_);
      bool full = !AddReady(rows, bundle);
      // Small work rides along, where repeating it in every work-group costs nothing.
      if (rows > 0 && rows <= kMaxAccumulators && !full) AddReady(0, bundle);
      Emit(bundle.Finish());
      after_full_ = full;
    }
  }

 private:
  // Lowers the sinks of new buffers, which may ask for more.
  void Discover() {
    for (; discovered_ < plan_.buffers.size(); ++discovered_) {
      if (lowering_.IsWritten(discovered_) || plan_.buffers[discovered_].node.elements() == 0)
        continue;
      pending_.emplace(discovered_, lowering_.LowerSink(discovered_));
    }
  }

  bool IsReady(const Sink& sink) const {
    return std::ranges::all_of(sink.reads, [&](int read) { return lowering_.IsWritten(read); });
  }

  // A long pass waits for the short ones that may let more sinks join it. Work that nothing waits
  // for comes last, for the same reason.
  int64_t ChooseRows() const {
    absl::flat_hash_set<int> awaited;
    for (const auto& [buffer, sink] : pending_)
      awaited.insert(sink.reads.begin(), sink.reads.end());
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
      sink = lowering_.LowerSink(buffer);
      if (!IsReady(sink)) continue;
      if (!bundle.Add(sink)) return false;
      if (plan_.stages[sink.stages.back()].goal == Goal::kAtomicAdd) {
        Bundle clear(plan_);
        clear.Add(lowering_.LowerClear(buffer));
        plan_.kernels.push_back(clear.Finish());
        plan_.kernels.back().computes = "zeros for atomic additions";
      }
    }
    return true;
  }

  void Emit(Kernel kernel) {
    if (kernel.writes.empty()) return;
    constexpr size_t kMaxNamed = 8;
    std::vector<std::string> names;
    for (int buffer : kernel.writes) {
      if (names.size() < kMaxNamed) names.push_back(Describe(plan_.buffers[buffer]));
      lowering_.MarkWritten(buffer);
      writers_[buffer] = static_cast<int>(plan_.kernels.size());
      pending_.erase(buffer);
    }
    if (kernel.writes.size() > kMaxNamed) names.emplace_back("...");
    kernel.computes = absl::StrJoin(names, ", ");
    if (!plan_.kernels.empty()) kernel.reason = Reason(kernel);
    plan_.kernels.push_back(std::move(kernel));
  }

  std::string Reason(const Kernel& kernel) const {
    if (after_full_) return "the kernel before it has no room for more";
    int latest = -1;
    for (int read : kernel.reads) {
      if (writers_.contains(read) && (latest < 0 || writers_.at(read) > writers_.at(latest)))
        latest = read;
    }
    if (latest < 0) return "it loops over another number of rows";
    return absl::StrCat("it needs all of the ", Describe(plan_.buffers[latest]), " from kernel ",
                        writers_.at(latest));
  }

  Plan& plan_;
  Lowering lowering_;
  int discovered_ = 0;
  std::map<int, Sink> pending_;
  absl::flat_hash_map<int, int> writers_;
  bool after_full_ = false;
};

}  // namespace

Plan MakePlan(const Signature& signature, const Target& target) {
  std::vector<Value> results;
  for (const Signature::Port& port : signature.results) results.push_back(port.value);
  Plan plan{.target = target};
  AddPortBuffers(signature, results, plan);
  const TraitsMap traits = Analyze(results, target);
  Scheduler(plan, traits).Run();
  return plan;
}

}  // namespace gradport
