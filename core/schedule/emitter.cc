#include "core/schedule/emitter.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/loops/machine_ops.h"
#include "core/plan/cost_model.h"

namespace gradport {

Expr AddressOf(Plan& plan, int buffer, const Indices& indices) {
  ExprPool& exprs = plan.exprs;
  const Shape& shape = plan.buffers[buffer].type.shape;
  const int64_t panel = plan.buffers[buffer].layout.panel;
  if (panel == 1) return exprs.Flatten(indices, shape);
  Indices in_panels = indices;
  in_panels[0] = exprs.Divide(indices[0], exprs.Integer(panel));
  return exprs.Add(exprs.Multiply(exprs.Flatten(in_panels, shape), exprs.Integer(panel)),
                   exprs.Modulo(indices[0], exprs.Integer(panel)));
}

int ContiguousLoop(const Buffer& buffer, const Indices& indices) {
  const Shape& shape = buffer.type.shape;
  if (shape.empty()) return -1;
  size_t fastest = buffer.layout.panel > 1 ? 0 : shape.size() - 1;
  while (fastest > 0 && shape[fastest] == 1) --fastest;
  // Of several loops in one index, a reshape's last is the one with step 1.
  return static_cast<int>(std::bit_width(indices[fastest]->axes & ~BitOf(kPartLoop))) - 1;
}

Bounds BoundsOf(Plan& plan, const Range& range, Expr first_row, int64_t rows) {
  ExprPool& exprs = plan.exprs;
  if (range.chunks_of >= 0)
    return {.end = exprs.Argument(plan.buffers[range.chunks_of].type.shape[0])};
  Bounds bounds{range.begin, range.end};
  if (bounds.end == nullptr) bounds.end = exprs.Size(range.extent, ExprPool::kLongestLiteralStride);
  if (range.highest)
    bounds.end = exprs.Min(bounds.end, exprs.Add(first_row, exprs.Size(rows + *range.highest)));
  if (range.lowest) {
    // Starting on a cache line keeps the loads aligned.
    const Expr line = exprs.Integer(static_cast<int64_t>(kPerLine));
    const Expr begin = exprs.Clamp(exprs.Add(first_row, exprs.Size(*range.lowest)), range.extent);
    bounds.begin = exprs.Multiply(exprs.Divide(begin, line), line);
  }
  return bounds;
}

Emitter::Emitter(Plan& plan, Hook hook)
    : plan_(plan), exprs_(plan.exprs), hook_(std::move(hook)), open_(1) {}

Expr Emitter::Emit(Expr expr) {
  if (expr == nullptr || expr->kind == ExprKind::kConstant) return expr;
  if (auto known = emitted_.find(expr); known != emitted_.end()) return known->second;
  Expr value = hook_(expr);
  if (value == nullptr && expr->kind == ExprKind::kLoad)
    value = ElementOf(expr->number, expr->operands);
  if (value == nullptr) {
    Indices operands;
    for (Expr operand : expr->operands) operands.push_back(Emit(operand));
    value = exprs_.Rebuild(expr, std::move(operands));
  }
  const bool named = value->kind == ExprKind::kConstant ||
                     (value->kind == ExprKind::kRead && value->operands.empty());
  if (!named) value = Declare(value);
  Bind(expr, value);
  return value;
}

void Emitter::Bind(Expr expr, Expr emitted) {
  if (emitted_.try_emplace(expr, emitted).second) open_.back().bound.push_back(expr);
}

Expr Emitter::Declare(Expr initial, int lanes) {
  const Let let{.variable = exprs_.NewVariable(),
                .dtype = initial->dtype,
                .initial = initial,
                .lanes = std::max(lanes, initial->lanes)};
  open_.back().block.emplace_back(let);
  return exprs_.Read(let.variable, let.dtype, {}, 0, let.lanes);
}

Let Emitter::DeclareArray(Let let) {
  let.variable = exprs_.NewVariable();
  open_.back().block.emplace_back(let);
  return let;
}

Expr Emitter::Element(const Let& array, Expr position) {
  return exprs_.Read(array.variable, array.dtype, {Emit(position)}, 0, array.lanes);
}

Expr Emitter::ElementOf(int buffer, const Indices& indices) {
  return exprs_.Load(buffer, plan_.buffers[buffer].type.dtype,
                     {Emit(AddressOf(plan_, buffer, indices))});
}

void Emitter::Set(Expr destination, Expr value, Expr guard, Assign::Mode mode) {
  guard = Emit(guard);
  open_.back().block.emplace_back(Assign{.destination = destination,
                                         .value = exprs_.Cast(value, destination->dtype),
                                         .mode = mode,
                                         .guard = guard});
}

Expr Emitter::Accumulated(ReduceOp op, Expr total, Expr term) {
  if (op == ReduceOp::kSum && total->lanes == 1 && IsMap(term, "where") &&
      IsLiteral(term->operands[2]) && term->operands[2]->constant.real == 0) {
    const Expr test = Emit(term->operands[0]);
    return exprs_.Map(term->op, term->dtype,
                      {test, Accumulated(op, total, term->operands[1]), total});
  }
  const bool chain = IsMap(term, "chain");
  if (op == ReduceOp::kSum && IsFloat(term->dtype) && (chain || IsMap(term, "multiply"))) {
    return exprs_.Map(chain ? &kChainAdd : &kFma, term->dtype,
                      {Emit(term->operands[0]), Emit(term->operands[1]), total});
  }
  return exprs_.Combine(op, total, Emit(term));
}

Expr Emitter::CombineLanes(ReduceOp op, Expr vector) {
  for (vector = Declare(vector); vector->lanes > 1;) {
    vector = Emit(exprs_.Combine(op, exprs_.Map(&kLowHalf, vector->dtype, {vector}),
                                 exprs_.Map(&kHighHalf, vector->dtype, {vector})));
  }
  return vector;
}

Expr Emitter::OpenLoop(Bounds bounds, Expr step, bool keep_rolled) {
  const Range range{.variable = exprs_.Read(exprs_.NewVariable(), DType::kInt64),
                    .begin = Emit(bounds.begin),
                    .end = Emit(bounds.end),
                    .step = Emit(step)};
  open_.push_back({Loop{.range = range, .keep_rolled = keep_rolled}});
  return range.variable;
}

void Emitter::OpenBranch(Expr test) { open_.push_back({Branch{Emit(test)}}); }

void Emitter::Close() {
  Statement closed = std::move(open_.back().header);
  auto* loop = std::get_if<Loop>(&closed);
  (loop != nullptr ? loop->body : std::get<Branch>(closed).body) = Take();
  open_.pop_back();
  open_.back().block.push_back(std::move(closed));
}

void Emitter::CloseTo(size_t depth) {
  while (open_.size() > depth) Close();
}

Block Emitter::Take() {
  for (Expr expr : std::exchange(open_.back().bound, {})) emitted_.erase(expr);
  return std::exchange(open_.back().block, {});
}

}  // namespace gradport
