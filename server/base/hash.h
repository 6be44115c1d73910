// Makes handles: hashes of contents, and random names.
#pragma once

#include <google/protobuf/message_lite.h>

#include <deque>
#include <future>
#include <string>

#include "absl/strings/string_view.h"

namespace gradport {

// Hashes bytes that arrive in chunks. The result does not depend on where the chunks are cut. One
// core hashes more slowly than the network delivers, so the bytes are divided into hash blocks of a
// fixed size, which are hashed in parallel. The result is BLAKE2b over their digests.
class ContentHash {
 public:
  // Equal bytes with different descriptions get different handles.
  explicit ContentHash(absl::string_view description);

  void Append(absl::string_view bytes);
  // Like Append, but it may avoid a copy by taking the buffer of `bytes` and leaving an empty one.
  void Adopt(std::string& bytes);
  std::string Finish() &&;

 private:
  struct Hashed {
    std::string digest;
    std::string block;
  };

  // Submit starts to hash `block` on another thread, and CollectOldest waits for the oldest such
  // thread. Both return an empty buffer for reuse, which may already have room for a hash block.
  std::string Submit(std::string block);
  std::string CollectOldest();

  std::string block_;
  std::deque<std::future<Hashed>> pending_;
  std::string digests_;
};

// Hashes a message. Equal messages get the same hash, whatever the order of their maps.
std::string HashOf(absl::string_view description, const google::protobuf::MessageLite& message);

// A handle that nobody can guess.
std::string RandomHandle();

}  // namespace gradport
