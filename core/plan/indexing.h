// Follows a position through the nodes that only move elements.
#pragma once

#include "core/graph/graph.h"
#include "core/plan/plan.h"

namespace gradport {

// Where a view or reshape finds its element `at` in its operand.
Indices OperandIndices(ExprPool& exprs, Value node, const Indices& at);

// A position in a reduction's operand, from its kept and its reduced coordinates.
Indices Interleave(const Indices& kept, const Indices& summed, const Axes& reduced);

struct EmbeddedPosition {
  Indices indices;        // Always inside the operand.
  Expr inside = nullptr;  // Whether the element comes from there; null when it always does.
};

EmbeddedPosition EmbeddedIndices(ExprPool& exprs, Value embed, const Indices& at);

}  // namespace gradport
