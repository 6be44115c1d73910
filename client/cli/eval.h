// What `gradport eval` prints, which `gradport predict` shares.
#pragma once

#include <string>

#include "client/cli/call.h"

namespace gradport::client {

Json ReportEvaluation(const Reply& reply, const Call& call);
std::string TabulateEvaluation(const Json& report);

}  // namespace gradport::client
