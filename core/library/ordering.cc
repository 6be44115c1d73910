// Sorting data, and extremes within groups. The host orders the data once, as the model is built.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"
#include "core/library/groups.h"

namespace gradport {
namespace {

// How many elements one step of a maximum within groups takes together.
constexpr int64_t kPieceSize = 16;

using Key = long double;

std::vector<Key> KeysOf(const HostArray& array) {
  std::vector<Key> keys(Elements(array.type.shape));
  for (int64_t i = 0; i < keys.size(); ++i) keys[i] = array.ExactAt(i);
  return keys;
}

// NaN comes last, as in NumPy.
bool Precedes(Key a, Key b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

std::vector<int64_t> SortedPositions(absl::Span<const Key> keys) {
  std::vector<int64_t> positions(keys.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, Precedes, [&](int64_t i) { return keys[i]; });
  return positions;
}

Value IndexLiteral(Graph& graph, const Shape& shape, absl::Span<const int64_t> indices) {
  return Literal(graph, HostArray::FromIntegers(shape, indices));
}

Value Argsort(const Call& call) {
  RequireRank(call[0], 1, "x");
  Axes order = AllAxes(call[0].rank());
  std::swap(order.back(), order[call.Axis(call[0].rank(), -1)]);
  const Value x = Transpose(call[0], order);
  const std::vector<Key> keys = KeysOf(call.context().Contents(x, "what is sorted"));
  const int64_t length = x.shape().back();
  std::vector<int64_t> positions;
  for (int64_t start = 0; start < keys.size(); start += length) {
    const std::vector<int64_t> row = SortedPositions({&keys[start], static_cast<size_t>(length)});
    positions.insert(positions.end(), row.begin(), row.end());
  }
  return Transpose(IndexLiteral(call.graph(), x.shape(), positions), order);
}

Value SearchSorted(const Call& call) {
  if (call[0].rank() != 1) Refuse("a must be a vector, not shape ", ToString(call[0].shape()));
  const std::vector<Key> sorted = KeysOf(call.context().Contents(call[0], "what is searched"));
  if (const auto fall = std::ranges::is_sorted_until(sorted, Precedes); fall != sorted.end()) {
    Refuse("a must be in ascending order, but element ", fall - sorted.begin(),
           " is less than the one before it");
  }
  const bool right = call.Flag("right");
  std::vector<int64_t> positions;
  for (const Key key : KeysOf(call.context().Contents(call[1], "what is searched for"))) {
    const auto place = right ? std::ranges::upper_bound(sorted, key, Precedes)
                             : std::ranges::lower_bound(sorted, key, Precedes);
    positions.push_back(place - sorted.begin());
  }
  return IndexLiteral(call.graph(), call[1].shape(), positions);
}

// Rows of `x`, each with a code below `count`.
struct Segments {
  Value x;
  Value codes;
  int64_t count = 0;

  Shape ResultShape() const {
    Shape shape = x.shape();
    shape[0] = count;
    return shape;
  }
  Value Total(Value rows) const { return ScatterAdd(rows, {codes}, ResultShape()); }
  Value ForEachRow(Value of_groups) const { return Gather(of_groups, {codes}); }
};

Segments SegmentsOf(const Call& call) {
  const Groups groups = GroupsOf(call);
  const Value x = RowsFor(groups, call[0]);
  const Shape rows = {groups.codes.elements()};
  return {Reshape(x, Joined(rows, ShapeOfRow(groups, x))), Reshape(groups.codes, rows),
          groups.count};
}

// The largest over axis 1 of `candidates`, among those that the matrix `counted` marks.
Value MaxOfMarked(Value counted, Value candidates) {
  const Value lowest = Identity(counted.graph(), ReduceOp::kMax, candidates.dtype());
  const Value marked =
      Where(BroadcastInto(counted, candidates.shape(), {0, 1}), candidates, lowest);
  return Reduce(ReduceOp::kMax, Cast(marked, candidates.dtype()), {1});
}

// Every group looks at every row.
Value MaxByComparing(const Segments& s) {
  Shape shape = s.x.shape();
  shape.insert(shape.begin(), s.count);
  const Value members = Equal(AddLastAxis(Iota(s.x.graph(), {s.count}, 0)), s.codes);
  return MaxOfMarked(members, BroadcastTo(s.x, shape));
}

// Cuts each group in pieces and keeps the largest of each, until every group is one piece.
Value MaxByPieces(const Segments& s, const HostArray& codes) {
  const std::vector<Key> keys = KeysOf(codes);
  std::vector<int64_t> rows = SortedPositions(keys);
  std::vector<int64_t> lengths(s.count);
  for (const Key code : keys) ++lengths.at(static_cast<size_t>(code));
  Value largest = s.x;
  do {
    const int64_t width = std::clamp<int64_t>(std::ranges::max(lengths), 1, kPieceSize);
    std::vector<int64_t> pieces;
    auto next = rows.begin();
    for (int64_t& length : lengths) {
      const int64_t padded = RoundUp(std::max<int64_t>(length, 1), width);
      pieces.insert(pieces.end(), next, next + length);
      // Repeating the group's last row keeps a piece among rows that lie together.
      pieces.insert(pieces.end(), padded - length, length > 0 ? next[length - 1] : -1);
      next += length;
      length = padded / width;
    }
    rows.resize(pieces.size() / width);
    std::iota(rows.begin(), rows.end(), 0);
    const Value index = IndexLiteral(s.x.graph(), {std::ssize(rows), width}, pieces);
    largest = MaxOfMarked(LessEqual(0, index), Gather(largest, {index}));
  } while (rows.size() > s.count);
  return largest;
}

// Carries no derivative.
Value Largest(const Call& call, Segments s) {
  s.x = StopGradient(s.x);
  // Pieces pay off for many groups, and take host memory for each, even an empty one.
  const bool many = s.count > kPieceSize && s.count <= kPieceSize * s.codes.elements();
  if (!many || !s.codes->fixed) return MaxByComparing(s);
  return MaxByPieces(s, call.context().Contents(s.codes, "the group codes"));
}

Value SegmentMax(const Call& call) {
  const Segments s = SegmentsOf(call);
  const Value largest = Largest(call, s);
  if (!IsFloat(s.x.dtype())) return largest;
  // The mean of the tied rows shares the slope among them. Taken about the largest, it is exact.
  const Value tied = Equal(s.x, s.ForEachRow(largest)) | NotEqual(s.x, s.x);
  const Value ties = s.Total(tied);
  const Value center = FiniteOrZero(largest);
  const Value excess = s.Total(Where(tied, s.x - s.ForEachRow(center), 0));
  return Where(Equal(ties, 0), largest, center + excess / Apply("maximum", ties, 1));
}

Value SegmentLogSumExp(const Call& call) {
  Segments s = SegmentsOf(call);
  s.x = AsFloat(s.x);
  const Value shift = FiniteOrZero(Largest(call, s));
  const Value shifted = s.x - s.ForEachRow(shift);
  // The largest term's 1 stays out of the sum, or it would swamp a tiny rest.
  const Value ones = Equal(shifted, 0);
  return shift + Apply("log1p", s.Total(Exp(shifted) - ones) + (s.Total(ones) - 1));
}

}  // namespace

FunctionGroup OrderingFunctions() {
  return {"Sorting, and extremes within groups",
          {
              {"argsort", "x, *, axis?",
               "The positions that sort the data x, by default along its last axis. Ties keep "
               "their order, and NaN comes last.",
               Argsort},
              {"searchsorted", "a, v, *, right?",
               "For each of the data v, how many of the sorted data a are less; with right=True, "
               "less or equal.",
               SearchSorted},
              {"segment_max", "x, g, num_groups?",
               "The largest of the rows of x that share a code in g; -inf for an empty group.",
               SegmentMax},
              {"segment_logsumexp", "x, g, num_groups?",
               "logsumexp of the rows of x that share a code in g.", SegmentLogSumExp},
          }};
}

}  // namespace gradport
