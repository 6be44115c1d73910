// Draws travel in chunks, each of one chain. This cuts them, and joins them again.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "gradport/sampling.h"

namespace gradport::client {

// Gives `take` the chunks of about 1 MiB, in order, until it fails. They have no axis of chains.
absl::Status ForEachChunk(
    const Draws& draws,
    absl::FunctionRef<absl::Status(int chain, int64_t first, int64_t count, const Draws&)> take);

class DrawGatherer {
 public:
  // Each chain's chunks come in order.
  void Add(int chain, Draws chunk);
  bool empty() const { return chains_.empty(); }

  // Of unequal chains, it takes the longest ones and cuts them to one length, so as to keep as many
  // draws as it can.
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
