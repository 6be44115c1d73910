// Assembles scheduled kernels into the OpenCL C source of a program.
#pragma once

#include <string>
#include <vector>

#include "core/codegen/launch.h"
#include "core/schedule/schedule.h"

namespace gradport {

// The source contains no name or other text from the user.
struct Program {
  struct Part {
    std::string source;
    bool has_chains = false;
  };

  std::string source;  // All parts together, for people to read.
  // The driver builds each part separately, so that several cores can share the work.
  std::vector<Part> parts;
  std::vector<Launch> launches;  // One for each kernel of the plan.
  bool has_chains = false;       // Whether SourceOf depends on `guarded`.
  // False if it adds floats atomically, so that the last bits may differ between runs.
  bool repeatable = true;
  // PoCL 3.1 miscompiles some optimised loops that lie between barriers, so the GPU schedule is not
  // optimised on a CPU, where it serves only to be checked.
  bool optimize = true;

  // With `guarded`, each product of the chain rule tests for zero, so that zero times inf or NaN is
  // zero.
  std::string SourceOf(size_t part, bool guarded) const;
};

Program Generate(const Plan& plan, absl::Span<const ScheduledKernel> scheduled);

}  // namespace gradport
