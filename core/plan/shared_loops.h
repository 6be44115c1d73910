// Decides which axes inside a row become *shared loops*, in which several stages run together.
//
// A kernel holds a row's arrays whole if they are short. But a mixed logit may have 4,800 utilities
// for each person. Its draws and tasks then become shared loops, and it holds only the three
// utilities of one task at a time.
#pragma once

#include "core/plan/traits.h"

namespace gradport {

// Fills in Analysis::shared_loops, and changes the traits that depend on them.
void ChooseSharedLoops(const DeviceFacts& device, Analysis& analysis);

}  // namespace gradport
