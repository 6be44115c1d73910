#include "core/model/merger.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <chrono>
#include <future>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "core/base/interrupt.h"
#include "core/base/spin.h"
#include "core/base/status.h"

namespace gradport {
namespace {

// Each width of a batch is a program of its own, so widths are powers of two up to this.
constexpr size_t kMaxWidth = 32;

using Arguments = absl::Span<const Argument>;

// The last point fills the places beyond `points`.
HostArray Stack(absl::Span<const Arguments> points, size_t slot, const ArrayType& type) {
  HostArray stacked = {type};
  stacked.bytes.reserve(type.bytes());
  for (size_t point = 0; point < type.shape[0]; ++point) {
    const auto& view = std::get<HostView>(points[std::min(point, points.size() - 1)][slot]);
    stacked.bytes.append(view.bytes.data(), view.bytes.size());
  }
  return stacked;
}

// `on_copied` is called once `points` are no longer needed, before anything slow.
absl::StatusOr<Evaluation> RunBatch(Model& model, Query query, absl::Span<const Arguments> points,
                                    absl::FunctionRef<void()> on_copied) {
  const auto width = static_cast<int64_t>(std::bit_ceil(points.size()));
  std::vector<HostArray> arrays;
  std::vector<Argument> arguments;
  arrays.reserve(query.slots.size());  // The views must stay valid.
  arguments.reserve(query.slots.size());
  for (size_t k = 0; k < query.slots.size(); ++k) {
    Slot& slot = query.slots[k];
    slot.batched = true;
    slot.type.shape.insert(slot.type.shape.begin(), width);
    if (!IsValid(slot.type.shape)) return absl::InvalidArgumentError("no room for one more axis");
    arguments.emplace_back(arrays.emplace_back(Stack(points, k, slot.type)).view());
  }
  on_copied();
  GP_ASSIGN_OR_RETURN(const auto evaluator, model.Prepare(query));
  return evaluator->Run(arguments);
}

Evaluation PointOf(const Evaluation& batch, int64_t point) {
  Evaluation one = {.repeatable = false,
                    .by_differences = batch.by_differences,
                    .merged_calls = batch.merged_calls};
  for (const Result& result : batch.results) {
    const auto& [type, bytes] = std::get<HostArray>(result);
    const ArrayType own = {type.dtype, Shape(type.shape.begin() + 1, type.shape.end())};
    one.results.emplace_back(HostArray{own, bytes.substr(point * own.bytes(), own.bytes())});
  }
  for (const Failure& failure : batch.failures) {
    if (failure.point == point) one.failures.push_back({0, failure.message});
  }
  return one;
}

absl::StatusOr<Evaluation> RunAlone(const Evaluator& evaluator, Arguments arguments) {
  GP_ASSIGN_OR_RETURN(Evaluation evaluation, evaluator.Run(arguments));
  evaluation.repeatable = false;  // The same call may have company next time.
  return evaluation;
}

}  // namespace

bool CanMerge(const Query& query) {
  return !query.slots.empty() && !query.resident_results &&
         std::ranges::none_of(query.slots,
                              [](const Slot& slot) { return slot.batched || slot.resident; });
}

struct Merger::Call {
  explicit Call(Arguments arguments) : arguments(arguments) {}

  const Arguments arguments;
  std::atomic<bool> being_read = false;  // By a batch, so the caller must keep its arguments.
  // Whoever wakes a call first gives it either the lead, or its place in a finished batch.
  std::promise<void> wake;
  std::future<void> woken = wake.get_future();
  bool leads = false;
  std::shared_ptr<const Evaluation> batch;  // Null if the batch had an error.
  int64_t point = 0;
};

absl::StatusOr<Evaluation> Merger::Run(Model& model, const Query& query, const Evaluator& evaluator,
                                       Arguments arguments) {
  const auto call = std::make_shared<Call>(arguments);
  GP_ASSIGN_OR_RETURN(const std::vector<CallPtr> calls, AwaitLead(evaluator, call));
  if (!calls.empty()) {
    // Whatever happens, even a lack of host memory, the others must go on.
    const absl::Cleanup hand_over = [&] {
      PassLead(evaluator);
      for (int64_t point = 1; point < calls.size(); ++point) {
        calls[point]->batch = call->batch;
        calls[point]->point = point;
        calls[point]->wake.set_value();
      }
    };
    if (calls.size() == 1) return RunAlone(evaluator, arguments);
    std::vector<Arguments> points(calls.size());
    std::ranges::transform(calls, points.begin(), &Call::arguments);
    absl::StatusOr<Evaluation> batch = RunBatch(model, query, points, [&] {
      for (const CallPtr& each : calls) each->being_read = false;
    });
    if (batch.ok()) {
      batch->merged_calls = static_cast<int>(calls.size());
      call->batch = std::make_shared<const Evaluation>(*std::move(batch));
    }
  }
  // One bad index spoils a batch, and so does a lack of memory. Alone, each call gets its own due.
  if (call->batch == nullptr) return RunAlone(evaluator, arguments);
  return PointOf(*call->batch, call->point);
}

absl::StatusOr<std::vector<Merger::CallPtr>> Merger::AwaitLead(const Evaluator& kind,
                                                               const CallPtr& call) {
  bool next = false;
  {
    const std::lock_guard lock(mutex_);
    const auto [entry, idle] = waiting_.try_emplace(&kind);
    if (idle) return std::vector{call};
    next = entry->second.empty();
    entry->second.push_back(call);
  }
  const auto woken_within = [&](std::chrono::milliseconds time) {
    return call->woken.wait_for(time) == std::future_status::ready;
  };
  // The device would stand idle for as long as the next thread takes to wake.
  if (next) SpinUntil([&] { return woken_within({}); });
  while (!woken_within(kPatience)) {
    absl::Status interrupt = InterruptScope::Check();
    if (!interrupt.ok() && Withdraw(kind, call)) return interrupt;
  }
  if (!call->leads) return std::vector<CallPtr>();

  const std::lock_guard lock(mutex_);
  std::deque<CallPtr>& queue = waiting_.at(&kind);
  // A few calls left over wait for the next batch, rather than double the width of this one.
  size_t count = std::min(queue.size(), kMaxWidth);
  if (4 * count < 3 * std::bit_ceil(count)) count = std::bit_floor(count);
  const auto end = queue.begin() + static_cast<int64_t>(count);
  std::vector<CallPtr> calls(queue.begin(), end);
  queue.erase(queue.begin(), end);
  for (const CallPtr& each : calls) each->being_read = true;
  return calls;
}

bool Merger::Withdraw(const Evaluator& kind, const CallPtr& call) {
  const std::lock_guard lock(mutex_);
  if (call->leads || call->being_read) return false;
  if (const auto entry = waiting_.find(&kind); entry != waiting_.end()) {
    std::erase(entry->second, call);
  }
  return true;
}

void Merger::PassLead(const Evaluator& kind) {
  const std::lock_guard lock(mutex_);
  const auto entry = waiting_.find(&kind);
  if (entry->second.empty()) {
    waiting_.erase(entry);
    return;
  }
  Call& next = *entry->second.front();
  next.leads = true;
  next.wake.set_value();
}

}  // namespace gradport
