// The schedule of schedule.h for scans.

#include <algorithm>
#include <bit>

#include "core/schedule/emitter.h"
#include "core/schedule/schedule.h"
#include "core/schedule/work_group.h"

namespace gradport {
namespace {

class ScanSchedule {
 public:
  ScanSchedule(Plan& plan, const ScanKernel& scan)
      : exprs_(plan.exprs),
        scan_(scan),
        gpu_(plan.device.gpu_schedule),
        group_size_(gpu_ ? kSmallGroup : 1),
        runs_(CeilDiv(scan.length, scan.run)),
        out_(plan, [](Expr /*expr*/) { return nullptr; }),
        threads_(plan, out_, group_size_) {}

  ScheduledKernel Write() {
    const int64_t width = gpu_ ? group_size_ : kLanes;
    first_item_ = exprs_.Multiply(exprs_.Of(Builtin::kGroup), exprs_.Integer(width));
    const Expr item = exprs_.Add(first_item_, gpu_ ? threads_.thread() : exprs_.Of(Builtin::kLane));
    const Expr team = exprs_.Integer(scan_.team), columns = exprs_.Size(scan_.columns);
    const Expr rest = exprs_.Divide(item, team);
    member_ = exprs_.Modulo(item, team);
    column_ = out_.Emit(exprs_.Modulo(rest, columns));
    run_ = out_.Emit(exprs_.Add(exprs_.Multiply(exprs_.Divide(rest, columns), team), member_));

    Indices state = UnrollsRun() ? TakeStepsUnrolled() : TakeStepsInLoop();
    if (scan_.team > 1) state = JoinTeam(state);
    if (!scan_.stores_each_step) Store(exprs_.Integer(0), state);
    return {.body = out_.Take(),
            .groups = CeilDiv(RoundUp(runs_, scan_.team) * scan_.columns, width),
            .group_size = group_size_,
            .avoids_branches = !gpu_};
  }

 private:
  Expr RunLength() { return runs_ > 1 ? exprs_.Integer(scan_.run) : exprs_.Argument(scan_.run); }
  Expr Position(Expr step) { return exprs_.Add(exprs_.Multiply(run_, RunLength()), step); }

  // Past the end it repeats the last step, whose state nothing uses.
  Expr At(Expr expr, Expr step, const Indices& earlier = {}, const Indices& later = {}) {
    ExprPool::Replacements done = {
        {exprs_.Axis(kI), exprs_.Min(run_, exprs_.Argument(runs_ - 1))},
        {exprs_.Axis(kJ), column_},
        {exprs_.Axis(kK), exprs_.Min(Position(step), exprs_.Argument(scan_.length - 1))}};
    for (size_t k = 0; k < earlier.size(); ++k) done[scan_.earlier[k]] = earlier[k];
    for (size_t k = 0; k < later.size(); ++k) done[scan_.later[k]] = later[k];
    return exprs_.Substitute(expr, done);
  }

  Indices Compute(const Indices& state, Expr step, const Indices& earlier = {},
                  const Indices& later = {}) {
    Indices computed;
    for (Expr expr : state) computed.push_back(out_.Emit(At(expr, step, earlier, later)));
    return computed;
  }

  // Which threads, or how many of the lanes, have that step.
  Expr GuardOf(Expr step) {
    const Expr length = exprs_.Argument(scan_.length);
    if (gpu_) return exprs_.Less(Position(step), length);
    const auto minus = [&](Expr a, Expr b) { return exprs_.Map("subtract", a->dtype, {a, b}); };
    const Expr runs =
        exprs_.Divide(minus(exprs_.Argument(scan_.length + scan_.run - 1), step), RunLength());
    return exprs_.Min(minus(exprs_.Multiply(runs, exprs_.Size(scan_.columns)), first_item_),
                      exprs_.Integer(kLanes));
  }

  void Store(Expr step, const Indices& state) {
    for (const Assign& store : scan_.stores) {
      const Expr place = At(store.destination, step);
      const Expr value = out_.Emit(At(store.value, step, state));
      out_.Set(out_.ElementOf(place->number, place->operands), value, GuardOf(step));
    }
  }

  Indices TakeStep(const Indices& next, Expr step, const Indices& before) {
    const Indices state = Compute(next, step, before);
    if (scan_.stores_each_step) Store(step, state);
    return state;
  }

  bool UnrollsRun() const {
    int64_t size = 0;
    for (Expr expr : Subexpressions(scan_.next)) size += expr->op != nullptr ? expr->op->cost : 0;
    return gpu_ && runs_ > 1 && scan_.run <= kTeamRun && size * scan_.run <= kMaxUnrolled;
  }

  // A thread's loads start together, while the cache still has the lines that they share.
  Indices TakeStepsUnrolled() {
    for (Expr expr : Subexpressions(scan_.next)) {
      for (int64_t step = 0; expr->kind == ExprKind::kLoad && step < scan_.run; ++step)
        out_.Emit(At(expr, exprs_.Integer(step)));
    }
    Indices state = TakeStep(scan_.first, exprs_.Integer(0), {});
    for (int64_t step = 1; step < scan_.run; ++step)
      state = TakeStep(scan_.next, exprs_.Integer(step), state);
    return state;
  }

  Indices Variables(Indices state) {
    for (Expr& part : state) part = out_.Declare(part, gpu_ ? 1 : kLanes);
    return state;
  }

  Indices TakeStepsInLoop() {
    const Indices state = Variables(TakeStep(scan_.first, exprs_.Integer(0), {}));
    const Indices next =
        TakeStep(scan_.next, out_.OpenLoop({exprs_.Integer(1), RunLength()}, nullptr, true), state);
    for (size_t k = 0; k < state.size(); ++k) out_.Set(state[k], next[k]);
    out_.Close();
    return state;
  }

  // In each round, a thread joins the state of one twice as far back to its own.
  Indices JoinTeam(Indices state) {
    state = Variables(state);
    std::vector<Let> shared;
    for (Expr part : state) shared.push_back(threads_.Allocate(part->dtype, group_size_));
    const Expr distance = out_.Declare(exprs_.Integer(1));
    out_.OpenLoop({.end = exprs_.Integer(std::countr_zero<uint64_t>(scan_.team))}, nullptr, true);
    for (size_t k = 0; k < state.size(); ++k)
      out_.Set(out_.Element(shared[k], threads_.thread()), state[k]);
    threads_.Synchronize();
    const Expr reaches = exprs_.Map("less_equal", DType::kBool, {distance, member_});
    const Expr partner = exprs_.Map("subtract", DType::kInt64,
                                    {threads_.thread(), exprs_.OrZero(reaches, distance)});
    Indices earlier;
    for (const Let& array : shared) earlier.push_back(out_.Declare(out_.Element(array, partner)));
    threads_.Synchronize();
    const Indices joined = Compute(scan_.joined, exprs_.Integer(0), earlier, state);
    for (size_t k = 0; k < state.size(); ++k) out_.Set(state[k], joined[k], reaches);
    out_.Set(distance, exprs_.Multiply(distance, exprs_.Integer(2)));
    out_.Close();
    return state;
  }

  ExprPool& exprs_;
  const ScanKernel& scan_;
  const bool gpu_;
  const int64_t group_size_, runs_;
  Emitter out_;
  WorkGroup threads_;
  // An item is one run of one column, and belongs to a thread or a lane.
  Expr first_item_ = nullptr, run_ = nullptr, column_ = nullptr, member_ = nullptr;
};

}  // namespace

ScheduledKernel ScheduleScan(Plan& plan, const ScanKernel& scan) {
  return ScanSchedule(plan, scan).Write();
}

}  // namespace gradport
