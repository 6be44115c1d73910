// Built OpenCL programs, found by their source.
#pragma once

#include <CL/opencl.hpp>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/device/compiler.h"

namespace gradport {

// Keeps the `capacity` programs used last. Thread-safe: callers with the same source share one
// build, and those whose program is there wait for none.
class ProgramCache {
 public:
  ProgramCache(Compiler& compiler, int capacity) : compiler_(compiler), capacity_(capacity) {}

  // Failures are not remembered.
  absl::StatusOr<cl::Program> Build(const std::string& source, bool optimize = true);

  int64_t programs_built() const { return programs_built_; }
  int64_t programs_found() const { return programs_found_; }

 private:
  struct Entry {
    int64_t last_use = 0;       // Guarded by the cache's mutex.
    std::timed_mutex building;  // Guards `program`.
    cl::Program program;        // Null until a build succeeds.
  };

  std::shared_ptr<Entry> FindOrAdd(const std::string& source);

  Compiler& compiler_;
  const int capacity_;
  std::atomic<int64_t> programs_built_ = 0;
  std::atomic<int64_t> programs_found_ = 0;

  std::mutex mutex_;
  int64_t uses_ = 0;
  absl::flat_hash_map<std::string, std::shared_ptr<Entry>> entries_;
};

}  // namespace gradport
