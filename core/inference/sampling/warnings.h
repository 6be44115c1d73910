// Turns a summary's diagnostics into advice for the user.
#pragma once

#include <string>
#include <vector>

#include "core/inference/element_names.h"
#include "core/inference/sampling/summary.h"

namespace gradport::sampling {

// Says what is wrong with the draws and what to try, the worst first.
std::vector<std::string> WarningsOf(const Summary& summary, const Settings& settings,
                                    const inference::ElementNames& names);

}  // namespace gradport::sampling
