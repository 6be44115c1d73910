#pragma once

#include <cstdint>

namespace gradport {

// service.proto and jobs.proto document these.
struct Limits {
  int max_message_bytes = 256 << 20;
  double tape_expiry_seconds = 600;
  int64_t job_quota_bytes = int64_t{100} << 30;
};

}  // namespace gradport
