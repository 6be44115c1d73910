// The client's end of an EvaluateStream call.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>

#include "client/cpp/connection.h"

namespace gradport::client {

// One EvaluateStream, tuned for the time from a request to its reply. The server ends it with the
// first error, and destroying it cancels it.
class StreamCall {
 public:
  explicit StreamCall(Connection& connection);
  ~StreamCall();

  // `request` is an EvaluateRequest. False once the stream has ended.
  bool Exchange(const grpc::ByteBuffer& request, v1::EvaluateResponse& response);
  // Returns the status with which the stream ended.
  grpc::Status Finish();

 private:
  // Whether the next operation to complete has succeeded.
  bool Await();

  grpc::CompletionQueue queue_;
  Connection::Context context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<grpc::ByteBuffer, v1::EvaluateResponse>> stream_;
  bool started_ = false;
  bool brief_ = false;  // The last exchange was quick, so it is worth spinning for the next.
};

}  // namespace gradport::client
