// Index arithmetic for the nodes that only move elements. It finds where an element comes from.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// The position in its operand from which a view or a reshape takes its element `at`.
Indices OperandIndices(ExprPool& exprs, Value node, const Indices& at);

// A position in a reduction's operand, from its kept and its reduced coordinates.
Indices Interleave(const Indices& kept, const Indices& summed, const Axes& reduced);

// Where an element of a kEmbed node comes from.
struct EmbeddedPosition {
  Indices indices;        // Always inside the operand.
  Expr inside = nullptr;  // False where the element is a zero. Null if it never is.
};

EmbeddedPosition EmbeddedIndices(ExprPool& exprs, Value embed, const Indices& at);

// Lowers one element of an operand.
using ElementOf = absl::FunctionRef<Expr(Value node, const Indices& at)>;

// Element `at` of a node that takes no arithmetic: a constant, an iota, a view, a reshape or a
// check. A check's condition is not evaluated here.
Expr FreeElement(ExprPool& exprs, Value node, const Indices& at, ElementOf element);

// Where a gather reads, or a scatter writes, for position `at` of the values that it moves.
Indices IndexedPosition(ExprPool& exprs, Value node, const Indices& at, ElementOf element);

// Whether position `at` is inside `band`. Null when the band has no bounds.
Expr IsInBand(ExprPool& exprs, const Band& band, const Indices& at);

}  // namespace gradport
