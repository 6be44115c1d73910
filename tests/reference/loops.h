// Runs a loop on the host, one series and one step at a time.
#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "core/base/array.h"
#include "core/graph/loop.h"

namespace gradport::reference {

class LoopRun {
 public:
  LoopRun(const LoopBody& body, absl::Span<const HostArray> operands);

  // Slots that no step reaches are zero.
  HostArray Of(Value result) const;

 private:
  std::vector<std::string> last_, before_, emitted_;  // The bytes of each result.
};

}  // namespace gradport::reference
