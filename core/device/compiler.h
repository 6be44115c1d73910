#pragma once

#include <CL/opencl.hpp>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "core/device/builder_pool.h"
#include "core/device/discovery.h"
#include "core/device/pocl_cache.h"
#include "core/device/turns.h"

namespace gradport {

// Builds OpenCL programs without putting the server at risk. A driver's compiler cannot be
// interrupted, holds up running kernels, and may crash its process. So a builder process compiles
// each program first, and this process then loads it from the driver's cache on disk. Thread-safe.
class Compiler {
 public:
  // `shared` is DeviceOptions::shared.
  Compiler(cl::Context context, const DeviceInfo& info, bool shared);

  // How many programs one caller should build at once. The pool allows one more builder than this,
  // so that another caller's quick build need not wait behind a long model.
  int width() const { return width_; }

  // Whether sources of this total length are worth sending to builder processes.
  bool WantsBuilders(size_t bytes) const { return bytes >= least_bytes_for_builders_; }

  // `owner` identifies the tenant, and tenants take turns. The error of a failed build holds the
  // compiler's log.
  absl::StatusOr<cl::Program> Build(const void* owner, const std::string& source, bool optimize,
                                    bool use_builder);

 private:
  absl::Status FillDriverCache(const void* owner, const std::string& source, bool optimize);

  const cl::Context context_;
  const int width_;
  const size_t least_bytes_for_builders_;
  std::optional<PoclCache> pocl_cache_;
  BuilderPool builders_;
  Turns turns_;  // Lets one build at a time use the compiler in this process.
};

}  // namespace gradport
