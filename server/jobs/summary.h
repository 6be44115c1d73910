#pragma once

#include <string>

#include "absl/status/status.h"
#include "server/jobs/folder.h"

namespace gradport::jobs {

// Of the finished draws of a job that samples. It needs no model, unless results are damaged.
absl::Status SummarizeDraws(Folder& folder, Tenant& tenant, const std::string& id,
                            v1::SampleSummary& reply);

}  // namespace gradport::jobs
