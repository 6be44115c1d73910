// The schedule of schedule.h for loops. The lanes of a vector step together, until the longest of
// their series ends; the others keep their states meanwhile.

#include <algorithm>

#include "core/schedule/emitter.h"
#include "core/schedule/schedule.h"

// NOLINTBEGIN(misc-no-recursion): as deep as loops nest.
namespace gradport {
namespace {

class RecurrenceSchedule {
 public:
  RecurrenceSchedule(Plan& plan, const RecurrenceKernel& kernel)
      : plan_(plan),
        exprs_(plan.exprs),
        kernel_(kernel),
        group_size_(plan.device.gpu_schedule ? kernel.width : 1),
        lanes_(static_cast<int>(kernel.width / group_size_)),
        out_(plan,
             [this](Expr expr) { return expr->kind == ExprKind::kLoad ? Access(expr) : nullptr; }) {
  }

  ScheduledKernel Write() {
    Expr group = out_.Emit(exprs_.Of(Builtin::kGroup));
    if (kernel_.launches() > 1) {
      launch_ = out_.Emit(exprs_.Divide(group, exprs_.NewArgument(kernel_.groups())));
      group = exprs_.Modulo(group, exprs_.NewArgument(kernel_.groups()));
    }
    const Expr items = exprs_.NewArgument(kernel_.items);
    const Expr start = exprs_.Multiply(group, exprs_.Integer(kernel_.width));
    first_ = item_ = out_.Emit(exprs_.Add(start, exprs_.Of(Builtin::kThread)));
    Expr valid = nullptr;
    if (lanes_ > 1) {
      count_ = out_.Emit(exprs_.Min(Minus(items, first_), exprs_.Integer(kLanes)));
      valid = out_.Emit(exprs_.Less(exprs_.Of(Builtin::kLane), count_));
      item_ = out_.Emit(exprs_.Add(first_, exprs_.OrZero(valid, exprs_.Of(Builtin::kLane))));
    } else {
      out_.OpenBranch(exprs_.Less(item_, items));
    }
    out_.Bind(exprs_.Axis(kItem), item_);
    out_.Bind(exprs_.Axis(kMember),
              out_.Emit(exprs_.Of(lanes_ > 1 ? Builtin::kLane : Builtin::kThread)));
    for (const StepLoop& loop : kernel_.loops) Write(loop, valid, /*outermost=*/true);
    for (const Assign& store : kernel_.stores) Store(store.destination, store.value, count_);
    out_.CloseTo(1);
    return {.body = out_.Take(),
            .groups = kernel_.groups() * kernel_.launches(),
            .group_size = group_size_,
            .together = kernel_.together,
            .avoids_branches = !plan_.device.gpu_schedule};
  }

 private:
  Expr Minus(Expr a, Expr b) { return exprs_.Map("subtract", DType::kInt64, {a, b}); }

  // As Emit, but operands first and without recursion: a written-out sum is very deep.
  Expr Compute(Expr root) {
    VisitOperandsFirst(
        root, [&](Expr expr) { return out_.Has(expr); }, [&](Expr expr) { out_.Emit(expr); });
    return out_.Emit(root);
  }

  // The first lane's address, if the other lanes follow it in memory; otherwise null.
  Expr AtFirstLane(Expr address) {
    if (address->kind == ExprKind::kAxis)
      return address->number == kMember ? exprs_.Integer(0) : first_;
    if (!IsMap(address, "add")) return nullptr;
    Expr varying = address->operands[0], uniform = address->operands[1];
    if (uniform->axes != 0) std::swap(varying, uniform);
    const Expr start = uniform->axes == 0 ? AtFirstLane(varying) : nullptr;
    return start != nullptr ? exprs_.Add(start, uniform) : nullptr;
  }

  Expr Access(Expr place) {
    const Expr address = AddressOf(plan_, place->number, place->operands);
    const Expr start = lanes_ > 1 ? AtFirstLane(address) : nullptr;
    return start != nullptr ? exprs_.Load(place->number, place->dtype, {out_.Emit(start)}, kLanes)
                            : out_.ElementOf(place->number, place->operands);
  }

  // `count` is how many lanes store, or null if there are no lanes.
  void Store(Expr place, Expr value, Expr count) {
    // A group's own block has room for every lane.
    if (count != nullptr && (place->axes & BitOf(kMember)) != 0) count = exprs_.Integer(kLanes);
    out_.Set(Access(place), Compute(value), count);
  }

  // The number of steps that each lane takes, as far as is known now.
  Expr Limit(const StepLoop& loop, Expr length) {
    return loop.stop != nullptr ? out_.Declare(exprs_.Min(length, out_.Emit(loop.stop))) : length;
  }

  void Start(const StepLoop& loop) {
    for (Expr invariant : loop.invariants) Compute(invariant);
    for (const auto& [variable, initial, next, saved] : loop.carried) {
      Expr start = Compute(initial);
      if (saved != nullptr) {
        const Expr resumes = exprs_.Less(exprs_.Integer(0), launch_);
        start = exprs_.Map("where", start->dtype, {resumes, out_.Declare(Access(saved)), start});
      }
      out_.Bind(variable, out_.Declare(start, lanes_));
    }
  }

  // `alive` has the lanes whose work counts, or is null if there are no lanes.
  void Write(const StepLoop& loop, Expr alive, bool outermost) {
    Start(loop);
    Expr length = Compute(loop.length);
    const bool masked = lanes_ > 1 && (length->lanes > 1 || loop.stop != nullptr);
    if (masked) length = out_.Declare(exprs_.OrZero(alive, length));
    Expr begin = exprs_.Integer(0), end = out_.CombineLanes(ReduceOp::kMax, Limit(loop, length));
    if (outermost && launch_ != nullptr) {
      const Expr steps = exprs_.NewArgument(kernel_.steps_in_launch);
      const Expr last = exprs_.NewArgument(kernel_.launches() - 1);
      begin = out_.Declare(exprs_.Multiply(loop.backward ? Minus(last, launch_) : launch_, steps));
      end = out_.Declare(exprs_.Min(end, exprs_.Add(begin, steps)));
    }

    Expr step = out_.OpenLoop({begin, end}, nullptr, /*keep_rolled=*/true);
    if (loop.backward)
      step = out_.Declare(Minus(exprs_.Add(exprs_.Add(begin, end), exprs_.Integer(-1)), step));
    out_.Bind(loop.step, step);
    const Expr active = masked ? out_.Declare(exprs_.Less(step, Limit(loop, length))) : alive;
    Expr count = count_;
    if (loop.ragged && masked) {
      count = out_.CombineLanes(ReduceOp::kSum, exprs_.Cast(active, DType::kInt64));
      out_.Bind(exprs_.Axis(kActiveItem),
                out_.Declare(exprs_.Map("where", DType::kInt64, {active, item_, first_})));
    } else if (loop.ragged) {
      out_.Bind(exprs_.Axis(kActiveItem), item_);
    }
    for (const StepLoop& inner : loop.inner) Write(inner, active, /*outermost=*/false);
    for (const Assign& store : loop.stores) Store(store.destination, store.value, count);
    Advance(loop, masked ? active : nullptr);
    if (loop.stop != nullptr)
      out_.Set(end, exprs_.Min(end, out_.CombineLanes(ReduceOp::kMax, Limit(loop, length))));
    out_.Close();
    for (const StepLoop::Carried& carried : loop.carried) {
      if (carried.saved != nullptr) Store(carried.saved, carried.variable, count_);
    }
  }

  // All states change together.
  void Advance(const StepLoop& loop, Expr active) {
    Indices updates;
    for (const StepLoop::Carried& carried : loop.carried) {
      const Expr next = Compute(carried.next), now = out_.Emit(carried.variable);
      updates.push_back(out_.Declare(
          active != nullptr ? exprs_.Map("where", now->dtype, {active, next, now}) : next));
    }
    for (size_t k = 0; k < updates.size(); ++k)
      out_.Set(out_.Emit(loop.carried[k].variable), updates[k]);
  }

  Plan& plan_;
  ExprPool& exprs_;
  const RecurrenceKernel& kernel_;
  const int64_t group_size_;
  const int lanes_;
  Emitter out_;
  Expr launch_ = nullptr;                  // Which one this is; null if there is only one.
  Expr first_ = nullptr, item_ = nullptr;  // Of the first lane, and of each.
  Expr count_ = nullptr;                   // How many lanes have an item.
};

}  // namespace

ScheduledKernel ScheduleRecurrences(Plan& plan, const RecurrenceKernel& kernel) {
  return RecurrenceSchedule(plan, kernel).Write();
}

}  // namespace gradport
// NOLINTEND(misc-no-recursion)
