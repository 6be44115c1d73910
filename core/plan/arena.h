// Places a plan's buffers in the arena, which is the one allocation that a call uses.
#pragma once

#include <cstdint>

#include "core/plan/plan.h"

namespace gradport {

// Offsets in bytes. The arguments come first and the results next, so that each set needs only one
// transfer.
struct ArenaLayout {
  int64_t arguments_end = 0;
  int64_t results_end = 0;
  int64_t bytes = 0;
};

// Sets the offset of each buffer that is not resident. A temporary buffer's memory is used again
// after the last kernel that needs it.
ArenaLayout LayOutArena(Plan& plan);

}  // namespace gradport
