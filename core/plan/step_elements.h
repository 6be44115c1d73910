// Lowers the arrays inside a recurrence's step to scalar expressions, so that they live in
// registers.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "core/plan/plan.h"

namespace gradport {

// Element `at` of an array whose elements are separate expressions. `element` gives them, and
// accepts only literal positions. Where `at` is not literal, the result selects among them with
// `where`.
Expr Pick(ExprPool& exprs, const Shape& shape, const Indices& at,
          absl::FunctionRef<Expr(const Indices&)> element);

class StepElements {
 public:
  // Gives an element of a stand-in, or of the result of a loop inside the step.
  using Source = std::function<Expr(Value, const Indices&)>;

  // Each call of Element subtracts one from `budget`, and throws GraphError when that runs out.
  StepElements(ExprPool& exprs, absl::Span<const Value> roots, int64_t& budget, Source source)
      : exprs_(exprs), bands_(InferBands(roots)), budget_(budget), source_(std::move(source)) {}

  Expr Element(Value node, Indices at);

 private:
  // Element as a function object, for the functions of indexing.h.
  auto Lowerer() {
    return [this](Value node, const Indices& at) { return Element(node, at); };
  }
  Expr Compute(Value node, const Indices& at);
  Expr Mapped(Value node, const Indices& at);
  Expr Apply(const ScalarOp* op, DType dtype, const Indices& x);
  Expr Reduced(Value node, const Indices& at);
  Expr Scattered(Value node, const Indices& at);
  Expr Joined(Value node, Indices at);
  Expr Scanned(Value node, const Indices& at);

  ExprPool& exprs_;
  const absl::flat_hash_map<Value, Band> bands_;
  int64_t& budget_;
  const Source source_;
  int depth_ = 0;
  absl::flat_hash_map<std::pair<Value, Indices>, Expr> lowered_;
  absl::flat_hash_map<Value, Value> written_out_;
};

}  // namespace gradport
