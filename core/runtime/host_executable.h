// Runs a small graph of plain arithmetic on the host, which is quicker than any launch.
#pragma once

#include <memory>

#include "core/runtime/executable.h"

namespace gradport {

// Null unless the graph is that small, reads no data, and has only rearrangements, reductions and
// operations that the host rounds just as a device does. Nothing in it may be resident.
std::unique_ptr<Executable> CompileForHost(const Signature& signature);

}  // namespace gradport
