#include "core/plan/step_elements.h"

#include <algorithm>

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/loops/machine_ops.h"
#include "core/plan/indexing.h"
#include "core/plan/small_matrices.h"

// NOLINTBEGIN(misc-no-recursion): Element limits the depth.
namespace gradport {
namespace {

// The literal that an expression of sizes and literals comes to; otherwise null.
Expr AsLiteral(ExprPool& exprs, Expr expr) {
  if (expr->kind == ExprKind::kConstant)
    return exprs.Number({expr->constant.real, expr->constant.integer}, expr->dtype);
  if (expr->axes != 0 || expr->operands.empty() || expr->kind == ExprKind::kLoad) return nullptr;
  Indices operands;
  for (Expr operand : expr->operands) {
    if (operands.emplace_back(AsLiteral(exprs, operand)) == nullptr) return nullptr;
  }
  const Expr folded = exprs.Rebuild(expr, operands);
  return IsLiteral(folded) ? folded : nullptr;
}

Expr Folded(ExprPool& exprs, Expr expr) {
  const Expr literal = AsLiteral(exprs, expr);
  return literal != nullptr ? literal : expr;
}

bool Is(Expr expr, double number) { return IsLiteral(expr) && expr->constant.real == number; }

}  // namespace

Expr Pick(ExprPool& exprs, const Shape& shape, const Indices& at,
          absl::FunctionRef<Expr(const Indices&)> element) {
  const auto axis = std::ranges::find_if_not(at, IsLiteral) - at.begin();
  if (axis == std::ssize(at)) return element(at);
  Indices own = at;
  Expr picked = nullptr;
  for (int64_t k = 0; k < shape[axis]; ++k) {
    own[axis] = exprs.Integer(k);
    const Expr one = Pick(exprs, shape, own, element);
    const Expr test = exprs.Map("equal", DType::kBool, {at[axis], own[axis]});
    picked = k == 0 ? one : exprs.Map("where", one->dtype, {test, one, picked});
  }
  return picked;
}

Expr StepElements::Element(Value node, Indices at) {
  for (Expr& index : at) index = Folded(exprs_, index);
  if (--budget_ < 0) {
    Refuse("a loop's step is too large, since each of its arrays is written out element by ",
           "element; use smaller states, or compute what does not need them before the loop");
  }
  if (const auto known = lowered_.find({node, at}); known != lowered_.end()) return known->second;
  if (++depth_ > kMaxDepth) Refuse("a loop's step is more than ", kMaxDepth, " operations deep");
  const Expr element = Compute(node, at);
  --depth_;
  return lowered_[{node, at}] = element;
}

Expr StepElements::Compute(Value node, const Indices& at) {
  switch (node->kind) {
    case Kind::kConstant:
    case Kind::kIota:
    case Kind::kView:
    case Kind::kReshape:
    case Kind::kCheck:
      return FreeElement(exprs_, node, at, Lowerer());
    case Kind::kEmbed: {
      auto [indices, inside] = EmbeddedIndices(exprs_, node, at);
      if (inside != nullptr) inside = Folded(exprs_, inside);
      if (inside != nullptr && Is(inside, 0)) return exprs_.Number({}, node.dtype());
      return exprs_.OrZero(inside, Element(node->operands[0], indices));
    }
    case Kind::kMap:
      return Mapped(node, at);
    case Kind::kReduce:
      return Reduced(node, at);
    case Kind::kGather:
      return Element(node->operands[0], IndexedPosition(exprs_, node, at, Lowerer()));
    case Kind::kScatterAdd:
      return Scattered(node, at);
    case Kind::kJoin:
      return Pick(exprs_, node.shape(), at, [&](const Indices& own) { return Joined(node, own); });
    case Kind::kScan:
      return Pick(exprs_, node.shape(), at, [&](const Indices& own) { return Scanned(node, own); });
    case Kind::kCholesky:
    case Kind::kTriangularSolve:
      if (!written_out_.contains(node)) written_out_.emplace(node, WrittenOut(node));
      return Element(written_out_.at(node), at);
    case Kind::kInput:
    case Kind::kLiteral:
    case Kind::kLoop:
      break;
  }
  return source_(node, at);
}

Expr StepElements::Mapped(Value node, const Indices& at) {
  // A structural zero annihilates inf and NaN.
  const auto band = bands_.find(node);
  const Expr inside =
      band == bands_.end() ? nullptr : Folded(exprs_, IsInBand(exprs_, band->second, at));
  if (inside != nullptr && Is(inside, 0)) return exprs_.Number({}, node.dtype());
  Indices operands;
  for (Value operand : node->operands) {
    operands.push_back(Element(operand, at));
    // Lowering the side that is not chosen would add states that nothing uses.
    if (IsMap(node, "where") && IsLiteral(operands[0]))
      return Element(node->operands[Is(operands[0], 0) ? 2 : 1], at);
  }
  return exprs_.OrZero(inside, Apply(node->as<const ScalarOp*>(), node.dtype(), operands));
}

// Simplifies as it builds. Many elements of a written-out array are literal zeros and ones, and the
// driver's compiler may not remove arithmetic on those.
Expr StepElements::Apply(const ScalarOp* op, DType dtype, const Indices& x) {
  if (op->name == "cast" && IsLiteral(x[0]) && !IsFloat(x[0]->dtype) && dtype == DType::kFloat64)
    return exprs_.Number({x[0]->constant.real}, dtype);
  if (op->name == "where" && x[1] == x[2]) return x[1];
  if ((op->name == "subtract" && Is(x[1], 0)) || (op->name == "negative" && Is(x[0], 0)))
    return x[0];
  for (int k = 0; k < 2 && x.size() == 2; ++k) {
    const bool chain = op->name == "chain", adds = op->name == "add";
    if (chain && Is(x[k], 0)) return x[k];
    if (adds ? Is(x[k], 0) : (chain || op->name == "multiply") && Is(x[k], 1)) return x[1 - k];
  }
  for (int k = 1; k >= 0 && op->name == "add"; --k) {
    if (IsMap(x[k], "chain"))
      return exprs_.Map(&kChainAdd, dtype, {x[k]->operands[0], x[k]->operands[1], x[1 - k]});
  }
  return exprs_.Map(op, dtype, x);
}

Expr StepElements::Reduced(Value node, const Indices& at) {
  const Value operand = node->operands[0];
  const auto& [op, axes] = node->as<Reduction>();
  const Shape sizes = SizesAt(operand.shape(), axes);
  Expr total = nullptr;
  for (int64_t k = 0; k < Elements(sizes); ++k) {
    const Expr term =
        Element(operand, Interleave(at, exprs_.Unflatten(exprs_.Integer(k), sizes), axes));
    if (k == 0) {
      total = term;
    } else if (op == ReduceOp::kSum && IsFloat(term->dtype) && IsMap(term, "multiply")) {
      total = exprs_.Map(&kFma, term->dtype, {term->operands[0], term->operands[1], total});
    } else {
      total = Apply(&CombiningOp(op), node.dtype(), {total, term});
    }
  }
  return total;
}

Expr StepElements::Scattered(Value node, const Indices& at) {
  const Shape& listed = node->operands[1].shape();
  Expr total = exprs_.Number({}, node.dtype());
  for (int64_t k = 0; k < Elements(listed); ++k) {
    Indices from = exprs_.Unflatten(exprs_.Integer(k), listed);
    const Indices to = IndexedPosition(exprs_, node, from, Lowerer());
    Expr lands = nullptr;
    for (size_t axis = 0; axis < to.size(); ++axis)
      lands = exprs_.And(lands, exprs_.Map("equal", DType::kBool, {to[axis], at[axis]}));
    from.insert(from.end(), at.begin() + to.size(), at.end());
    const Expr term = exprs_.OrZero(Folded(exprs_, lands), Element(node->operands[0], from));
    total = Apply(&CombiningOp(ReduceOp::kSum), node.dtype(), {total, term});
  }
  return total;
}

Expr StepElements::Joined(Value node, Indices at) {
  const auto& [axis, starts] = node->as<JoinInfo>();
  const int64_t position = at[axis]->constant.integer;
  const auto piece = std::ranges::upper_bound(starts, position) - starts.begin() - 1;
  at[axis] = exprs_.Integer(position - starts[piece]);
  return Element(node->operands[piece], at);
}

Expr StepElements::Scanned(Value node, const Indices& at) {
  const Expr term = Element(node->operands.back(), at);
  if (Is(at[0], 0)) return term;
  Indices before = at;
  before[0] = exprs_.Integer(at[0]->constant.integer - 1);
  const Expr earlier = Element(node, before);
  const auto map = [&](absl::string_view op, const Indices& x) {
    return Apply(FindScalarOp(op), node.dtype(), x);
  };
  if (const ScanOp op = node->as<ScanOp>(); op != ScanOp::kLogSum) {
    const Expr factor = Element(node->operands[0], at);
    return map("add", {map(op == ScanOp::kChain ? "chain" : "multiply", {factor, earlier}), term});
  }
  // Equal infinities have no difference.
  const Expr gap = exprs_.OrZero(exprs_.Map("not_equal", DType::kBool, {earlier, term}),
                                 map("subtract", {earlier, term}));
  return map("add", {map("maximum", {earlier, term}), map("log1p", {map("decay", {gap})})});
}

}  // namespace gradport
// NOLINTEND(misc-no-recursion)
