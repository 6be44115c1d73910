#include "core/graph/operations.h"

#include <algorithm>

#include "core/graph/builder.h"
#include "core/graph/loop.h"
#include "core/graph/traverse.h"

// NOLINTBEGIN(misc-no-recursion): as deep as loops nest.
namespace gradport {
namespace {

double OperationsOfLoop(Value result, int64_t unknown_steps) {
  const LoopBody& body = BodyOf(result);
  const Value lengths = result->operands[LoopBody::kLengths];
  const int64_t series = lengths.shape().back();
  const bool known = series > 1 || (!body.stops && UniformConstant(lengths));
  const int64_t slots = known ? body.slots : std::min(body.slots, unknown_steps);
  const int64_t repeats = lengths.elements() / series;
  return static_cast<double>(slots) * static_cast<double>(repeats) *
         (1 + OperationsIn(body.Roots(), unknown_steps));
}

double Operations(Value node, int64_t unknown_steps) {
  const auto elements = [](Value value) { return static_cast<double>(value.elements()); };
  const auto order = [](Value matrices) { return static_cast<double>(matrices.shape().back()); };
  switch (node->kind) {
    case Kind::kMap:
    case Kind::kJoin:
    case Kind::kGather:
    case Kind::kScan:
      return elements(node);
    case Kind::kReduce:
    case Kind::kScatterAdd:
      return elements(node->operands[0]);
    case Kind::kCholesky:
      return elements(node) * order(node) / 3;
    case Kind::kTriangularSolve:
      return elements(node) * order(node->operands[0]);
    case Kind::kLoop:
      return OperationsOfLoop(node, unknown_steps);
    default:
      return 0;
  }
}

}  // namespace

double OperationsIn(absl::Span<const Value> roots, int64_t unknown_steps) {
  absl::flat_hash_set<Value, SameLoop, SameLoop> loops;
  double operations = 0;
  for (Value node : TopologicalOrder(roots)) {
    if (node->kind != Kind::kLoop || loops.insert(node).second)
      operations += Operations(node, unknown_steps);
  }
  return operations;
}

}  // namespace gradport
// NOLINTEND(misc-no-recursion)
