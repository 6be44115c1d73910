#include "core/library/stepper.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/match.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/selection.h"
#include "core/graph/take.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/overflow.h"

namespace gradport {
namespace {

using Nodes = absl::flat_hash_set<Value>;

constexpr absl::string_view kOfNoRows = " of no rows";
constexpr int kCostlyFunction = 20;

Value NewRow(Graph& graph, int64_t rows) {
  const Value row = StandIn(graph, {DType::kInt64, {}}, /*fixed=*/true);
  if (rows > 0) return row;
  return Input(graph, absl::StrCat(row->as<InputInfo>().name, kOfNoRows), row.type(), true);
}

Nodes DependentsUnder(absl::Span<const Value> roots, absl::Span<const Value> leaves) {
  return Dependents(TopologicalOrder(roots), leaves);
}

// True for table[index], where the table has an entry for each of so many rows.
bool TakesRows(Value node, Value index, int64_t rows) {
  if (node->kind != Kind::kGather || node->operands.size() != 2) return false;
  Value used = node->operands[1];
  while (used->kind == Kind::kCheck) used = used->operands[0];
  return used == index && node->operands[0].shape()[0] == rows;
}

Value Take(Value table, Value positions) {
  const bool in_order = positions == Iota(table.graph(), {table.shape()[0]}, 0);
  return in_order ? table : Gather(table, {positions});
}

// Batch, where what is taken at each row in turn is the table itself.
std::vector<Value> Over(absl::Span<const Value> values, absl::Span<const Value> leaves,
                        absl::Span<const Value> points) {
  const int64_t count = points[0].shape()[0];
  const Value all = Iota(points[0].graph(), {count}, 0);
  return Rewrite(Batch(values, leaves, points, count), [&](Value /*old*/, Value node) {
    return TakesRows(node, all, count) ? node->operands[0] : node;
  });
}

// The requirement of `check`, on other operands. It is located if there are four.
Value CheckLike(Value check, absl::InlinedVector<Value, 3> operands,
                std::function<std::string(int64_t)> locate) {
  CheckInfo info = check->as<CheckInfo>();
  info.locate = std::move(locate);
  if (!info.locate) operands.resize(3);
  for (size_t k = 2; k < operands.size(); ++k)
    operands[k] = BroadcastTo(operands[k], operands[1].shape());
  const Value value = operands[0];
  return check.graph().Intern({Kind::kCheck, value.dtype(), value.shape(), operands, info});
}

}  // namespace

Stepper::Stepper(Series series)
    : series_(std::move(series)),
      graph_(series_.lengths.graph()),
      row_(NewRow(graph_, series_.rows)),
      passed_(Scalar(graph_, 1, DType::kBool)) {}

Value Stepper::State(Value initial) {
  if (!states_.empty() && !UniformConstant(initial)) {
    initial = Rewrite({initial}, [&](Value old, Value rebuilt) {
      const auto earlier = std::ranges::find(states_, old, &Recurrence::State::current);
      return earlier == states_.end() ? rebuilt : earlier->initial;
    })[0];
  }
  const Value current = StandIn(graph_, initial.type());
  states_.push_back({current, initial, current});
  return current;
}

void Stepper::Next(Value state, Value value) {
  if (BroadcastShapes(value.shape(), state.shape()) != state.shape()) {
    Refuse("the state has shape ", ToString(state.shape()), ", so its next value cannot have ",
           ToString(value.shape()), "; start it with that shape, as zeros(n) does");
  }
  if (!IsFloat(state.dtype()) && value.dtype() > state.dtype()) {
    Refuse("the state starts as ", Name(state.dtype()), ", so its next value cannot be ",
           Name(value.dtype()));
  }
  states_[NumberOf(state)].next = BroadcastTo(Cast(value, state.dtype()), state.shape());
}

Value Stepper::Total(Value term) {
  const Value total = State(Scalar(graph_, 0));
  Next(total, total + Cast(SumAll(term), DType::kFloat64));
  return total;
}

int Stepper::NumberOf(Value state) const {
  return static_cast<int>(std::ranges::find(states_, state, &Recurrence::State::current) -
                          states_.begin());
}

std::vector<Value> Stepper::Leaves() const {
  std::vector<Value> leaves = {row_};
  for (const auto& state : states_) leaves.push_back(state.current);
  return leaves;
}

std::vector<Value> Stepper::Nexts() const {
  std::vector<Value> nexts;
  nexts.reserve(states_.size());
  for (const auto& state : states_) nexts.push_back(state.next);
  return nexts;
}

void Stepper::SetNexts(absl::Span<const Value> nexts) {
  for (size_t k = 0; k < states_.size(); ++k) states_[k].next = nexts[k];
}

void Stepper::CheckIntegers(absl::FunctionRef<std::string(Value)> place_of) {
  SetNexts(CheckOverflow(Nexts(), place_of));
}

// Has the checks under `value` that differ from row to row say where they fail.
Value Stepper::Located(Value value) const {
  if (!series_.locate) return value;
  const Nodes inside = DependentsUnder({value}, Leaves());
  return Rewrite({value}, [&](Value old, Value node) {
    if (old->kind != Kind::kCheck || !inside.contains(old->operands[1])) return node;
    const auto& x = node->operands;
    return CheckLike(node, {x[0], x[1], x[2], row_}, series_.locate);
  })[0];
}

// A row of an array that is computed row by row is computed in the step, and so is never stored.
void Stepper::TakeRowsInStep() {
  const Nodes inside = DependentsUnder(Nexts(), Leaves());
  Taker taker(row_, [](Value /*node*/, int /*axis*/) { return Value(); });
  SetNexts(Rewrite(Nexts(), [&](Value old, Value node) {
    const bool takes = TakesRows(old, row_, series_.rows) && !inside.contains(old->operands[0]);
    return takes ? taker.Take(old->operands[0], 0) : node;
  }));
}

// A check that needs no state and no parameter's row goes before the loop. Three more states watch
// the others.
void Stepper::TakeOutChecks() {
  const Nodes inside = DependentsUnder(Nexts(), Leaves());
  std::vector<SelectedCheck> checks = SelectChecks(Nexts());
  std::erase_if(checks, [&](const SelectedCheck& own) { return !inside.contains(own.check); });
  std::vector<Value> parts = Nexts();
  for (const auto& [check, selected] : checks)
    parts.insert(parts.end(), {check->operands[1] | ~selected, check->operands[2]});
  parts = Rewrite(parts, [&](Value old, Value node) {
    return old->kind == Kind::kCheck && inside.contains(old) ? node->operands[0] : node;
  });
  SetNexts(parts);
  const Nodes varying = DependentsUnder(parts, Leaves());

  Value culprit, shown;
  const Value* part = parts.data() + states_.size();
  for (const auto& [check, selected] : checks) {
    const Value ok = *part++, quoted = *part++;
    if (ok.elements() == 0 || IsUniform(ok, 1)) continue;
    if (!series_.varies && !varying.contains(ok) && !varying.contains(quoted)) {
      passed_ = CheckLike(check, {passed_, ok, quoted}, nullptr);
    } else if (!series_.varies && !done_ && ok->fixed && quoted->fixed) {
      const Value all = Rows(ok), rows = Iota(graph_, all.shape(), 0);
      passed_ = CheckLike(check, {passed_, all, Rows(quoted), rows}, series_.locate);
    } else {
      if (!culprit_) {
        culprit = culprit_ = State(Scalar(graph_, -1, DType::kInt32));
        culprit_row_ = State(Integer(graph_, 0));
        shown = culprit_shown_ = State(Scalar(graph_, 0));
      }
      const Axes axes = AllAxes(ok.rank());
      const Value first = Less(culprit, 0) & ~Reduce(ReduceOp::kMin, ok, axes);
      const Value wide = StopGradient(Cast(quoted, DType::kFloat64));
      culprit = Where(first, Scalar(graph_, watched_.size(), DType::kInt32), culprit);
      shown = Where(first, Reduce(ReduceOp::kMin, Where(ok, kInfinity, wide), axes), shown);
      watched_.push_back(check);
    }
  }
  if (!culprit_) return;
  Next(culprit_, culprit);
  Next(culprit_row_, Where(Less(culprit_, 0), row_, culprit_row_));
  Next(culprit_shown_, shown);
}

// Some of what needs no state is computed for all slots before the loop: what is gathered, so that
// its derivative is an ordinary scatter; what is too large for a step; and costly work on data.
std::vector<Recurrence::Array> Stepper::TakeOutFed() {
  const std::vector<Value> order = TopologicalOrder(Nexts()), leaves = Leaves();
  const Nodes of_row = Dependents(order, {row_});
  const Nodes of_states = Dependents(order, absl::MakeConstSpan(leaves).subspan(1));
  std::vector<Value> stand_ins = {row_}, taken = {row_};
  SetNexts(Rewrite(Nexts(), [&](Value old, Value node) {
    if (!of_row.contains(old) || of_states.contains(old) || old->kind == Kind::kView) return node;
    const bool costly = series_.has_axis && old->fixed && old->kind == Kind::kMap &&
                        old->as<const ScalarOp*>()->cost >= kCostlyFunction;
    const auto is_large = [](Value operand) { return operand.elements() > kFitsInStep; };
    if (old->kind != Kind::kGather && !costly && std::ranges::none_of(old->operands, is_large))
      return node;
    taken.push_back(old);
    return stand_ins.emplace_back(StandIn(graph_, old.type()));
  }));
  taken = Over(taken, {row_}, {series_.row_of_slot});
  std::vector<Recurrence::Array> fed;
  fed.reserve(taken.size());
  for (size_t k = 0; k < taken.size(); ++k) fed.push_back({stand_ins[k], taken[k]});
  return fed;
}

void Stepper::Finish() {
  if (done_) {
    const Value steps = State(KeepAxes(series_.lengths, {}));
    Next(steps, Where(done_, row_ + 1, steps));
    std::rotate(states_.begin(), states_.end() - 1, states_.end());
  }
  if (series_.rows > 0) {
    TakeRowsInStep();
    TakeOutChecks();
  }
  Recurrence loop{.lengths = series_.lengths,
                  .offsets = series_.offsets,
                  .slots = series_.rows,
                  .stops = static_cast<bool>(done_),
                  .fed = TakeOutFed()};
  loop.states = states_;
  for (auto& state : loop.states) {
    state.initial = Batch({Located(state.initial)}, {row_}, {series_.first_rows}, loop.series())[0];
  }
  results_.emplace(loop);

  const auto last = [&](Value state) {
    const Value values = results_->Last(NumberOf(state));
    return series_.has_axis ? values : KeepAxes(values, {});
  };
  for (int k = 0; k < watched_.size(); ++k) {
    const Value shown = Cast(last(culprit_shown_), watched_[k]->operands[2].dtype());
    passed_ =
        CheckLike(watched_[k], {passed_, NotEqual(last(culprit_), k), shown, last(culprit_row_)},
                  series_.locate);
  }
}

Value Stepper::Checked(Value result) const {
  return Require(result, passed_, passed_, "a loop's checks must hold");
}

Value Stepper::Last(Value state) const {
  const Value each = Take(Checked(results_->Last(NumberOf(state))), series_.places);
  return series_.has_axis ? each : Reshape(each, state.shape());
}

Value Stepper::AtLastRow(Value value) const {
  if (series_.rows == 0 && !series_.has_axis)
    Refuse("the loop takes no steps, so only a state has a last value");
  const Value each = Take(Rows(value), series_.last_rows);
  return series_.has_axis ? each : Reshape(each, value.shape());
}

Value Stepper::Rows(Value value) const {
  if (series_.varies && results_)
    Refuse("this loop's length varies, so only last(state) can be used after it");
  std::vector<Value> leaves = {row_}, points = {Iota(graph_, {series_.rows}, 0)};
  for (int k = 0; results_ && k < states_.size(); ++k) {
    leaves.push_back(states_[k].current);
    points.push_back(Take(Checked(results_->Before(k)), series_.slot_of_row));
  }
  return Over({Located(value)}, leaves, points)[0];
}

std::vector<Value> Repeat(Series range, std::vector<Value> states, const StepFunction& step,
                          const StopTest& done) {
  Stepper loop(std::move(range));
  for (Value& state : states) state = loop.State(state);
  const std::vector<Value> next = step(states);
  for (size_t k = 0; k < states.size(); ++k) loop.Next(states[k], next[k]);
  if (done) loop.Until(done(next));
  loop.Finish();
  for (Value& state : states) state = loop.Last(state);
  return states;
}

DType StateType(Value initial) {
  if (initial.dtype() == DType::kBool) return DType::kBool;
  const DType usual = initial.graph().default_float();
  return initial->weak ? usual : std::max(usual, initial.dtype());
}

bool IsOfEmptyLoop(Value value) {
  return std::ranges::any_of(TopologicalOrder({value}), [](Value node) {
    return IsStandIn(node) && absl::EndsWith(node->as<InputInfo>().name, kOfNoRows);
  });
}

}  // namespace gradport
