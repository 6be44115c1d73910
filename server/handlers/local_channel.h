// The server's end of a local channel, which local.proto describes. It trusts nothing that the
// client sends or writes to the shared memory.
#pragma once

#include <grpcpp/server_context.h>

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/limit.h"
#include "core/base/local_channel.h"
#include "gradport/v1/local.pb.h"

namespace gradport {

class ServerChannel {
 public:
  // Sends the client an offer through `write`, and waits for the client to connect.
  static absl::StatusOr<std::unique_ptr<ServerChannel>> Offer(
      const grpc::ServerContext& context, bool spin,
      absl::FunctionRef<bool(const v1::LocalEvent&)> write);

  SharedMemory& memory() { return memory_; }

  // Reads the next frame, whose message may have at most `bytes`. Returns false when the channel
  // has ended. `fault` then gives the reason, or is OK if the client closed it.
  bool Read(google::protobuf::MessageLite& message, const Limit& bytes);
  bool HasFrame() const { return socket_.HasBytes(); }
  const absl::Status& fault() const { return fault_; }
  bool Write(const google::protobuf::MessageLite& message, int64_t reach) {
    return socket_.Send(message, reach);
  }

 private:
  ServerChannel(LocalChannelSocket socket, const Descriptor& memory);

  LocalChannelSocket socket_;
  SharedMemory memory_;
  absl::Status fault_;
};

}  // namespace gradport
