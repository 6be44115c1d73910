#include "core/plan/indexing.h"

#include <cstdlib>

namespace gradport {
namespace {

Indices ViewIndices(ExprPool& exprs, const Window& window, const Indices& at) {
  Indices indices;
  for (const WindowAxis& entry : window) {
    Expr index = exprs.Size(entry.start);
    if (entry.axis != WindowAxis::kNoAxis) {
      index = exprs.Add(exprs.Multiply(at[entry.axis], exprs.Size(entry.step)), index);
    }
    indices.push_back(index);
  }
  return indices;
}

// Works on the shortest runs of axes with equal products, so that an untouched axis keeps its
// index.
Indices ReshapeIndices(ExprPool& exprs, const Shape& from, const Shape& to, const Indices& at) {
  Indices indices;
  for (size_t f = 0, t = 0; f < from.size();) {
    const size_t from_start = f, to_start = t;
    for (int64_t from_size = from[f++], to_size = 1; from_size != to_size;) {
      if (to_size < from_size) {
        to_size *= to[t++];
      } else {
        from_size *= from[f++];
      }
    }
    const Expr position = exprs.Flatten(absl::MakeConstSpan(at).subspan(to_start, t - to_start),
                                        absl::MakeConstSpan(to).subspan(to_start, t - to_start));
    const Indices run =
        exprs.Unflatten(position, absl::MakeConstSpan(from).subspan(from_start, f - from_start));
    indices.insert(indices.end(), run.begin(), run.end());
  }
  return indices;
}

}  // namespace

Indices OperandIndices(ExprPool& exprs, Value node, const Indices& at) {
  if (node->kind == Kind::kView) return ViewIndices(exprs, node->as<Window>(), at);
  return ReshapeIndices(exprs, node->operands[0].shape(), node.shape(), at);
}

Indices Interleave(const Indices& kept, const Indices& summed, const Axes& reduced) {
  Indices at = kept;
  for (size_t k = 0; k < reduced.size(); ++k) at.insert(at.begin() + reduced[k], summed[k]);
  return at;
}

EmbeddedPosition EmbeddedIndices(ExprPool& exprs, Value embed, const Indices& at) {
  const Shape& shape = embed->operands[0].shape();
  const auto& window = embed->as<Window>();
  EmbeddedPosition position{.indices = Indices(shape.size(), exprs.Integer(0))};
  std::vector<bool> known(shape.size());
  for (int k = 0; k < window.size(); ++k) {
    const auto [axis, start, step] = window[k];
    if (axis == WindowAxis::kNoAxis || known[axis]) continue;
    known[axis] = true;
    if (start == 0 && step == 1 && shape[axis] == embed.shape()[k]) {
      position.indices[axis] = at[k];
      continue;
    }
    const int64_t sign = step < 0 ? -1 : 1;
    const Expr distance =
        exprs.Add(exprs.Multiply(at[k], exprs.Integer(sign)), exprs.Size(-sign * start));
    position.indices[axis] = exprs.Divide(
        exprs.Clamp(distance, (shape[axis] - 1) * std::abs(step) + 1), exprs.Size(std::abs(step)));
  }
  // The element is there if the nearest candidate lands on it.
  const Indices landing = ViewIndices(exprs, window, position.indices);
  for (int k = 0; k < window.size(); ++k) {
    if (landing[k] == at[k]) continue;
    position.inside =
        exprs.And(position.inside, exprs.Map("equal", DType::kBool, {landing[k], at[k]}));
  }
  return position;
}

Expr FreeElement(ExprPool& exprs, Value node, const Indices& at, ElementOf element) {
  if (node->kind == Kind::kConstant) return exprs.Number(node->as<Constant>(), node.dtype());
  if (node->kind == Kind::kIota) return at[0];
  if (node->kind == Kind::kCheck) return element(node->operands[0], at);
  return element(node->operands[0], OperandIndices(exprs, node, at));
}

Indices IndexedPosition(ExprPool& exprs, Value node, const Indices& at, ElementOf element) {
  const Shape& indexed = (node->kind == Kind::kGather ? node->operands[0] : node).shape();
  const auto* rest = at.begin() + node->operands[1].rank();
  Indices position;
  for (Value index : absl::MakeConstSpan(node->operands).subspan(1))
    position.push_back(exprs.Clamp(element(index, {at.begin(), rest}), indexed[position.size()]));
  position.insert(position.end(), rest, at.end());
  return position;
}

Expr IsInBand(ExprPool& exprs, const Band& band, const Indices& at) {
  Expr inside = nullptr;
  for (const auto& [axis, limit, offset] : band)
    inside = exprs.And(inside, exprs.Less(at[axis], exprs.Add(at[limit], exprs.Size(offset + 1))));
  return inside;
}

}  // namespace gradport
