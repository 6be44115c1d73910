// Tables of a factor's coefficients, with zeros for the reference level and for aliased columns.

#include <vector>

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"

namespace gradport {
namespace {

constexpr int64_t kMaxPlaces = 1 << 24;  // The host makes a table of this size.

Value WithReference(const Call& call) {
  Value table = call[0];
  RequireRank(table, 1, "b");
  for (const int axis : call.AxisSet(table.rank())) {
    ArrayType first = table.type();
    first.shape[axis] = 1;
    table = Concatenate({Full(call.graph(), 0, first), table}, axis);
  }
  return table;
}

Value Place(const Call& call) {
  const bool skips = call.Has("skip");
  if (skips == call.Has("at")) Refuse("give either at or skip");
  const Shape shape = call.Sizes("shape");
  const int64_t size = Elements(shape), count = call[0].elements();
  if (size > kMaxPlaces) Refuse("the shape may have at most ", kMaxPlaces, " elements");

  const Value list = call.Array(skips ? "skip" : "at");
  if (list.elements() > 0) RequireIntegers(list, "the positions");
  const HostArray& positions = call.context().Contents(list, "the positions");
  std::vector<bool> listed(size);
  for (int64_t k = 0, previous = -1; k < list.elements(); ++k) {
    const int64_t position = positions.IntegerAt(k);
    if (position <= previous || position >= size)
      Refuse("the positions must ascend from 0 and stay below ", size, ", but one is ", position);
    listed[previous = position] = true;
  }
  std::vector<int64_t> sources(size);
  int64_t filled = 0;
  for (int64_t i = 0; i < size; ++i) sources[i] = listed[i] == skips ? 0 : ++filled;
  if (filled != count) Refuse("b has ", count, " elements for ", filled, " positions");
  const Value zero = Full(call.graph(), 0, {call[0].dtype(), {1}});
  return Gather(Concatenate({zero, Reshape(call[0], {count})}, 0),
                {Literal(call.graph(), HostArray::FromIntegers(shape, sources))});
}

}  // namespace

FunctionGroup CoefficientFunctions() {
  return {"Factors in regressions",
          {
              {"with_reference", "b, *, axis?",
               "b with a 0 before it along the axis, or all axes. So `with_reference(b)[g]` is the "
               "effect of each row's level, against the first.",
               WithReference},
              {"place", "b, shape, *, at?, skip?",
               "Zeros, with b's elements at the ascending row-major positions `at`, or at all but "
               "`skip`.",
               Place},
          }};
}

}  // namespace gradport
