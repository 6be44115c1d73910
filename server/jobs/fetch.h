#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/jobs/folder.h"

namespace gradport::jobs {

// Sends a result's finished rows. Chunks that fail their checksums are computed again on the way,
// and stored. DATA_LOSS if one cannot be. `write` gives false when the client has gone.
absl::Status SendResult(Folder& folder, const Tenant& tenant, const v1::FetchRequest& request,
                        absl::FunctionRef<bool(const v1::ArrayChunk&)> write);

}  // namespace gradport::jobs
