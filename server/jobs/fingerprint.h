#pragma once

#include <string>

#include "gradport/v1/jobs.pb.h"

namespace gradport::jobs {

// Returns a hash of the request that is the same for every shard of a job. `stored` names its
// arrays by the hashes of their contents. The folders of `gradport batch` hold fingerprints, so a
// request's fingerprint must never change between releases.
std::string Fingerprint(v1::JobRequest stored);

}  // namespace gradport::jobs
