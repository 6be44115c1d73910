// Codes from 0 for IDs: the definitions of factor, groups and interaction.
#pragma once

#include "core/library/call.h"

namespace gradport {

// Its fitted fact is a vector with the ID of each code.
Value Factor(const Call& call);
// Its fitted fact is an int64 matrix, with the two IDs of each code in a row.
Value Interaction(const Call& call);

struct IdCodes {
  const HostArray& ids;    // Those that occur, sorted.
  const HostArray& codes;  // int32: each row's position among them.
};
// For these rows alone, whatever was fitted. The arrays live as long as the context.
IdCodes CodesOf(Context& context, Value ids);

}  // namespace gradport
