// Loops as text, for people and for tests.
#pragma once

#include <string>

#include "absl/types/span.h"
#include "core/loops/loops.h"

namespace gradport {

// `buffers` has each buffer's name. Variables are t0, t1, ... in the order of their declarations.
// An expression that is used twice, or is long, gets a line of its own and a name such as %3.
// `loops` names the loops by number, if they are not the usual ones of loops.h.
std::string ToString(const Block& block, absl::Span<const std::string> buffers,
                     absl::Span<const std::string> loops = {});

}  // namespace gradport
