// Complex arrays, as two real ones. The graph never has a complex type, and differentiating the
// parts gives the gradient dL/dRe + i dL/dIm. All throw GraphError.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/library/call.h"
#include "core/library/function.h"

namespace gradport {

// A graph takes and gives a complex array as a real one with a last axis of 2: the same bytes.
ArrayType PairsType(ArrayType complex);
Meaning FromPairs(Value pairs);
Value ToPairs(Context& context, const Meaning& complex);

// Applies a linear function of real arrays to each part.
Meaning OnEachPart(Context& context, const Meaning& complex,
                   absl::FunctionRef<Value(Value)> linear);

// The result of a call that takes or makes a complex array; nothing for any other call. `names`
// and `arguments` are as for a Call.
std::optional<Meaning> CallIfComplex(Context& context, const Function& function,
                                     const std::vector<std::string>& names,
                                     const std::vector<const Meaning*>& arguments);

}  // namespace gradport
