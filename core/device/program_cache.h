// Built OpenCL programs, found by their source.
#pragma once

#include <CL/opencl.hpp>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/device/compiler.h"

namespace gradport {

// Keeps the `capacity` most recently used programs. Callers that ask for the same source share one
// build, and a caller whose program is cached never waits for a build. Each build runs on its own
// thread, and is abandoned once no caller waits for it. Thread-safe.
class ProgramCache {
 public:
  ProgramCache(Compiler& compiler, int capacity) : compiler_(compiler), capacity_(capacity) {}
  ~ProgramCache();

  // Waits for the programs, unless an InterruptScope cancels the work. A failed build is not
  // cached.
  absl::StatusOr<std::vector<cl::Program>> Build(absl::Span<const std::string> sources,
                                                 bool optimize = true);

  int64_t programs_built() const { return programs_built_; }
  int64_t programs_found() const { return programs_found_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    const std::string source;
    int64_t last_use = 0;                               // Guarded by the cache's mutex.
    std::optional<absl::StatusOr<cl::Program>> result;  // Likewise.
    std::atomic<Clock::time_point> last_wanted = Clock::now();
    // Declared last, because its destructor waits for the thread that uses the other members.
    std::future<void> build;
  };

  // The caller of these two must hold `mutex_`.
  std::shared_ptr<Entry> FindOrStart(const std::string& source, bool optimize, bool use_builder);
  std::shared_ptr<Entry> EvictIfFull();

  void Fill(Entry& entry, bool optimize, bool use_builder);

  Compiler& compiler_;
  const int capacity_;
  std::atomic<int64_t> programs_built_ = 0;
  std::atomic<int64_t> programs_found_ = 0;

  std::mutex mutex_;
  std::condition_variable filled_;
  int64_t uses_ = 0;
  absl::flat_hash_map<absl::string_view, std::shared_ptr<Entry>> entries_;  // By their `source`.
};

}  // namespace gradport
