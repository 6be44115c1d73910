#include "core/library/roots.h"

#include <optional>

#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/library/arrays.h"
#include "core/library/special.h"

namespace gradport {
namespace {

// A value that is a multiple of `root`, and the same with its square, or 1, in the root's place.
struct Multiple {
  Value root;
  Value of_square;
  Value of_one;
};

Value SquareOfRoot(Value x) {
  if (IsMap(x, "sqrt")) return x->operands[0];
  if (IsMap(x, "abs")) return Square(x->operands[0]);
  if (IsMap(x, "hypot")) return Square(x->operands[0]) + Square(x->operands[1]);
  return x.graph().HintsOf(x).square;
}

std::optional<Multiple> AsMultipleOfRoot(Value x, int depth = 5) {
  if (x->fixed || !IsFloat(x.dtype()) || depth == 0) return std::nullopt;
  if (const Value square = SquareOfRoot(x)) return Multiple{x, square, FullLike(x, 1)};
  const bool linear = Rearranges(x) || IsMap(x, "negative") || IsMap(x, "divide");
  for (int k = 0; k < (IsMap(x, "multiply") ? 2 : int{linear}); ++k) {
    const std::optional<Multiple> part = AsMultipleOfRoot(x->operands[k], depth - 1);
    if (!part) continue;
    return Multiple{Rearranges(x) ? WithOperand(x, k, part->root) : part->root,
                    WithOperand(x, k, part->of_square), WithOperand(x, k, part->of_one)};
  }
  return std::nullopt;
}

}  // namespace

Value WithSquare(Value root, Value square) {
  root.graph().MutableHintsOf(root).square = square;
  return root;
}

Value Times(Value a, Value b) {
  const Value plain = a * b;
  const std::optional<Multiple> first = AsMultipleOfRoot(a);
  const std::optional<Multiple> second = first ? AsMultipleOfRoot(b) : std::nullopt;
  if (!first || !second ||
      BroadcastTo(first->root, plain.shape()) != BroadcastTo(second->root, plain.shape()))
    return plain;
  return WithSlopes(plain, {{first->of_square * second->of_one, FullLike(plain, 1)}});
}

}  // namespace gradport
