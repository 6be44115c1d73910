#pragma once

#include <cstdint>

namespace gradport {

// Limits in service.proto documents these.
struct Limits {
  int max_message_bytes = 256 << 20;
  double tape_expiry_seconds = 600;
};

}  // namespace gradport
