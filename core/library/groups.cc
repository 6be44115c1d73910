// Group codes, and sums over groups.

#include "core/library/groups.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/indexing.h"

namespace gradport {
namespace {

int64_t Levels(const Call& call, absl::string_view name) {
  const auto learn = [&] {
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

using Id = long double;  // 7 and 7.0 are one ID.

Id IdAt(const HostArray& ids, int64_t i) {
  const Id id = ids.ExactAt(i);
  if (std::isnan(id)) Refuse("an ID cannot be missing, but element ", i, " is NaN");
  return id;
}

HostArray SortedDistinct(const HostArray& ids) {
  absl::flat_hash_map<Id, int64_t> positions;
  for (int64_t i = 0; i < Elements(ids.type.shape); ++i) positions.emplace(IdAt(ids, i), i);
  std::vector<std::pair<Id, int64_t>> sorted(positions.begin(), positions.end());
  std::ranges::sort(sorted);

  HostArray labels{{ids.type.dtype, {std::ssize(sorted)}}};
  const int64_t width = ByteSize(ids.type.dtype);
  for (const auto& [id, position] : sorted) labels.bytes.append(ids.bytes, position * width, width);
  return labels;
}

Value Factor(const Call& call) {
  const HostArray& ids = call.context().Contents(call[0], "the IDs");
  const HostArray& labels = call.context().AsFitted([&] { return SortedDistinct(ids); });
  absl::flat_hash_map<Id, int32_t> code_of;
  for (int32_t code = 0; code < labels.type.shape[0]; ++code) code_of[IdAt(labels, code)] = code;

  HostArray codes = HostArray::Zeros({DType::kInt32, ids.type.shape});
  for (int64_t i = 0; i < Elements(ids.type.shape); ++i) {
    const auto found = code_of.find(IdAt(ids, i));
    if (found == code_of.end())
      Refuse(absl::StrFormat(
          "element %d is %.19g, an ID that the model lacks (only groups(id) takes new ones)", i,
          IdAt(ids, i)));
    codes.mutable_elements<int32_t>()[i] = found->second;
  }
  return Literal(call.graph(), std::move(codes));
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
           "is also 100 times the rows is refused, as an ID.",
           [](const Call& call) { return Extent(call.graph(), Levels(call, "g")); }},
          {"factor", "id", "Codes from 0 for the data id, in the order of its sorted values.",
           Factor},
          {"groups", "id",
           "The same, for segment functions: rows to predict get codes of their own.", Factor},
          {"one_hot", "g, num_groups?", "A column of 0 and 1 for each code; by default levels(g).",
           OneHot},
          {"segment_sum", "x, g, num_groups?", "Adds the rows of x that share a code in g.",
           [](const Call& call) { return SegmentSum(GroupsOf(call), call[0]); }},
          {"segment_mean", "x, g, num_groups?", "Their mean; NaN for an empty group.", SegmentMean},
      }};
}

}  // namespace gradport
