// Finds the Hessian of a target in its *effects*, the parameters to integrate out, from the graph.
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/cholesky/solver.h"
#include "core/graph/graph.h"
#include "core/laplace/places.h"

namespace gradport::laplace {

// The effects are Inputs, named as their parameters. Functions here throw GraphError.
struct Structure {
  // The target and the test of its domain, rewritten so that they share their work with the Hessian
  // blocks.
  Value target, outside;
  // The Hessian blocks. Their elements, end to end, are the values of the pattern's terms, and make
  // up minus the Hessian.
  std::vector<Value> blocks;
  cholesky::Pattern pattern;
  // For each effect, the part of the target that depends on each of its elements, which quadrature
  // needs. It is empty if some row reads more than one element of the effects.
  std::vector<Value> shares;
};

// Refuses a Hessian of more than `most_terms`, and an effect in which the target has no curvature.
// `outside` is a test of the domain, or null.
Structure StructureOf(Value target, Value outside, absl::Span<const Value> effects, Tables& tables,
                      int64_t most_terms);

// Refuses a kink that the effects are sure to meet. Returns a warning for each that they may meet.
std::vector<std::string> CheckSmooth(Value target, absl::Span<const Value> effects);

}  // namespace gradport::laplace
