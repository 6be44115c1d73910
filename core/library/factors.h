// Codes from 0 for IDs: the definitions of factor, groups and interaction.
#pragma once

#include "core/library/call.h"

namespace gradport {

// Its fitted fact is a vector with the ID of each code.
Value Factor(const Call& call);
// Its fitted fact is an int64 matrix, with the two IDs of each code in a row.
Value Interaction(const Call& call);

}  // namespace gradport
