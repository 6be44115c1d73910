#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/base/array.h"
#include "core/base/limit.h"

namespace gradport {

// The limits that the server's flags set. service.proto and docs/operations.md describe each.
struct Limits {
  absl::Status CheckArray(const Shape& shape) const {
    return model.elements.Check(Elements(shape), "elements in an array");
  }
  absl::Status CheckBatch(int64_t points) const { return batch.Check(points, "points in a batch"); }
  int64_t TenantDiskBytes() const { return std::min(tenant_job_quota.most, job_quota.most); }

  ModelLimits model;
  Limit message_bytes = {256 << 20, "--max-message-bytes"};
  Limit batch = {1 << 20, "--max-batch"};
  Limit sampler_bytes = {int64_t{4} << 30, "--max-sampler-bytes"};
  Limit draws_bytes = {int64_t{32} << 30, "--max-draws-bytes"};
  Limit job_quota = {int64_t{100} << 30, "--job-quota"};

  // For each tenant.
  Limit streams = {512, "--max-streams"};
  Limit queue = {128, "--max-queue"};
  Limit handles = {20'000, "--max-handles"};
  Limit tenant_memory = {.flag = "--tenant-memory"};
  Limit tenant_job_quota = {.flag = "--tenant-job-quota"};

  std::string data_dir;  // The only folder whose files a client may name. Empty for none.
  double tape_expiry_seconds = 600;
  double evict_after_seconds = 60;
};

}  // namespace gradport
