#include "core/plan/planner.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/loops/verify.h"
#include "core/plan/bundle.h"
#include "core/plan/decode.h"
#include "core/plan/late_factors.h"
#include "core/plan/late_sums.h"
#include "core/plan/sinks.h"
#include "core/plan/steering.h"
#include "core/plan/traits.h"

namespace gradport {
namespace {

using Role = Buffer::Role;

void AddPortBuffers(const Signature& signature, const std::vector<Value>& results,
                    const DataStorage& storage, Plan& plan) {
  auto add = [&](Role role, int port, Value node, bool resident) {
    Layout layout = resident ? LayoutFor(node.type(), plan.device.gpu) : Layout{};
    if (role == Role::kData && storage.contains(node)) layout = storage.at(node).layout;
    plan.buffers.push_back({role, port, node, TypeOfWords(node.type(), layout), layout, resident});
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

// Orders the sinks, and joins those that can run together.
class Sequencer {
 public:
  Sequencer(Plan& plan, const Analysis& analysis) : plan_(plan), builder_(plan, analysis) {}

  void Run() {
    for (Discover(); !pending_.empty(); Discover()) {
      const int64_t rows = ChooseRows();
      Bundle bundle(builder_);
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
      unwritten_[discovered_] = CountSinks(builder_, discovered_);
      for (int operand = 0; operand < unwritten_.at(discovered_); ++operand)
        pending_.emplace(std::pair{discovered_, operand},
                         LowerSink(builder_, discovered_, operand));
    }
  }

  bool IsReady(const Sink& sink) const {
    return std::ranges::all_of(sink.awaits, [&](int read) { return builder_.IsWritten(read); });
  }

  // A long pass waits for the short ones that may let more sinks join it. Work that nothing waits
  // for comes last, for the same reason.
  int64_t ChooseRows() const {
    absl::flat_hash_set<int> awaited;
    for (const auto& [key, sink] : pending_) awaited.insert(sink.awaits.begin(), sink.awaits.end());
    std::optional<std::tuple<bool, int64_t, int64_t>> best;
    for (const auto& [key, sink] : pending_) {
      if (!IsReady(sink)) continue;
      const bool last = !awaited.contains(sink.buffer);
      const std::tuple rank{last, last ? -sink.rows : sink.rows, sink.rows};
      if (!best || rank < *best) best = rank;
    }
    return std::get<2>(best.value());  // NOLINT(bugprone-unchecked-optional-access): no cycles.
  }

  // False when a budget left some behind.
  bool AddReady(int64_t rows, Bundle& bundle) {
    // A sink with no stages shares no pass, and may let more join the next one.
    const bool own_kernels_first = std::ranges::any_of(pending_, [&](const auto& entry) {
      return entry.second.rows == rows && entry.second.stages.empty() && IsReady(entry.second);
    });
    for (auto& [key, sink] : pending_) {
      if (sink.rows != rows || !IsReady(sink) || !bundle.Suits(sink)) continue;
      if (own_kernels_first && !sink.stages.empty()) continue;
      // Lowered again, it loads what has been stored since instead of computing it.
      sink = LowerSink(builder_, key.first, key.second);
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
      if (--unwritten_.at(sink->buffer) == 0) builder_.MarkWritten(sink->buffer);
    }
    std::erase_if(pending_, [&](const auto& entry) {
      return absl::c_linear_search(bundle.sinks(), &entry.second);
    });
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
  std::map<std::pair<int, int>, Sink> pending_;  // By buffer and operand.
  absl::flat_hash_map<int, int> unwritten_;      // How many of each buffer's sinks.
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
        changed |= std::exchange(traits.at(array).cut, kSearched).empty();
    }
  }
  return changed;
}

void VerifyKernels(const Plan& plan) {
  std::vector<ArrayType> types;
  types.reserve(plan.buffers.size());
  for (const Buffer& buffer : plan.buffers) types.push_back(buffer.type);
  for (const Kernel& kernel : plan.kernels) {
    if (const auto* rows = std::get_if<RowKernel>(&kernel.work))
      ThrowIfError(Verify(rows->body, types));
  }
}

}  // namespace

Plan MakePlan(const Signature& signature, const DeviceFacts& device, const DataStorage& storage) {
  std::vector<Value> results;
  results.reserve(signature.results.size());
  for (const Signature::Port& port : signature.results) results.push_back(port.value);
  results = WithoutSteering(results);
  absl::flat_hash_set<Value> in_steps;
  for (const auto& [node, stored] : storage) {
    if (stored.in_steps) in_steps.insert(node);
  }
  Analysis analysis = Analyze(results, device, in_steps);
  for (const auto rewrite : {SumAcrossRowsLast, TakeOutLateFactors}) {
    if (analysis.shared_loops.empty()) break;
    results = rewrite(results, analysis);
    analysis = Analyze(results, device, in_steps);
  }
  while (true) {
    Plan plan{.device = device};
    AddPortBuffers(signature, results, storage, plan);
    Sequencer(plan, analysis).Run();
    if (CutSearchedArrays(plan, analysis.traits)) continue;
    VerifyKernels(plan);
    return plan;
  }
}

}  // namespace gradport
