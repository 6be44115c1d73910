#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/jobs/folder.h"
#include "server/jobs/work.h"

namespace gradport::jobs {

// Reads a job's finished results. A chunk that fails its checksum is computed and stored again.
// Read returns DATA_LOSS if that is not possible.
class Mender {
 public:
  Mender(Folder& folder, const Tenant& tenant, const v1::Job& job, Results& results)
      : folder_(folder), tenant_(tenant), job_(job), results_(results) {}

  absl::StatusOr<std::string> Read(const std::string& name, int64_t first_chunk, int64_t chunks);

 private:
  absl::StatusOr<std::string> Mend(const std::string& name, int64_t chunk);
  absl::StatusOr<Chunk> Compute(int64_t chunk);
  absl::Status Store(int64_t chunk, const Chunk& fresh);

  Folder& folder_;
  const Tenant& tenant_;
  const v1::Job& job_;
  Results& results_;
  std::unique_ptr<Work> work_;
};

// Sends the finished rows of one result, through a Mender. `write` returns false when the client
// has gone.
absl::Status SendResult(Folder& folder, const Tenant& tenant, const v1::FetchRequest& request,
                        absl::FunctionRef<bool(const v1::ArrayChunk&)> write);

}  // namespace gradport::jobs
