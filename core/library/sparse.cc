#include "core/library/sparse.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_split.h"
#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/complex.h"

namespace gradport {
namespace {

Meaning ToMeaning(SparseMatrix matrix) {
  return {.sparse = std::make_shared<const SparseMatrix>(std::move(matrix))};
}

SparseMatrix Transposed(SparseMatrix matrix) {
  std::swap(matrix.rows, matrix.columns);
  std::swap(matrix.shape[0], matrix.shape[1]);
  return matrix;
}

bool IsRealScalar(Context& context, const Meaning& argument) {
  return !argument.complex && context.ToArray(argument).rank() == 0;
}

Value MoveAxis(Value x, int from, int to) {
  Axes order = OtherAxes(x.rank(), {from});
  order.insert(order.begin() + to, from);
  return Transpose(x, order);
}

// Sums the matrix's columns against `axis` of `dense`, and leaves its rows in their place.
Value Contract(const SparseMatrix& matrix, Value dense, int axis) {
  const Value table = MoveAxis(dense, axis, 0);
  const Value picked = Gather(table, {matrix.columns});
  const Value products = BroadcastInto(matrix.values, picked.shape(), {0}) * picked;
  Shape shape = table.shape();
  shape[0] = matrix.shape[0];
  RequireValid(shape);
  return MoveAxis(ScatterAdd(products, {matrix.rows}, shape), 0, axis);
}

// As MatMul, with the matrix on the left or on the right.
Value Multiply(const SparseMatrix& matrix, Value dense, bool on_left) {
  const auto refuse = [&](absl::string_view reason) {
    Refuse("cannot multiply shapes ", ToString(on_left ? matrix.shape : dense.shape()), " and ",
           ToString(on_left ? dense.shape() : matrix.shape), ": ", reason);
  };
  if (dense.rank() == 0) refuse("use * for a scalar");
  const int axis = std::max(dense.rank() - (on_left ? 2 : 1), 0);
  const SparseMatrix left = on_left ? matrix : Transposed(matrix);
  if (left.shape[1] != dense.shape()[axis]) refuse("the inner sizes differ");
  return Contract(left, dense, axis);
}

}  // namespace

std::optional<Meaning> CallIfSparse(Context& context, const Function& function,
                                    const std::vector<std::string>& names,
                                    const std::vector<const Meaning*>& arguments) {
  const auto found = std::ranges::find_if(
      arguments, [](const Meaning* argument) { return argument != nullptr && argument->sparse; });
  if (found == arguments.end()) return std::nullopt;
  const int64_t position = found - arguments.begin();
  SparseMatrix matrix = *(*found)->sparse;

  const auto is_one_of = [&](absl::string_view list) {
    const std::vector<absl::string_view> known = absl::StrSplit(list, ' ');
    return std::ranges::count(known, &function, FindFunction) > 0;
  };
  // The dense definition, with `array` in place of the matrix.
  const auto with = [&](Value array) {
    const Meaning replacement = {.array = array};
    std::vector<const Meaning*> replaced = arguments;
    replaced[position] = &replacement;
    return function.define(Call(context, names, std::move(replaced)));
  };

  if (is_one_of("len cols size shape")) {
    return Meaning{.array = with(Full(context.graph(), 0, {DType::kBool, matrix.shape}))};
  }
  if (is_one_of("transpose") && arguments[1] == nullptr) return ToMeaning(Transposed(matrix));
  if (is_one_of("matmul dot")) {
    return OnEachPart(context, *arguments[1 - position], [&](Value dense) {
      if (is_one_of("dot") && position == 0 && dense.rank() > 2)
        Refuse("b must have at most 2 axes; @ multiplies batches of matrices");
      return Multiply(matrix, dense, /*on_left=*/position == 0);
    });
  }
  // -X @ b and s * X @ b scale the matrix first.
  const bool scales = is_one_of("multiply") || (is_one_of("divide") && position == 0);
  if (is_one_of("negative") || (scales && IsRealScalar(context, *arguments[1 - position]))) {
    matrix.values = with(matrix.values);
    return ToMeaning(matrix);
  }
  return std::nullopt;  // The dense definition refuses the argument.
}

}  // namespace gradport
