// Plan to OpenCL C.
#pragma once

#include <string>
#include <vector>

#include "core/codegen/launch.h"
#include "core/plan/plan.h"

namespace gradport {

// No name or other text of the user's is in it.
struct Program {
  std::string preamble;
  // The kernels. Each part is built by itself, so that other programs need not wait for them all.
  std::vector<std::string> parts;
  std::vector<Launch> launches;  // One for each kernel of the plan.
  bool has_chains = false;       // Whether the guarded form differs.
  bool repeatable = true;
  // PoCL 3.1 miscompiles some optimised loops that lie between barriers, so the GPU schedule is not
  // optimised on a CPU, where it serves only to be checked.
  bool optimize = true;

  std::string Source() const;
  // With `guarded`, zero times anything is zero in derivatives.
  std::string SourceOf(size_t part, bool guarded) const;
};

// Also settles the sizes of the plan's buffers of partial results.
Program Generate(Plan& plan);

}  // namespace gradport
