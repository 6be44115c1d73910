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
    // A solve of the chain rule skips the zeros above the diagonal, and so does the product below.
    const Value identity = LowerTriangle(UpperTriangle(Full(graph, 1, {DType::kFloat64, square})));
    const Value inverted = TriangularSolve(root, identity, {.chain = true});

    const Value stored = input("inverted", size * size);
    const Value half = Reshape(stored, square), lower = LowerTriangle(half);
    const Value sides = input("sides", size * side_parts);
    const Value side = Sum(Reshape(sides, {size, side_parts}), {1});
    const Value solution = Sum(half * BroadcastInto(Sum(half * side, {1}), square, {0}), {0});

    const Value below = LowerTriangle(
        Sum(BroadcastInto(lower, cube, {1, 0}) * BroadcastInto(lower, cube, {1, 2}), {1}));
    const Value above = Less(Iota(graph, square, 0), Iota(graph, square, 1));
    return DenseRest{compile({parts}, {LowerTriangle(inverted), diagonal * diagonal}),
                     compile({stored, sides}, {solution}),
                     compile({stored}, {Where(above, TransposeMatrices(below), below)})};
  });
}

}  // namespace gradport::cholesky
