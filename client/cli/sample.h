// What `gradport sample` shares with the jobs that sample.
#pragma once

#include "client/cli/call.h"
#include "gradport/sampling.h"

namespace gradport::client {

// A value that --inputs gives for a parameter becomes its start.
absl::StatusOr<SampleRequest> SampleRequestFor(const Call& call, const Options& options);

}  // namespace gradport::client
