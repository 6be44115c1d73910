// Codes from 0 for IDs: the definitions of factor, groups and interaction.
#pragma once

#include "core/library/call.h"

namespace gradport {

// It keeps a vector with the ID of each code, through Context::AsFitted.
Value Factor(const Call& call);
// It keeps an int64 matrix through Context::AsFitted, with the two IDs of each code in a row.
Value Interaction(const Call& call);

struct IdCodes {
  const HostArray& ids;    // Those that occur, sorted.
  const HostArray& codes;  // int32: each row's position among them.
};
// Numbers the IDs of the current rows, ignoring any fit. The arrays live as long as the context.
IdCodes CodesOf(Context& context, Value ids);

}  // namespace gradport
