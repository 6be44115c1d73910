// Names for the elements of results.
#pragma once

#include <cstdint>
#include <string>

#include "gradport/messages.h"

namespace gradport::client {

// A parameter, one that is integrated out, or an output. Null if the model does not show it.
const ModelInfo::Parameter* FindArray(const ModelInfo& model, const std::string& name);

// Of the element at a row-major position: "a[north]", "W[north, 2]", or "alpha" for a scalar.
std::string LabelledName(const ModelInfo& model, const std::string& name, const Shape& shape,
                         int64_t position);

}  // namespace gradport::client
