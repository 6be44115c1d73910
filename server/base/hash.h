// Hashes of contents, and random names.
#pragma once

#include <google/protobuf/message_lite.h>

#include <deque>
#include <future>
#include <string>

#include "absl/strings/string_view.h"

namespace gradport {

// A handle for content that arrives in pieces, whatever the cuts. One core hashes more slowly than
// the wire delivers, so this is BLAKE2b over the digests of blocks that are hashed in parallel.
class ContentHash {
 public:
  // Equal bytes with different descriptions get different handles.
  explicit ContentHash(absl::string_view description);

  void Append(absl::string_view bytes);
  // The same, but where that saves a copy it swaps `bytes` for a buffer that it is done with.
  void Adopt(std::string& bytes);
  std::string Finish() &&;

 private:
  struct Hashed {
    std::string digest;
    std::string block;
  };

  // Each gives an empty buffer, which may have room for a block.
  std::string Submit(std::string block);
  std::string CollectOldest();

  std::string block_;
  std::deque<std::future<Hashed>> pending_;
  std::string digests_;
};

// The same for equal messages.
std::string HashOf(absl::string_view description, const google::protobuf::MessageLite& message);

// A handle that nobody can guess.
std::string RandomHandle();

}  // namespace gradport
