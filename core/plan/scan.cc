// A run of steps acts like one step. So a long scan sums up each run, scans those summaries, and
// then takes each run from the state that precedes it. Elementwise operands are computed in place.

#include "core/plan/scan.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "core/plan/elements.h"

namespace gradport {
namespace {

// What some steps amount to. For a linear scan, the factor and the term of y -> a * y + b. In log
// space, the largest term m and the sum s of the others' shares, for m + log1p(s): to join two
// then takes no logarithm.
using State = Indices;

class ScanLowering {
 public:
  ScanLowering(PlanBuilder& builder, Value scan)
      : builder_(builder),
        exprs_(builder.exprs()),
        scan_(scan),
        dtype_(scan.dtype()),
        columns_(scan.elements() / scan.shape()[0]),
        in_log_space_(scan->as<ScanOp>() == ScanOp::kLogSum),
        earlier_{StandIn(), StandIn()},
        later_{StandIn(), StandIn()} {}

  std::vector<ScanKernel> Run(int buffer) {
    Indices at = exprs_.Unflatten(exprs_.Axis(kJ), absl::MakeConstSpan(scan_.shape()).subspan(1));
    at.insert(at.begin(), exprs_.Axis(kK));
    ElementLowering elements(builder_, ElementLowering::kNoStages);
    State step;
    for (Value operand : scan_->operands) step.push_back(elements.Lower(operand, at));
    Expr result = earlier_[1];
    if (in_log_space_) {
      step.push_back(exprs_.Number({}, dtype_));
      result = Map("add", {earlier_[0], Map("log1p", {earlier_[1]})});
    }
    Solve(scan_.shape()[0], step, false, {{exprs_.Load(buffer, dtype_, at), result}});
    return std::move(kernels_);
  }

 private:
  Expr StandIn() { return exprs_.Read(exprs_.NewVariable(), dtype_, {}, BitOf(kBatch)); }
  Expr Map(absl::string_view op, Indices x) { return exprs_.Map(op, dtype_, std::move(x)); }
  Expr Test(absl::string_view op, Indices x) { return exprs_.Map(op, DType::kBool, std::move(x)); }

  State Select(Expr test, const State& a, const State& b) {
    return {Map("where", {test, a[0], b[0]}), Map("where", {test, a[1], b[1]})};
  }

  State JoinInLogSpace(const State& a, const State& b) {
    const Expr rises = Test("less", {a[0], b[0]});
    // Equal infinities have no difference.
    const Expr gap = exprs_.OrZero(Test("not_equal", {a[0], b[0]}), Map("subtract", {a[0], b[0]}));
    const Expr one = exprs_.Identity(ReduceOp::kProd, dtype_);
    const Expr lesser = Map("add", {one, Map("where", {rises, a[1], b[1]})});
    return {Map("maximum", {a[0], b[0]}),
            Map("add", {Map("where", {rises, b[1], a[1]}),
                        Map("multiply", {lesser, Map("decay", {gap})})})};
  }

  State Join(const State& a, const State& b, bool b_is_summary) {
    if (in_log_space_) return JoinInLogSpace(a, b);
    const bool chain = scan_->as<ScanOp>() == ScanOp::kChain;
    const absl::string_view times = chain ? "chain" : "multiply";
    Expr carried = Map(times, {b[0], a[1]});
    if (b_is_summary && !chain && IsFloat(dtype_)) {
      // A run's product may overflow where no single step would have met an infinity.
      const Expr nonzero = Test("not_equal", {a[1], exprs_.Number({}, dtype_)});
      carried = exprs_.OrZero(Test("logical_or", {nonzero, Test("isnan", {b[0]})}), carried);
    }
    return {Map(times, {b[0], a[0]}), Map("add", {carried, b[1]})};
  }

  // Room for `count` states of each column.
  Axes Scratch(int64_t count) {
    const ArrayType type{dtype_, {count, columns_}};
    return {builder_.AddScratch(scan_, type), builder_.AddScratch(scan_, type)};
  }

  State StateIn(const Axes& scratch, Expr position) {
    return {exprs_.Load(scratch[0], dtype_, {position, exprs_.Axis(kJ)}),
            exprs_.Load(scratch[1], dtype_, {position, exprs_.Axis(kJ)})};
  }

  std::vector<Assign> StoresTo(const State& places) const {
    return {{places[0], earlier_[0]}, {places[1], earlier_[1]}};
  }

  Expr Before(Expr position) {
    return exprs_.Map("maximum", DType::kInt64,
                      {exprs_.Add(position, exprs_.Integer(-1)), exprs_.Integer(0)});
  }
  Expr IsLater(Expr position) { return exprs_.Less(exprs_.Integer(0), position); }

  // Adds the kernels that sum up the runs of `kernel`, and returns the state before run kI.
  State Carry(ScanKernel kernel) {
    const int64_t runs = CeilDiv(kernel.length, kernel.run), teams = CeilDiv(runs, kernel.team);
    const Axes in_team = Scratch(runs);
    kernel.joined = Join(earlier_, later_, true);
    kernel.stores = StoresTo(StateIn(in_team, exprs_.Axis(kI)));
    kernels_.push_back(kernel);
    const Expr run = Before(exprs_.Axis(kI)), team = exprs_.Integer(kernel.team);
    State near = StateIn(in_team, run);
    if (teams == 1) return near;

    const Expr last_run =
        exprs_.Add(exprs_.Multiply(exprs_.Axis(kK), team), exprs_.Integer(kernel.team - 1));
    const Axes ends = Scratch(teams);
    Solve(teams, StateIn(in_team, exprs_.Min(last_run, exprs_.Argument(runs - 1))), true,
          StoresTo(StateIn(ends, exprs_.Axis(kK))));
    if (kernel.team == 1) return StateIn(ends, run);
    const Expr own = exprs_.Divide(run, team);
    return Select(IsLater(own), Join(StateIn(ends, Before(own)), near, true), near);
  }

  void Solve(int64_t length, const State& step, bool of_summaries, std::vector<Assign> stores) {
    const DeviceFacts& device = builder_.plan().device;
    ScanKernel kernel{.length = length,
                      .columns = columns_,
                      .run = length,
                      .earlier = earlier_,
                      .later = later_,
                      .first = step,
                      .next = Join(earlier_, step, of_summaries)};
    const int64_t enough_columns =
        device.gpu_schedule ? kScanThreadsPerUnit * device.compute_units : device.round() * kLanes;
    if (length > (device.gpu_schedule ? kShortGpuScan : kShortCpuScan) &&
        columns_ < enough_columns) {
      const bool in_teams = device.gpu_schedule && columns_ < kPerLine;
      kernel.run = in_teams ? kTeamRun : kScanRun;
      kernel.team = in_teams ? kSmallGroup : 1;
      const State carry = Carry(kernel);
      kernel.team = 1;
      kernel.first = Select(IsLater(exprs_.Axis(kI)), Join(carry, step, of_summaries), step);
    }
    kernel.stores = std::move(stores);
    kernel.stores_each_step = true;
    kernels_.push_back(std::move(kernel));
  }

  PlanBuilder& builder_;
  ExprPool& exprs_;
  const Value scan_;
  const DType dtype_;
  const int64_t columns_;
  const bool in_log_space_;
  const State earlier_, later_;
  std::vector<ScanKernel> kernels_;
};

}  // namespace

std::vector<ScanKernel> ScanKernels(PlanBuilder& builder, Value scan, int buffer) {
  return ScanLowering(builder, scan).Run(buffer);
}

std::string Describe(const ScanKernel& scan) {
  return absl::StrCat(scan.stores_each_step ? "" : "summaries for a ", "scan of ", scan.length,
                      " rows in runs of ", scan.run);
}

}  // namespace gradport
