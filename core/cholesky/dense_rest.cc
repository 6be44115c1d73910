#include "core/cholesky/dense_rest.h"

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"

namespace gradport::cholesky {

absl::StatusOr<DenseRest> DenseRest::Compile(Device& device, int64_t size, int64_t matrix_parts,
                                             int64_t side_parts, const PlanOptions& options) {
  Graph graph;
  const auto input = [&](const char* name, int64_t length) {
    return Input(graph, name, {DType::kFloat64, {length}}, /*fixed=*/false);
  };
  const auto compile = [&](std::initializer_list<Value> arguments,
                           std::initializer_list<Value> results) {
    Signature signature;
    for (const Value argument : arguments) signature.arguments.push_back({argument, true});
    for (const Value result : results)
      signature.results.push_back({Reshape(result, {result.elements()}), true});
    return ValueOrThrow(Executable::Compile(device, signature, {}, options));
  };
  return Catching([&] {
    const Shape square = {size, size}, cube = {size, size, size};
    const Value parts = input("parts", matrix_parts * size * size);
    const Value root = Cholesky(Sum(Reshape(parts, {matrix_parts, size, size}), {0}));
    const Value diagonal = View(root, {size}, {{.axis = 0}, {.axis = 0}});

    const Value stored = input("factor", size * size);
    const Value lower = Reshape(stored, square);
    const Value sides = input("sides", size * side_parts);
    const Value side = Reshape(Sum(Reshape(sides, {size, side_parts}), {1}), {size, 1});
    const Value solution =
        TriangularSolve(lower, TriangularSolve(lower, side), {.transposed = true});

    // A solve of the chain rule skips the zeros above the diagonal, and so does the product.
    const Value identity = LowerTriangle(UpperTriangle(Full(graph, 1, {DType::kFloat64, square})));
    const Value half = LowerTriangle(TriangularSolve(lower, identity, {.chain = true}));
    const Value below = LowerTriangle(
        Sum(BroadcastInto(half, cube, {1, 0}) * BroadcastInto(half, cube, {1, 2}), {1}));
    const Value inverse = Where(Less(Iota(graph, square, 0), Iota(graph, square, 1)),
                                TransposeMatrices(below), below);
    return DenseRest{compile({parts}, {root, diagonal * diagonal}),
                     compile({stored, sides}, {solution}), compile({stored}, {inverse})};
  });
}

}  // namespace gradport::cholesky
