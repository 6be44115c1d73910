// Places a plan's buffers in one allocation.
#pragma once

#include <cstdint>

#include "core/plan/plan.h"

namespace gradport {

// Arguments come first and results next, so that each go in one transfer.
struct ArenaLayout {
  int64_t arguments_end = 0;
  int64_t results_end = 0;
  int64_t bytes = 0;
};

// Sets the offset of each buffer that is not resident. Temporaries share room once they are dead.
ArenaLayout LayOutArena(Plan& plan);

}  // namespace gradport
