// The random loops of steps.h.

#include <algorithm>
#include <functional>
#include <vector>

#include "core/graph/builder.h"
#include "core/graph/loop.h"
#include "core/graph/traverse.h"
#include "tests/random_graphs/steps.h"

namespace gradport {
namespace {

// Series of uneven lengths, with 0 and 1 among them.
Recurrence RandomSeries(Sampler& s, int64_t series) {
  std::vector<int64_t> lengths(series), offsets;
  for (int64_t& length : lengths) length = s.Below(series == 1 ? 5 : 4);
  std::ranges::sort(lengths, std::greater());
  int64_t slots = 0;
  for (int64_t step = 0; step < lengths[0]; ++step) {
    offsets.push_back(slots);
    slots += std::ranges::count_if(lengths, [&](int64_t length) { return length > step; });
  }
  return {.lengths = Literal(s.graph(), HostArray::FromIntegers({series}, lengths)),
          .offsets = Literal(s.graph(), HostArray::FromIntegers({lengths[0]}, offsets)),
          .slots = slots};
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): two deep.
Value RandomLoop(Sampler& s, bool outermost) {
  Graph& graph = s.graph();
  const Value formula = outermost && s.OneIn(4) ? RandomLoop(s, false) : RandomStep(s);
  Value x;  // The state takes its place in the formula, and stays near it.
  for (const Value node : TopologicalOrder({formula})) {
    Require(node.elements() <= (node->kind == Kind::kInput ? 100 : 60));
    if (node->kind == Kind::kInput && IsFloat(node.dtype()) && !x) x = node;
  }
  Require(x && x.elements() <= 12);

  const int64_t series = outermost ? s.Pick({1, 2, 3, 9}) : 1;
  Recurrence loop = RandomSeries(s, series);
  loop.stops = series == 1 && s.OneIn(2);
  loop.backward = !loop.stops && s.OneIn(3);
  if (loop.stops) {
    const Value stop = StandIn(graph, {DType::kInt64, {}}), step = StandIn(graph, stop.type());
    loop.fed.push_back({step, loop.offsets});
    const Value ends = Equal(step, s.Indices({}, 3));
    loop.states.push_back({stop, loop.lengths, Where(ends, step + 1, stop)});
  }
  const Value state = StandIn(graph, x.type()), fed = StandIn(graph, {DType::kFloat64, {}});
  loop.fed.push_back({fed, s.Leaf({fed.dtype(), {loop.slots}})});
  const Value inner =
      Rewrite({formula}, [&](Value old, Value rebuilt) { return old == x ? state : rebuilt; })[0];
  Value summary = Sum(Apply("sin", inner + fed), AllAxes(inner.rank()));
  if (s.OneIn(3)) {  // A table that is too large for a total of each element, read by a state.
    const Value place = StandIn(graph, {DType::kInt64, {}});
    const Value start = Cast(s.Indices({series}, 30), DType::kInt64);
    loop.states.push_back({place, start, place + 11});
    summary = summary + Gather(s.Leaf({DType::kFloat64, {kFitsInStep + 6}}), {place});
  }
  const Value spread = s.Leaf({x.dtype(), Joined({series}, x.shape())}, -0.05, 0.05);
  const Value next = Cast(x + 0.1 * Apply("sin", state + summary), x.dtype());
  loop.states.push_back({state, x + spread, next});
  loop.emitted = {summary};

  const LoopResults results(loop);
  const int last = static_cast<int>(loop.states.size()) - 1;
  if (loop.stops || s.OneIn(2)) return results.Last(last);
  const Value each = s.OneIn(2) ? results.Before(last) : results.Emitted(0);
  return s.OneIn(2) ? each : each + Sum(results.Last(last), AllAxes(x.rank() + 1)) / 10;
}

}  // namespace gradport
