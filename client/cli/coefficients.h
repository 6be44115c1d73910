// A fit's estimates as a table for people.
#pragma once

#include <string>

#include "client/cli/call.h"

namespace gradport::client {

// "W[1, 2]" for the element at a row-major position, or "W" if it is a scalar.
std::string ElementName(const std::string& name, const Shape& shape, int64_t position);

// Elements are labelled with the column names and labels of `call`'s inputs.
std::string TabulateEstimates(const FitResult& fit, const ModelInfo& model, const Call& call);

}  // namespace gradport::client
