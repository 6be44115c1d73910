// The client's end of a lane, through which a server on this machine is called: see local.proto.
#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <optional>

#include "client/cpp/connection.h"
#include "core/base/lane.h"
#include "gradport/v1/local.grpc.pb.h"

namespace gradport::client {

// Destroying it cancels it.
class Lane {
 public:
  // Returns null if the caller must use gRPC instead. If the server refused the client, the gRPC
  // call will be refused too, and report why.
  static std::unique_ptr<Lane> Open(Connection& connection, v1::LaneRequest::Purpose purpose);
  ~Lane();

  // Empties the shared memory, and returns it for the next request's arrays.
  SharedMemory& Clear();
  // False once the lane has ended. The reply holds its own arrays.
  bool Exchange(const v1::EvaluateRequest& request, v1::EvaluateResponse& response);
  // `chunk` has the header. Finish gives the outcome.
  void Upload(v1::ArrayChunk chunk, absl::string_view bytes);
  // Why the lane has ended.
  grpc::Status Finish();
  v1::Array& uploaded() { return *event_.mutable_uploaded(); }

 private:
  Lane(Connection& connection, v1::LaneRequest::Purpose purpose);
  bool Join(const v1::LaneEvent::Offer& offer);
  // Whether the call's pending operation has succeeded; nothing if it is not done by `deadline`.
  std::optional<bool> Await(gpr_timespec deadline = gpr_inf_future(GPR_CLOCK_MONOTONIC));

  grpc::CompletionQueue queue_;
  Connection::Context context_;
  std::unique_ptr<grpc::ClientAsyncReader<v1::LaneEvent>> call_;
  v1::LaneEvent event_;
  bool reading_ = false;  // The event after the offer, so that the call's end is noticed.
  std::optional<LaneSocket> socket_;
  std::optional<SharedMemory> memory_;
};

}  // namespace gradport::client
