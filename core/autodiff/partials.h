// The partial derivatives that both forward and reverse mode use. A null Value is a derivative of
// zero.
#pragma once

#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Whether a change of the operand at position `by` can change `node` smoothly.
bool CarriesDerivative(Value node, int by);

// `derivative` times the partial of a kMap by one operand, in the node's type.
Value ChainThroughMap(Value map, int by, Value derivative);

// The partial of a product, maximum or minimum by each element of its operand.
Value ReductionPartial(Value reduce);

// `reduced`, which has the shape of a kReduce, repeated along the axes that the node reduces.
Value Unreduce(Value reduce, Value reduced);

// The axes of a kView along which it repeats its operand.
Axes RepeatedAxes(Value view);
bool IsBroadcast(Value value);

// True for a multiplication with a broadcast operand. A matrix product is a sum over such a node.
bool IsBroadcastProduct(Value value);

Value AddDerivatives(Value a, Value b);
Value NullIfZero(Value derivative);

// Refuses `derivatives` unless each has the type of its `value`. `noun` names one in the message.
void RequireMatchingTypes(absl::Span<const Value> values, absl::Span<const Value> derivatives,
                          absl::string_view noun);

}  // namespace gradport
