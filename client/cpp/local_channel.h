// The client's end of a local channel to a server on this machine. local.proto describes it.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <optional>

#include "client/cpp/connection.h"
#include "core/base/local_channel.h"
#include "gradport/v1/local.grpc.pb.h"

namespace gradport::client {

// Destroying it cancels it.
class LocalChannel {
 public:
  // Returns null if the caller must use gRPC instead. If the server refused the client, the gRPC
  // call will be refused too, and report why.
  static std::unique_ptr<LocalChannel> Open(Connection& connection,
                                            v1::OpenRequest::Purpose purpose);
  ~LocalChannel();

  // Empties the shared memory, and returns it for the next request's arrays.
  SharedMemory& Clear();
  // False once the local channel has ended. The reply holds its own arrays.
  bool Exchange(const v1::EvaluateRequest& request, v1::EvaluateResponse& response);
  // `chunk` has the header. Finish gives the outcome.
  void Upload(v1::ArrayChunk chunk, absl::string_view bytes);
  // Why the local channel has ended.
  grpc::Status Finish();
  v1::Array& uploaded() { return *event_.mutable_uploaded(); }

 private:
  LocalChannel(Connection& connection, v1::OpenRequest::Purpose purpose);
  bool Join(const v1::LocalEvent::Offer& offer);
  // Whether the call's pending operation has succeeded; nothing if it is not done by `deadline`.
  std::optional<bool> Await(gpr_timespec deadline = gpr_inf_future(GPR_CLOCK_MONOTONIC));

  grpc::CompletionQueue queue_;
  Connection::Context context_;
  std::unique_ptr<grpc::ClientAsyncReader<v1::LocalEvent>> call_;
  v1::LocalEvent event_;
  bool reading_ = false;  // The event after the offer, so that the call's end is noticed.
  std::optional<LocalChannelSocket> socket_;
  std::optional<SharedMemory> memory_;
};

}  // namespace gradport::client
