#pragma once

#include <string>

#include "gradport/v1/jobs.pb.h"

namespace gradport::jobs {

// The same for every shard of a job. `stored` names its arrays by the hashes of their contents.
// Batch folders hold fingerprints, so a request's must never change.
std::string Fingerprint(v1::JobRequest stored);

}  // namespace gradport::jobs
