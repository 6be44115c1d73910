// Names for the elements of results.
#pragma once

#include <cstdint>
#include <string>

#include "gradport/messages.h"

namespace gradport::client {

// Finds a parameter, an integrated parameter or an output. Returns null if `model` does not
// describe it.
const ModelInfo::Parameter* FindArray(const ModelInfo& model, const std::string& name);

// Names the element at a row-major position: "a[north]", "W[north, 2]", or "alpha" for a scalar.
std::string LabelledName(const ModelInfo& model, const std::string& name, const Shape& shape,
                         int64_t position);

}  // namespace gradport::client
