// The server's end of a lane: see local.proto. It trusts nothing that the client sends or shares.
#pragma once

#include <grpcpp/server_context.h>

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/lane.h"
#include "core/base/limit.h"
#include "gradport/v1/local.pb.h"

namespace gradport {

class ServerLane {
 public:
  // Makes an offer through `write`, and waits for the client to take it.
  static absl::StatusOr<std::unique_ptr<ServerLane>> Offer(
      const grpc::ServerContext& context, bool spin,
      absl::FunctionRef<bool(const v1::LaneEvent&)> write);

  SharedMemory& memory() { return memory_; }

  // False at the lane's end, which `fault` explains if it was not the client's wish.
  bool Read(google::protobuf::MessageLite& message, const Limit& bytes);
  bool HasFrame() const { return socket_.HasBytes(); }
  const absl::Status& fault() const { return fault_; }
  bool Write(const google::protobuf::MessageLite& message, int64_t reach) {
    return socket_.Send(message, reach);
  }

 private:
  ServerLane(LaneSocket socket, const Descriptor& memory);

  LaneSocket socket_;
  SharedMemory memory_;
  absl::Status fault_;
};

}  // namespace gradport
