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
  // `rest` is the message of what Borrow returned.
  grpc::ByteBuffer Finish(const v1::EvaluateRequest& rest);
  // Waits until gRPC reads the arrays no more. After a reply it does not; after an error it may.
  void AwaitRelease() const;

 private:
  // With a `name`, `field` is a map. False if the array is left to the rest.
  bool Borrow(int field, const std::string* name, const Array& array);

  std::vector<grpc::Slice> slices_;
  size_t bytes_ = 0;
  const std::shared_ptr<std::atomic<int>> in_use_ = std::make_shared<std::atomic<int>>(0);
};

}  // namespace gradport::client
