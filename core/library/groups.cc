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
    if (code >= kMaxElements) Refuse("the code ", code, " is too large; factor(x) renumbers IDs");
    HostArray levels = HostArray::Zeros({DType::kInt64, {}});
    levels.mutable_elements<int64_t>()[0] = code + 1;
    return levels;
  };
  return call.context().AsFitted(learn).IntegerAt(0);
}

// Holds every int64 and every double exactly, so that 7 and 7.0 are one ID.
using Id = long double;

Id IdAt(const HostArray& ids, int64_t i) {
  if (!IsFloat(ids.type.dtype)) return static_cast<Id>(ids.IntegerAt(i));
  if (std::isnan(ids.DoubleAt(i))) Refuse("an ID cannot be missing, but element ", i, " is NaN");
  return ids.DoubleAt(i);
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
      Refuse(absl::StrFormat("element %d is %.19g, an ID that the model lacks", i, IdAt(ids, i)));
    codes.mutable_elements<int32_t>()[i] = found->second;
  }
  return Literal(call.graph(), std::move(codes));
}

Value OneHot(const Call& call) {
  const Groups groups = GroupsOf(call);
  const Value columns = Iota(call.graph(), {groups.count}, 0);
  return AsFloat(Equal(AddLastAxis(groups.codes), columns));
}

Value SegmentSum(const Call& call) {
  const Groups groups = GroupsOf(call);
  const Shape& rows = groups.codes.shape();
  const Value x = call[0].rank() == 0 ? BroadcastTo(call[0], rows) : call[0];
  if (x.rank() < rows.size() || !std::equal(rows.begin(), rows.end(), x.shape().begin()))
    Refuse("x of shape ", ToString(x.shape()), " needs a row for each code of ", ToString(rows));
  Shape shape = {groups.count};
  shape.insert(shape.end(), x.shape().begin() + rows.size(), x.shape().end());
  return ScatterAdd(x, {groups.codes}, shape);
}

}  // namespace

Groups GroupsOf(const Call& call) {
  const int64_t count = call.Has("num_groups") ? call.Integer("num_groups") : Levels(call, "g");
  RequireValid({count});
  return {CheckedIndex(call.Array("g"), count, "a group code"), count};
}

FunctionGroup GroupFunctions() {
  return {"Groups",
          {
              {"levels", "g", "The number of codes in the data g: the largest, plus 1.",
               [](const Call& call) { return Extent(call.graph(), Levels(call, "g")); }},
              {"factor", "id", "Codes from 0 for the data id, in the order of its sorted values.",
               Factor},
              {"one_hot", "g, num_groups?",
               "A column of 0 and 1 for each code; by default levels(g).", OneHot},
              {"segment_sum", "x, g, num_groups?", "Adds the rows of x that share a code in g.",
               SegmentSum},
          }};
}

}  // namespace gradport
