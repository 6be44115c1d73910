#pragma once

#include <CL/opencl.hpp>
#include <string>

#include "absl/status/statusor.h"
#include "core/device/turns.h"

namespace gradport {

// Builds programs one at a time, as drivers would, but with owners taking turns. Thread-safe.
class Compiler {
 public:
  // NVIDIA's driver stops a whole context for a third of each build, but not when it finds the
  // program in its cache on disk. So with `aside`, a second context builds each program first.
  Compiler(cl::Context context, cl::Device device, bool aside);

  // The error of a failed build holds the compiler's log.
  absl::StatusOr<cl::Program> Build(const void* owner, const std::string& source, bool optimize);

 private:
  absl::StatusOr<cl::Program> BuildIn(const cl::Context& context, const std::string& source,
                                      bool optimize) const;

  const cl::Context context_;
  const cl::Device device_;
  cl::Context aside_;  // May be null.
  Turns turns_;
};

}  // namespace gradport
