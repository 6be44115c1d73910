// Decides which axes of a row become loops that several stages share.
//
// A row's arrays are held whole while they are short. A mixed logit has 4,800 utilities for each
// person, so it runs its draws and tasks as shared loops, and holds three utilities at a time.
#pragma once

#include "core/plan/traits.h"

namespace gradport {

// Fills in Analysis::shared_loops, and changes the traits that depend on them.
void ChooseSharedLoops(const DeviceFacts& device, Analysis& analysis);

}  // namespace gradport
