// Group codes, and sums over groups.

#include "core/library/groups.h"

#include <algorithm>

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/factors.h"
#include "core/library/function.h"
#include "core/library/indexing.h"

namespace gradport {
namespace {

int64_t Levels(const Call& call, absl::string_view name) {
  const auto learn = [&] {
    if (const std::optional<int64_t> known = call.Find(name)->levels)
      return HostArray::FromIntegers({}, {*known});
    const Value codes = call.Array(name);
    RequireIntegers(codes, "group codes");
    // A literal is on the host already.
    const HostArray& largest = call.context().Contents(
        codes->kind == Kind::kLiteral ? codes
                                      : Reduce(ReduceOp::kMax, codes, AllAxes(codes.rank())),
        "the group codes");
    int64_t code = -1;
    for (int64_t i = 0; i < Elements(largest.type.shape); ++i)
      code = std::max(code, largest.IntegerAt(i));
    // IDs that are taken for codes would make millions of parameters that no row informs.
    if (code >= 10'000 && code / 100 > codes.elements()) {
      Refuse("the code ", code, " is too large for ", codes.elements(),
             " rows; factor(x) renumbers IDs, or else write the number of groups");
    }
    return HostArray::FromIntegers({}, {code + 1});
  };
  return call.context().AsFitted(learn).IntegerAt(0);
}

Value OneHot(const Call& call) {
  const Groups groups = GroupsOf(call);
  const Value columns = Iota(call.graph(), {groups.count}, 0);
  return AsFloat(Equal(AddLastAxis(groups.codes), columns));
}

Value SegmentSum(const Groups& groups, Value x) {
  x = RowsFor(groups, x);
  return ScatterAdd(x, {groups.codes}, Joined({groups.count}, ShapeOfRow(groups, x)));
}

Value SegmentMean(const Call& call) {
  const Groups groups = GroupsOf(call);
  const Value sums = SegmentSum(groups, call[0]);
  return sums / BroadcastInto(SegmentSum(groups, Integer(call.graph(), 1)), sums.shape(), {0});
}

}  // namespace

Groups GroupsOf(const Call& call) {
  const int64_t count = call.Has("num_groups") ? call.Integer("num_groups") : Levels(call, "g");
  RequireValid({count});
  return {CheckedIndex(call.Array("g"), count, "a group code"), count};
}

Value RowsFor(const Groups& groups, Value x) {
  const Shape& rows = groups.codes.shape();
  if (x.rank() == 0) return BroadcastTo(x, rows);
  if (x.rank() < rows.size() || !std::equal(rows.begin(), rows.end(), x.shape().begin()))
    Refuse("x of shape ", ToString(x.shape()), " needs a row for each code of ", ToString(rows));
  return x;
}

FunctionGroup GroupFunctions() {
  return {
      "Groups",
      {
          {"levels", "g",
           "The number of codes in the data g: the largest, plus 1. A code of 10,000 or more that "
           "is also over 100 times the number of rows is refused, since it looks like an ID.",
           [](const Call& call) { return Extent(call.graph(), Levels(call, "g")); }},
          {"factor", "id, *, levels?, reference?",
           "Codes from 0 for the data id, in the order of its sorted values or of the list levels. "
           "The label or number reference then moves to the front.",
           Factor},
          {"groups", "id",
           "Codes from 0 for the data id, to use in segment_sum and its like. Unlike factor, it "
           "numbers the rows to predict anew, so they may have new IDs.",
           Factor},
          {"interaction", "a, b",
           "Codes from 0 for the pairs of the codes a and b that occur, sorted by a and then by b.",
           Interaction},
          {"one_hot", "g, num_groups?",
           "A column of 0 and 1 for each code in g. By default there are levels(g) columns.",
           OneHot},
          {"segment_sum", "x, g, num_groups?", "Adds the rows of x that share a code in g.",
           [](const Call& call) { return SegmentSum(GroupsOf(call), call[0]); }},
          {"segment_mean", "x, g, num_groups?",
           "The mean of the rows of x that share a code in g; NaN for an empty group.",
           SegmentMean},
      }};
}

}  // namespace gradport
