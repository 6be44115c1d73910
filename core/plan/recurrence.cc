// Lowering is driven by demand. An element of a state gets a variable, and one that a later loop
// reads gets a row of scratch memory, only when something that is stored needs it.

#include "core/plan/recurrence.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/graph/error.h"
#include "core/graph/loop.h"
#include "core/plan/elements.h"
#include "core/plan/steering.h"
#include "core/plan/step_elements.h"

// NOLINTBEGIN(misc-no-recursion): as deep as loops nest.
namespace gradport {
namespace {

using Part = LoopInfo::Part;

Indices Concatenated(Indices first, absl::Span<const Expr> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Instance;

// What the loops of one kernel have in common.
struct Common {
  PlanBuilder& builder;
  Value node;  // Of the scratch buffers.
  const RecurrenceKernel& kernel;
  int64_t repeats = 1;  // The points of the batch.
  ElementLowering outside{builder, ElementLowering::kNoStages};
  ByLoop<Instance*> outermost;
  std::deque<std::function<void()>> demands;
  int64_t budget = kMaxStepElements;
  std::map<std::pair<DType, int64_t>, int> scratch;

  // A row of scratch memory.
  struct Row {
    int buffer;
    Expr start;
  };

  Row NewRow(DType dtype, int64_t length) {
    const auto [entry, added] = scratch.try_emplace({dtype, length});
    if (added) entry->second = builder.AddScratch(node, {dtype, {0}});
    int64_t& size = builder.plan().buffers[entry->second].type.shape[0];
    ExprPool& exprs = builder.exprs();
    const Expr start = exprs.Multiply(exprs.Argument(length), exprs.Integer(size / length));
    size += length;
    if (size > kMaxElements) Refuse("a loop's states are too large for any device");
    return {entry->second, start};
  }

  Expr In(const Row& row, Expr position) const {
    ExprPool& exprs = builder.exprs();
    return exprs.Load(row.buffer, builder.plan().buffers[row.buffer].type.dtype,
                      {exprs.Add(row.start, position)});
  }
};

// Lowers one loop for one series. It is the thread's own series, or a loop inside a step of
// `parent`.
class Instance {
 public:
  Instance(Common& common, Value result, Instance* parent, Indices batch)
      : common_(common),
        exprs_(common.builder.exprs()),
        result_(result),
        body_(BodyOf(result)),
        parent_(parent),
        batch_(std::move(batch)),
        roots_(WithoutSteering(body_.Roots())),
        elements_(exprs_, roots_, common.budget,
                  [this](Value node, const Indices& at) { return Source(node, at); }) {
    loop_.backward = body_.backward;
    loop_.ragged = result->operands[LoopBody::kLengths].shape().back() > 1;
    if (loop_.ragged && parent != nullptr)
      Refuse("a loop over several series cannot depend on a loop around it");
    loop_.step = exprs_.Read(exprs_.NewVariable(), DType::kInt64);
    const Value offsets = result->operands[LoopBody::kOffsets];
    loop_.length =
        exprs_.Min(OfSeries(LoopBody::kLengths, {}), exprs_.Argument(offsets.elements()));
    offset_ = loop_.ragged ? Outside(offsets, {loop_.step}) : loop_.step;
    if (body_.stops) loop_.stop = State(0, {});
  }

  // Element `at` of a state, which must be literal. Inside the loop this is its value before the
  // step, and after the loop it is its last value.
  Expr State(int number, const Indices& at) {
    if (const auto known = states_.find({number, at}); known != states_.end()) return known->second;
    const int operand = LoopBody::kFirstArray + number;
    if (roots_[number] == body_.stand_ins[number]) return Invariant(OfSeries(operand, at));
    const Expr variable =
        exprs_.Read(exprs_.NewVariable(), roots_[number].dtype(), {}, BitOf(kItem));
    common_.demands.emplace_back([=, this] {
      StepLoop::Carried carried{variable, OfSeries(operand, at),
                                elements_.Element(roots_[number], at)};
      if (parent_ == nullptr && common_.kernel.launches() > 1)
        carried.saved =
            common_.In(common_.NewRow(variable->dtype, common_.kernel.items), exprs_.Axis(kItem));
      loop_.carried.push_back(carried);
    });
    return states_[{number, at}] = variable;
  }

  // Makes the loop write one of its results to a buffer. The stores of a last value run after the
  // loop, so they go to `afterwards`.
  void Store(Value result, std::vector<Assign>& afterwards) {
    const auto& info = result->as<LoopInfo>();
    const int buffer = common_.builder.HomeOf(result);
    const bool last = info.part == Part::kLast;
    const Indices leading = Concatenated(batch_, {last ? Series(kItem) : Slot()});
    const Shape& shape = Each(info).shape();
    for (int64_t k = 0; k < Elements(shape); ++k) {
      const Indices at = exprs_.Unflatten(exprs_.Integer(k), shape);
      const Expr value = elements_.Element(Each(info), at);
      (last ? afterwards : loop_.stores)
          .push_back({exprs_.Load(buffer, result.dtype(), Concatenated(leading, at)), value});
    }
  }

  StepLoop Finish() {
    std::ranges::stable_sort(inner_, {}, [](const auto& loop) { return loop->first_id_; });
    for (const auto& loop : inner_) loop_.inner.push_back(loop->Finish());
    return std::move(loop_);
  }

 private:
  Value Each(const LoopInfo& info) const {
    return info.part == Part::kEmitted ? roots_[body_.states() + info.number]
                                       : body_.stand_ins[info.number];
  }

  Expr Series(int item) const {
    return loop_.ragged ? exprs_.Divide(exprs_.Axis(item), exprs_.Size(common_.repeats))
                        : exprs_.Integer(0);
  }
  Expr Slot() const { return exprs_.Add(offset_, Series(kActiveItem)); }

  Expr Invariant(Expr expr) { return loop_.invariants.emplace_back(expr); }

  Expr Outside(Value node, const Indices& at) {
    return parent_ != nullptr ? parent_->elements_.Element(node, at)
                              : common_.outside.Lower(node, at);
  }

  // The earlier loop of this kernel that gives `operand`, if there is one.
  Instance* Neighbour(Value operand) const {
    if (parent_ != nullptr || operand->kind != Kind::kLoop) return nullptr;
    const auto found = common_.outermost.find(operand);
    return found == common_.outermost.end() ? nullptr : found->second;
  }

  Expr OfSeries(int by, const Indices& at) {
    const Value operand = result_->operands[by];
    if (Instance* neighbour = Neighbour(operand))
      return neighbour->State(operand->as<LoopInfo>().number, at);
    return Outside(operand, Concatenated(Concatenated(batch_, {Series(kItem)}), at));
  }

  // What a later loop reads of each step is kept in scratch memory. Usually each running work-group
  // has a block of it, with room for the longest series. If uneven lengths would leave the blocks
  // mostly empty, the memory is indexed by slot instead.
  int64_t SizeInBlocks() const {
    const RecurrenceKernel& kernel = common_.kernel;
    const Shape shape = {kernel.together, Steps(), kernel.width};
    if (!IsValid(shape)) Refuse("a loop's states are too large for any device");
    return Elements(shape);
  }
  bool InBlocks() const {
    return parent_ != nullptr || SizeInBlocks() / 2 / common_.repeats <= body_.slots;
  }
  int64_t Steps() const { return result_->operands[LoopBody::kOffsets].elements(); }

  Expr PositionOf(Expr step, Expr offset) const {
    const RecurrenceKernel& kernel = common_.kernel;
    if (!InBlocks())
      return exprs_.Add(exprs_.Multiply(offset, exprs_.Size(common_.repeats)), exprs_.Axis(kItem));
    const Expr block = exprs_.Modulo(exprs_.Of(Builtin::kGroup), exprs_.Argument(kernel.together));
    const Expr line = exprs_.Add(exprs_.Multiply(block, exprs_.Argument(Steps())), step);
    return exprs_.Add(exprs_.Multiply(line, exprs_.Integer(kernel.width)), exprs_.Axis(kMember));
  }

  // Loads an element of a result from scratch memory, and makes this loop store it there. `offset`
  // is the first slot of `step`.
  Expr Kept(const LoopInfo& info, Expr step, Expr offset, const Indices& at) {
    const Value each = Each(info);
    return Pick(exprs_, each.shape(), at, [&](const Indices& own) {
      const auto [row, added] = kept_.try_emplace({each, own});
      if (added) {
        row->second = common_.NewRow(each.dtype(),
                                     InBlocks() ? SizeInBlocks() : body_.slots * common_.repeats);
        const Expr destination = common_.In(row->second, PositionOf(loop_.step, offset_));
        common_.demands.emplace_back([=, this] {
          loop_.stores.push_back({destination, elements_.Element(each, own)});
        });
      }
      return common_.In(row->second, PositionOf(step, offset));
    });
  }

  Expr Source(Value node, const Indices& at) {
    if (node->kind == Kind::kLoop) return OfInner(node, at);
    const auto number =
        static_cast<int>(std::ranges::find(body_.stand_ins, node) - body_.stand_ins.begin());
    if (number < body_.states())
      return Pick(exprs_, node.shape(), at, [&](const Indices& own) { return State(number, own); });
    const Value operand = result_->operands[LoopBody::kFirstArray + number];
    if (body_.IsShared(number)) {
      const Expr element = Outside(operand, Concatenated(batch_, at));
      return std::ranges::all_of(at, IsLiteral) ? Invariant(element) : element;
    }
    if (Instance* neighbour = Neighbour(operand))
      return neighbour->Kept(operand->as<LoopInfo>(), loop_.step, offset_, at);
    return Outside(operand, Concatenated(Concatenated(batch_, {Slot()}), at));
  }

  // Each element of an inner loop's batch is a loop of its own.
  Expr OfInner(Value result, const Indices& at) {
    const auto& info = result->as<LoopInfo>();
    const auto* slot = at.begin() + result->operands[LoopBody::kLengths].rank() - 1;
    const Indices rest(slot + 1, at.end());
    return Pick(exprs_, result.shape(), {at.begin(), slot}, [&](const Indices& batch) {
      Instance& inner = Inner(result, batch);
      return info.part == Part::kLast ? inner.Source(inner.Each(info), rest)
                                      : inner.Kept(info, *slot, *slot, rest);
    });
  }

  Instance& Inner(Value result, const Indices& batch) {
    if (!by_loop_[result].contains(batch)) {
      auto inner = std::make_unique<Instance>(common_, result, this, batch);
      by_loop_[result][batch] = inner.get();
      inner_.push_back(std::move(inner));
    }
    Instance& inner = *by_loop_[result][batch];
    inner.first_id_ = std::min(inner.first_id_, result->id);
    return inner;
  }

  Common& common_;
  ExprPool& exprs_;
  const Value result_;
  const LoopBody& body_;
  Instance* const parent_;
  const Indices batch_;
  const std::vector<Value> roots_;
  StepElements elements_;
  StepLoop loop_;
  Expr offset_ = nullptr;
  int first_id_ = result_->id;  // Sorted by this, an inner loop comes after those that it reads.
  absl::flat_hash_map<std::pair<int, Indices>, Expr> states_;
  absl::flat_hash_map<std::pair<Value, Indices>, Common::Row> kept_;
  std::vector<std::unique_ptr<Instance>> inner_;
  ByLoop<absl::flat_hash_map<Indices, Instance*>> by_loop_;
};

void Collect(const StepLoop& loop, std::vector<Expr>& roots, std::set<int>& writes) {
  roots.push_back(loop.length);
  roots.insert(roots.end(), loop.invariants.begin(), loop.invariants.end());
  for (const auto& [variable, initial, next, saved] : loop.carried) {
    roots.insert(roots.end(), {initial, next});
    if (saved != nullptr) writes.insert(saved->number);
  }
  for (const Assign& store : loop.stores) {
    std::ranges::copy(RootsOf(store), std::back_inserter(roots));
    writes.insert(store.destination->number);
  }
  for (const StepLoop& inner : loop.inner) Collect(inner, roots, writes);
}

std::pair<std::vector<Expr>, std::set<int>> Collect(const RecurrenceKernel& kernel) {
  std::vector<Expr> roots;
  std::set<int> writes;
  for (const StepLoop& loop : kernel.loops) Collect(loop, roots, writes);
  for (const Assign& store : kernel.stores) {
    roots.push_back(store.value);
    writes.insert(store.destination->number);
  }
  return {roots, writes};
}

}  // namespace

RecurrenceKernel LowerRecurrences(PlanBuilder& builder, const RecurrenceGroup& group) {
  const Value first = group.loops.front();
  const DeviceFacts& device = builder.plan().device;
  const Recurrence recurrence = RecurrenceOf(first);
  const int64_t longest = recurrence.offsets.elements(), repeats = Elements(recurrence.batch());
  RecurrenceKernel kernel{.items = recurrence.lengths.elements(),
                          .longest = longest,
                          .steps_in_launch = std::min(longest, StepsInLaunch(first, device))};
  kernel.width = device.gpu_schedule ? kRecurrenceThreads : kernel.items > 1 ? kLanes : 1;
  const int64_t most =
      device.compute_units * (device.gpu_schedule ? kGpuRecurrenceGroups : kCpuRecurrenceGroups);
  kernel.together = kernel.launches() > 1 ? kernel.groups() : std::min(kernel.groups(), most);
  Common common{builder, first, kernel, repeats};

  ExprPool& exprs = builder.exprs();
  const Expr item = exprs.Axis(kItem);
  const Indices batch = exprs.Unflatten(
      recurrence.series() > 1 ? exprs.Modulo(item, exprs.Size(repeats)) : item, recurrence.batch());
  std::deque<Instance> instances;
  for (Value loop : group.loops) {
    common.outermost.emplace(loop, &instances.emplace_back(common, loop, nullptr, batch));
    // The longest series takes its time, however idle the rest of the device is.
    const int64_t threads = device.compute_units * (device.gpu ? kRecurrenceThreads : 1);
    kernel.work += kWorkOfOperation * OperationsOfStep(loop) *
                   std::max(static_cast<double>(recurrence.slots) * static_cast<double>(repeats),
                            static_cast<double>(longest) * static_cast<double>(threads));
  }
  for (Value result : group.stored) common.outermost.at(result)->Store(result, kernel.stores);
  for (; !common.demands.empty(); common.demands.pop_front()) common.demands.front()();
  for (Instance& instance : instances) kernel.loops.push_back(instance.Finish());
  return kernel;
}

std::vector<Expr> RootsOf(const RecurrenceKernel& kernel) { return Collect(kernel).first; }

std::vector<int> WritesOf(const RecurrenceKernel& kernel) {
  const std::set<int> writes = Collect(kernel).second;
  return {writes.begin(), writes.end()};
}

std::string Describe(const RecurrenceKernel& kernel) {
  const auto direction = [](std::string* out, const StepLoop& loop) {
    out->append(loop.backward ? "backward" : "forward");
  };
  return absl::StrCat(
      "a loop ", absl::StrJoin(kernel.loops, " and ", direction), " over ", kernel.items,
      " series of up to ", kernel.longest, " steps",
      kernel.launches() > 1 ? absl::StrCat(", in ", kernel.launches(), " launches") : "");
}

}  // namespace gradport
// NOLINTEND(misc-no-recursion)
