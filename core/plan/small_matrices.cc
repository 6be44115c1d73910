#include "core/plan/small_matrices.h"

#include <algorithm>
#include <cmath>

#include "core/graph/builder.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/traverse.h"
#include "core/plan/cost_model.h"

namespace gradport {
namespace {

// These keep both axes of the matrices, so that the results broadcast against each other.
Value Row(Value matrices, int64_t i) { return Slice(matrices, matrices.rank() - 2, i, 1); }
Value Column(Value matrices, int64_t j) { return Slice(matrices, matrices.rank() - 1, j, 1); }

Value FactorByColumns(Value a) {
  std::vector<Value> columns;
  for (int64_t j = 0; j < a.shape().back(); ++j) {
    Value rest = Column(a, j);
    for (Value column : columns) rest = rest - column * Row(column, j);
    const Value pivot = Row(rest, j);
    const Value root = Where(Less(0, pivot), Sqrt(pivot), std::nan(""));
    const Value row = Iota(a.graph(), rest.shape(), a.rank() - 2);
    columns.push_back(Where(Equal(row, Integer(a.graph(), j)), root, rest * (1 / root)));
  }
  return LowerTriangle(Concatenate(columns, a.rank() - 1));
}

Value SolveByRows(Value lower, Value b, const SolveInfo& info) {
  const auto times = [&](Value x, Value y) { return info.chain ? Chain(x, y) : x * y; };
  const Value triangle = info.transposed ? TransposeMatrices(lower) : lower;
  const int64_t size = lower.shape().back();
  const auto at = [&](int64_t step) { return info.transposed ? size - 1 - step : step; };
  std::vector<Value> rows(size);
  for (int64_t step = 0; step < size; ++step) {
    const int64_t i = at(step);
    const auto entry = [&](int64_t k) { return Column(Row(triangle, i), k); };
    Value rest = Row(b, i);
    for (int64_t done = 0; done < step; ++done)
      rest = rest - times(entry(at(done)), rows[at(done)]);
    rows[i] = info.unit_diagonal ? rest : times(rest, 1 / entry(i));
  }
  return Concatenate(rows, b.rank() - 2);
}

}  // namespace

Value WrittenOut(Value node) {
  return node->kind == Kind::kCholesky
             ? FactorByColumns(node->operands[0])
             : SolveByRows(node->operands[0], node->operands[1], node->as<SolveInfo>());
}

std::vector<Value> WriteOutSmallMatrices(absl::Span<const Value> roots) {
  return Rewrite(roots, [](Value /*old*/, Value node) {
    if (node->kind != Kind::kCholesky && node->kind != Kind::kTriangularSolve) return node;
    const Value first = node->operands[0];
    const int64_t size = first.shape().back();
    if (size > kLargestWrittenOut || node.elements() == 0 ||
        first.elements() / (size * size) < std::max(kFewestWrittenOut, size * size * size))
      return node;
    return WrittenOut(node);
  });
}

}  // namespace gradport
