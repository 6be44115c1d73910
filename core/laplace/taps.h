// Rewrites a term of the target so that each of its elements, its *rows*, reads the effects itself.
//
// The term sd * (z @ L.T)[g, 0] becomes sd * sum(z[g, :] * L[0, :]): indexing moves down through
// every operation until it reaches a parameter. What a row reads there is a *tap*. Rows then share
// nothing that depends on the effects, so one pass gives each row's own second derivatives.
#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/graph/graph.h"
#include "core/laplace/places.h"

namespace gradport::laplace {

struct Tap {
  // An Input that stands for what is read. Its leading axes are the rows, and the others are those
  // of what one row reads.
  Value input;
  Value effect;  // The parameter that it reads.
  Place place;   // Which element of `effect` each element of `input` is.
};

struct TappedTerm {
  Shape rows;   // The term's shape, without axes of length 1.
  Value value;  // The term, in that shape. Every node that depends on a tap starts with those axes.
  Value weight;  // What the target gains for each unit of `value`. It does not vary.
  std::vector<Tap> taps;
  // Nodes of the term that have the shape of its rows, and what they have become.
  std::vector<Value> before, after;

  // The elements of `array` in one row.
  int64_t WidthOf(Value array) const { return array.elements() / Elements(rows); }
};

// Rewrites `term`. If each row would read as many elements as its effects have, or if indexing
// cannot move through some operation, the whole term becomes a single row that reads those effects
// whole.
TappedTerm WithTaps(Value term, Value weight, absl::Span<const Value> effects, Tables& tables);

}  // namespace gradport::laplace
