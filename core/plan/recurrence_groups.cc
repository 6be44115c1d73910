#include "core/plan/recurrence_groups.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/graph/error.h"
#include "core/graph/loop.h"
#include "core/graph/operations.h"

namespace gradport {
namespace {

class Grouping {
 public:
  explicit Grouping(const DeviceFacts& device) : device_(device) {}

  void Visit(Value node) {
    int latest = -1;
    if (node->kind == Kind::kLoop) {
      if (!numbers_.contains(node)) Add(node);
      latest = numbers_.at(node);
    } else {
      for (Value operand : node->operands) {
        latest = std::max(latest, latest_.at(operand));
        Store(operand);
      }
    }
    latest_[node] = latest;
  }

  void Store(Value node) {
    if (node->kind != Kind::kLoop || !stored_.insert(node).second) return;
    GroupOf(node)->stored.push_back(node);
  }

  const std::shared_ptr<RecurrenceGroup>& GroupOf(Value result) const {
    return groups_[numbers_.at(result)];
  }

 private:
  void Add(Value loop) {
    std::shared_ptr<RecurrenceGroup> group;
    for (Value operand : loop->operands) {
      if (!group && operand->kind == Kind::kLoop && MayJoin(loop, *GroupOf(operand)))
        group = GroupOf(operand);
    }
    if (!group) group = std::make_shared<RecurrenceGroup>();
    for (Value operand : loop->operands) {
      if (!IsOf(*group, operand)) Store(operand);
    }
    group->loops.push_back(loop);
    numbers_.emplace(loop, groups_.size());
    groups_.push_back(std::move(group));
  }

  bool IsOf(const RecurrenceGroup& group, Value node) const {
    return node->kind == Kind::kLoop && GroupOf(node).get() == &group;
  }

  bool IsOneLaunch(Value loop) const {
    return loop->operands[LoopBody::kOffsets].elements() <= StepsInLaunch(loop, device_);
  }

  bool MayJoin(Value loop, const RecurrenceGroup& group) const {
    const Value first = group.loops.front();
    const Value own = loop->operands[LoopBody::kLengths];
    const Value theirs = first->operands[LoopBody::kLengths];
    if (loop->operands[LoopBody::kOffsets] != first->operands[LoopBody::kOffsets] ||
        own.shape() != theirs.shape() || (own != theirs && own.shape().back() > 1) ||
        !IsOneLaunch(loop) || !IsOneLaunch(first))
      return false;
    const LoopBody& body = BodyOf(loop);
    for (int by = 0; by < loop->operands.size(); ++by) {
      const Value operand = loop->operands[by];
      const int stand_in = by - LoopBody::kFirstArray;
      if (!IsOf(group, operand)) {
        // A group may wait only for loops before its first, so no two groups wait for each other.
        if (latest_.at(operand) >= numbers_.at(first)) return false;
      } else if (body.IsShared(stand_in) || (operand->as<LoopInfo>().part ==
                                             LoopInfo::Part::kLast) != (stand_in < body.states())) {
        return false;
      }
    }
    return true;
  }

  const DeviceFacts& device_;
  ByLoop<int> numbers_;  // In the order in which they first appear.
  std::vector<std::shared_ptr<RecurrenceGroup>> groups_;  // By that number.
  absl::flat_hash_map<Value, int> latest_;                // The last loop that a node depends on.
  absl::flat_hash_set<Value> stored_;
};

}  // namespace

RecurrenceGroups GroupRecurrences(absl::Span<const Value> results, absl::Span<const Value> order,
                                  const DeviceFacts& device) {
  Grouping grouping(device);
  RecurrenceGroups groups;
  for (Value node : order) {
    grouping.Visit(node);
    if (node->kind == Kind::kLoop) groups.emplace(node, grouping.GroupOf(node));
  }
  for (Value result : results) grouping.Store(result);
  return groups;
}

double OperationsOfStep(Value result) {
  return 1 + OperationsIn(BodyOf(result).Roots(), kUsualUnknownSteps);
}

int64_t StepsInLaunch(Value result, const DeviceFacts& device) {
  const double operations = OperationsOfStep(result);
  if (operations > kLongestStep) {
    Refuse("one step of a loop takes ", operations, " operations, and the most is ", kLongestStep,
           ", since only the outermost loop can pause; shorten the loops inside it");
  }
  const double budget = device.gpu_schedule ? kGpuRecurrenceLaunch : kCpuRecurrenceLaunch;
  return std::max<int64_t>(1, static_cast<int64_t>(budget / operations));
}

}  // namespace gradport
