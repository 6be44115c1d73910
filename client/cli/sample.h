// What `gradport sample` shares with the jobs that sample.
#pragma once

#include "client/cli/call.h"
#include "gradport/sampling.h"

namespace gradport::client {

// What is given for a parameter is its start.
absl::StatusOr<SampleRequest> SampleRequestFor(const Call& call, const Options& options);

}  // namespace gradport::client
