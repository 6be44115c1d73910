#include "server/jobs/fetch.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "server/base/log.h"
#include "server/jobs/disk.h"

namespace gradport::jobs {

absl::StatusOr<std::string> Mender::Read(const std::string& name, int64_t first_chunk,
                                         int64_t chunks) {
  std::string rows;
  int64_t chunk = first_chunk;
  for (std::optional<std::string>& sound : results_.Read(name, first_chunk, chunks)) {
    if (!sound) {
      GP_ASSIGN_OR_RETURN(sound, Mend(name, chunk));
    }
    rows += *sound;
    ++chunk;
  }
  return rows;
}

absl::StatusOr<std::string> Mender::Mend(const std::string& name, int64_t chunk) {
  Chunk fresh;
  const absl::Status status = WithDisk(folder_.path(), [&] {
    GP_ASSIGN_OR_RETURN(fresh, Compute(chunk));
    return Store(chunk, fresh);
  });
  if (status.ok()) return std::move(fresh.rows.at(name));
  // The job was accepted once, so the fault is not the caller's.
  return absl::Status(absl::IsInvalidArgument(status) ? absl::StatusCode::kDataLoss : status.code(),
                      absl::StrCat("`", name, "` is damaged from row ", chunk * job_.chunk_size(),
                                   ", and cannot be computed again: ", status.message()));
}

absl::StatusOr<Chunk> Mender::Compute(int64_t chunk) {
  GP_RETURN_IF_ERROR(InterruptScope::Check());
  if (work_ == nullptr) {
    Log(Level::kWarn, "a job's results are damaged, and are computed again", {{"id", job_.id()}});
    GP_ASSIGN_OR_RETURN(work_,
                        Work::Create(folder_.RequestOf(job_.id()), folder_.arrays(), tenant_));
  }
  Chunk fresh = {.paused = true};
  while (fresh.paused) {
    GP_ASSIGN_OR_RETURN(fresh, work_->Run(job_.first_item() + chunk * job_.chunk_size(),
                                          results_.ItemsIn(chunk), job_.chunk_size()));
  }
  return fresh;
}

absl::Status Mender::Store(int64_t chunk, const Chunk& fresh) {
  std::vector<std::string> damaged;
  for (const auto& [name, row] : job_.results()) {
    const std::optional<std::string> stored = std::move(results_.Read(name, chunk, 1)[0]);
    if (!stored) damaged.push_back(name);
    // Another device or release changes only the last bits of a point, but may lead a fit to
    // another optimum, or a chain to other draws. Those must not share a row with the first.
    if (stored && *stored != fresh.rows.at(name) && job_.kind() != "evaluate") {
      return absl::DataLossError(absl::StrCat("the ", job_.kind() == "sample" ? "sampler" : "fit",
                                              " no longer gives the same `", name,
                                              "`. Submit it as a new job"));
    }
  }
  // What cannot be stored is still right, and is computed again for the next caller.
  WithDisk(folder_.path(), [&] {
    for (const std::string& name : damaged) results_.Write(name, chunk, fresh.rows.at(name));
    return absl::OkStatus();
  }).IgnoreError();
  return absl::OkStatus();
}

absl::Status SendResult(Folder& folder, const Tenant& tenant, const v1::FetchRequest& request,
                        absl::FunctionRef<bool(const v1::ArrayChunk&)> write) {
  constexpr int64_t kMessageBytes = 1 << 20;
  GP_ASSIGN_OR_RETURN(const v1::Job job, folder.Get(tenant, request.id()));
  const std::string& name = request.result();
  if (!job.results().contains(name)) return Invalid("the job has no result `", name, "`");
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Results> results, folder.OpenResults(job));
  Mender mender(folder, tenant, job, *results);

  GP_ASSIGN_OR_RETURN(ArrayType type, ReadType(job.results().at(name)));
  const int64_t step = std::max<int64_t>(kMessageBytes / type.bytes() / job.chunk_size(), 1);
  type.shape.insert(type.shape.begin(), job.finished_items());
  v1::ArrayChunk message;
  WriteType(type, *message.mutable_header());

  for (int64_t chunk = 0; message.has_header() || chunk < results->finished_chunks();) {
    const int64_t chunks = std::min(step, results->finished_chunks() - chunk);
    GP_ASSIGN_OR_RETURN(const std::string rows, mender.Read(name, chunk, chunks));
    chunk += chunks;
    for (size_t sent = 0; message.has_header() || sent < rows.size(); sent += kMessageBytes) {
      message.set_data(rows.substr(sent, kMessageBytes));
      if (!write(message)) return absl::CancelledError("the client has gone");
      message.clear_header();
    }
  }
  return absl::OkStatus();
}

}  // namespace gradport::jobs
