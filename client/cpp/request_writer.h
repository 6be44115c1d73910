// Sends an evaluation's large arrays over gRPC without copying them.
#pragma once

#include <grpcpp/support/byte_buffer.h>

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "client/cpp/wire.h"

namespace gradport::client {

// Serialises one EvaluateRequest without copying its large arrays: gRPC sends those from the
// caller's memory. Protobuf takes a message's fields in any order, so they follow the rest.
class RequestWriter {
 public:
  // Returns `request` without the arrays that this will send, which must outlive it.
  Request Borrow(Request request);
  // Returns the whole request. `rest` is what Borrow returned, as a message.
  grpc::ByteBuffer Finish(const v1::EvaluateRequest& rest);
  // Waits until gRPC has stopped reading the arrays. That is needed only after an error.
  void AwaitRelease() const;

 private:
  // With a `name`, `field` is a map. Returns false if the array is too small or too large to
  // borrow.
  bool Borrow(int field, const std::string* name, const Array& array);

  std::vector<grpc::Slice> slices_;
  size_t bytes_ = 0;
  const std::shared_ptr<std::atomic<int>> in_use_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace gradport::client
