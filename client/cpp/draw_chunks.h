// Cuts draws into chunks of one chain each, as they travel, and joins such chunks again.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gradport/sampling.h"

namespace gradport::client {

// Calls `take` on each chunk of about 1 MiB in order, and stops at its first error. A chunk has no
// axis of chains.
absl::Status ForEachChunk(
    const Draws& draws,
    absl::FunctionRef<absl::Status(int chain, int64_t first, int64_t count, const Draws&)> take);

class DrawGatherer {
 public:
  // Each chain's chunks come in order.
  void Add(int chain, Draws chunk);
  bool empty() const { return chains_.empty(); }

  // If the chains differ in length, it drops the shortest and cuts the rest to one length, so as to
  // keep the most draws.
  Draws Join() &&;

 private:
  struct Chain {
    int64_t length = 0;
    std::vector<Draws> chunks;
  };

  std::map<int, Chain> chains_;
  NamedArrays observed_;
};

}  // namespace gradport::client
