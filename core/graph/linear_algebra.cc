#include "core/graph/linear_algebra.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/structure.h"

namespace gradport {
namespace {

void RequireMatrices(absl::string_view operation, Value value) {
  if (value.rank() < 2) Refuse(operation, " needs a matrix, not shape ", ToString(value.shape()));
}

Shape LeadingSizes(Value matrices) {
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

Value WithLeadingSizes(Value matrices, Shape shape) {
  shape.insert(shape.end(), matrices.shape().end() - 2, matrices.shape().end());
  return BroadcastTo(matrices, shape);
}

Value MakeScan(ScanOp op, DType dtype, absl::InlinedVector<Value, 3> operands) {
  const std::optional<Shape> shape =
      BroadcastShapes(operands.front().shape(), operands.back().shape());
  if (!shape) {
    Refuse("a recurrence cannot broadcast shapes ", ToString(operands.front().shape()), " and ",
           ToString(operands.back().shape()));
  }
  if (shape->empty()) Refuse("a recurrence needs an axis to run along");
  for (Value& operand : operands) operand = BroadcastTo(Cast(operand, dtype), *shape);
  const Value b = operands.back();
  if (b.elements() == 0 || b.shape()[0] == 1) return b;
  return b.graph().Intern({Kind::kScan, dtype, *shape, std::move(operands), op});
}

// Keeps the elements with i[axis] <= i[limit] + offset.
Value Triangle(Value matrices, int axis, int limit, int64_t offset) {
  const Shape& shape = matrices.shape();
  if (offset >= shape[axis] - 1) return matrices;
  const Bound bound = {axis, limit, std::max(offset, -shape[limit])};
  return Where(InBand(matrices.graph(), shape, {bound}), matrices, FullLike(matrices, 0));
}

}  // namespace

Value Scan(Value a, Value b) {
  const DType common = CommonType({a, b});
  return MakeScan(ScanOp::kLinear, IsFloat(common) ? common : DType::kInt64, {a, b});
}

Value ChainScan(Value a, Value b) {
  const std::optional<Constant> factor = UniformConstant(a);
  const bool plain = factor && std::isnormal(factor->real);
  return MakeScan(plain ? ScanOp::kLinear : ScanOp::kChain, FloatType({a, b}), {a, b});
}

Value LogScan(Value b) { return MakeScan(ScanOp::kLogSum, FloatType({b}), {b}); }

Value Cholesky(Value a) {
  RequireSquare("cholesky", a);
  a = Cast(a, FloatType({a}));
  if (a.elements() == 0) return a;
  return a.graph().Intern({Kind::kCholesky, a.dtype(), a.shape(), {a}});
}

Value TriangularSolve(Value lower, Value b, SolveInfo info) {
  RequireSquare("a solve", lower);
  RequireMatrices("a solve", b);
  const std::optional<Shape> leading = BroadcastShapes(LeadingSizes(lower), LeadingSizes(b));
  if (!leading || lower.shape().back() != b.shape()[b.rank() - 2]) {
    Refuse("cannot solve shape ", ToString(lower.shape()), " against ", ToString(b.shape()));
  }
  const DType dtype = FloatType({lower, b});
  lower = WithLeadingSizes(Cast(lower, dtype), *leading);
  b = WithLeadingSizes(Cast(b, dtype), *leading);
  if (b.elements() == 0) return b;
  return b.graph().Intern({Kind::kTriangularSolve, dtype, b.shape(), {lower, b}, info});
}

Value LowerTriangle(Value matrices, int64_t offset) {
  RequireMatrices("tril", matrices);
  return Triangle(matrices, matrices.rank() - 1, matrices.rank() - 2, offset);
}

Value UpperTriangle(Value matrices, int64_t offset) {
  RequireMatrices("triu", matrices);
  return Triangle(matrices, matrices.rank() - 2, matrices.rank() - 1,
                  -std::max(offset, -kMaxElements));
}

Value OnDiagonal(Graph& graph, const Shape& shape, int64_t offset) {
  const int last = static_cast<int>(shape.size()) - 1;
  const Value row = Iota(graph, shape, last - 1);
  return Equal(Iota(graph, shape, last), offset == 0 ? row : row + Integer(graph, offset));
}

Value TransposeMatrices(Value matrices) {
  RequireMatrices("a transpose", matrices);
  Axes order = AllAxes(matrices.rank());
  std::reverse(order.end() - 2, order.end());
  return Transpose(matrices, order);
}

Value Reversed(Value value, int axis) {
  const int64_t length = value.shape()[axis];
  return Slice(value, axis, length - 1, length, -1);
}

void RequireSquare(absl::string_view operation, Value matrices) {
  const Shape& shape = matrices.shape();
  if (shape.size() < 2 || shape.back() != shape[shape.size() - 2]) {
    Refuse(operation, " needs a square matrix, not shape ", ToString(shape));
  }
}

}  // namespace gradport
