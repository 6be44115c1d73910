#pragma once

#include <string>

#include "absl/status/status.h"
#include "server/jobs/folder.h"

namespace gradport::jobs {

// Summarises the finished draws of a job that samples. It compiles no model, unless results are
// damaged and must be computed again.
absl::Status SummarizeDraws(Folder& folder, Tenant& tenant, const std::string& id,
                            v1::SampleSummary& reply);

}  // namespace gradport::jobs
