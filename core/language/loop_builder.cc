#include "core/language/loop_builder.h"

#include <algorithm>
#include <ranges>

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/selection.h"
#include "core/graph/traverse.h"
#include "core/language/loop_scopes.h"
#include "core/language/messages.h"
#include "core/library/arrays.h"
#include "core/library/ode.h"

namespace gradport {

LoopBuilder::LoopBuilder(const FlatGraph& flat, Context& context,
                         const std::vector<Meaning>& meanings,
                         std::function<std::string(Value)> place_of)
    : flat_(flat),
      context_(context),
      meanings_(meanings),
      place_of_(std::move(place_of)),
      around_(LoopsAround(flat)) {
  for (int term : flat.target) {
    for (; flat.nodes[term].op == "each_row"; term = flat.nodes[term].args[1])
      terms_[flat.nodes[term].args[0]].insert(term);
  }
  for (int k = 0; k < std::ssize(flat.nodes); ++k) {
    if (IsTerm(k)) continue;
    for (const int operand : OperandsOf(flat.nodes[k])) read_.insert(operand);
  }
  for (const FlatOutput& output : flat.outputs) read_.insert(output.node);
}

Value LoopBuilder::Evaluate(int position) {
  const FlatNode& node = flat_.nodes[position];
  const int first = node.args[0];
  if (node.op.starts_with("for_")) {
    Series series = node.op == "for_range" ? RangeAt(first) : SeriesOf(context_, Array(first), 0);
    return loops_.try_emplace(position, std::move(series)).first->second.row();
  }
  if (node.op == "state") {
    const Value initial = Array(node.args[1]);
    const bool whole = flat_.nodes[node.args[1]].op == "int";
    return loops_.at(first).State(Cast(initial, whole ? DType::kInt64 : StateType(initial)));
  }
  if (node.op == "each_row") return EachRow(position);
  if (node.op == "last") return Last(node);
  if (node.op == "ode") return Ode(node);
  if (node.op.starts_with("ode_")) {
    const Value start = Array(first);
    return StandIn(context_.graph(), {StateType(AsFloat(start)), start.shape()});
  }
  if (node.op == "next") {
    loops_.at(flat_.nodes[first].args[0]).Next(Array(first), Array(node.args[1]));
  } else {
    Finish(position);
  }
  return {};
}

bool LoopBuilder::IsTerm(int position) const {
  const FlatNode& node = flat_.nodes[position];
  return node.op == "each_row" && terms_.contains(node.args[0]) &&
         terms_.at(node.args[0]).contains(position);
}

// The count may differ between the rows of the loops around.
Series LoopBuilder::RangeAt(int count) {
  const Value given = Array(count);
  if (around_[count].empty() || given->kind == Kind::kConstant) {
    return StepsOf(
        context_.graph(),
        std::max<int64_t>(context_.ToInteger(meanings_[count], "the end of a range"), 0));
  }
  if (given.rank() != 0 || !IsInteger(given.dtype()))
    Refuse("the end of a range must be one integer, but is ", ToString(given.type()));
  Value all = given;
  for (const int loop : std::views::reverse(around_[count])) {
    if (loops_.contains(loop)) all = loops_.at(loop).Rows(all);
  }
  // This bound also covers steps that a loop of varying length never takes, whose checks do not
  // count. `given` keeps the checks of the other steps.
  const Value most = WithoutChecks({Reduce(ReduceOp::kMax, all, AllAxes(all.rank()))})[0];
  return RangeOf(Cast(given, DType::kInt64),
                 std::max<int64_t>(context_.Contents(most, "the end of a range").IntegerAt(0), 0));
}

// A loop that runs anyway adds up its terms as it goes, so that no row of them is stored.
void LoopBuilder::Finish(int end) {
  Stepper& loop = LoopOf(end);
  for (const int term : terms_[end]) {
    const bool runs = flat_.nodes[end].args.size() > 1 || loop.series().varies;
    if (!runs || !meanings_[flat_.nodes[term].args[1]].array) continue;
    const Value step = OneStepOf(term);
    context_.graph().set_place(PlaceOf(flat_, term));
    carried_[term] =
        loop.Total(Require(step, ~Apply("isnan", step), step, "the target must be a number"));
  }
  loop.CheckIntegers(place_of_);
  loop.Finish();
}

Value LoopBuilder::OneStepOf(int term) const {
  const int inside = flat_.nodes[term].args[1];
  return totals_.contains(inside) ? totals_.at(inside) : AsFloat(Array(inside));
}

Value LoopBuilder::EachRow(int position) {
  const FlatNode& node = flat_.nodes[position];
  const Stepper& loop = LoopOf(node.args[0]);
  if (IsTerm(position)) {
    const Value step = OneStepOf(position);
    const Value parts =
        carried_.contains(position) ? loop.Last(carried_.at(position)) : loop.Rows(step);
    totals_[position] = Cast(SumAll(parts), step.dtype());
    // A loop whose length varies has no axis of rows, but the target needs only their sum.
    if (loop.series().varies && !read_.contains(position)) return totals_[position];
  }
  return loop.Rows(Array(node.args[1]));
}

// The flat graph says what is a state, because `1 * state` simplifies to the state's own Value.
Value LoopBuilder::Last(const FlatNode& node) {
  const Stepper& loop = LoopOf(node.args[0]);
  const FlatNode& named = flat_.nodes[node.args[1]];
  const bool is_state = named.op == "state" && named.args[0] == flat_.nodes[node.args[0]].args[0];
  return is_state ? loop.Last(Array(node.args[1])) : loop.AtLastRow(Array(node.args[1]));
}

Value LoopBuilder::TotalOf(int term) const {
  return totals_.contains(term) ? totals_.at(term) : Value();
}

Value LoopBuilder::Ode(const FlatNode& node) {
  const Value time = Array(node.args[0]), state = Array(node.args[1]), rate = Array(node.args[2]);
  const auto start = [&](int k) { return Array(flat_.nodes[node.args[k]].args[0]); };
  const Value t0 = Cast(start(0), state.dtype()), t1 = Cast(Array(node.args[3]), state.dtype());
  if (t0.rank() > 0 || t1.rank() > 0)
    Refuse("the times of ode must be scalars; for several, call it in a loop over them");
  if (rate.shape() != state.shape()) {
    Refuse("the function given to ode returns shape ", ToString(rate.shape()),
           ", but y0 has shape ", ToString(state.shape()));
  }
  const auto slope = [&](Value t, Value y) {
    const auto put = [&](Value old, Value rebuilt) {
      return old == state ? y : old == time ? Cast(t, time.dtype()) : rebuilt;
    };
    return Cast(Rewrite({rate}, put)[0], state.dtype());
  };
  std::vector<const Meaning*> options;
  options.reserve(node.keywords.size());
  for (const auto& [keyword, argument] : node.keywords) options.push_back(&meanings_[argument]);
  return SolveOde(slope, Cast(start(1), state.dtype()), t0, t1,
                  Call(context_, KeywordsOf(node), std::move(options)));
}

}  // namespace gradport
