// A connection to one server, through which every call of the library goes.
#pragma once

#include <grpcpp/grpcpp.h>

#include <atomic>
#include <memory>
#include <string>
#include <type_traits>

#include "absl/strings/strip.h"
#include "client/cpp/private_server.h"
#include "client/cpp/route.h"
#include "client/cpp/wire.h"
#include "core/base/status.h"
#include "gradport/v1/service.grpc.pb.h"

namespace gradport::client {

// Owns the gRPC channel and, if there is one, the private server. Thread-safe.
class Connection final : public Remote, public std::enable_shared_from_this<Connection> {
 public:
  using Stub = v1::Gradport::Stub;

  // The context of one call. It carries the connection's token.
  struct Context : grpc::ClientContext {
    explicit Context(const Connection& connection);
  };

  Connection(Route route, std::unique_ptr<PrivateServer> server);

  const std::string& address() const { return route_.address; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  Stub& stub() { return stub_; }

  // Converts a call's status. `call` names the call in the error for a server that is too old to
  // have it.
  absl::Status Check(const grpc::Status& status, absl::string_view call = "this call") const;

  // A `quick` call computes nothing, so it can have a deadline against a dead server.
  template <typename Service, typename In, typename Out>
  absl::StatusOr<Out> Call(grpc::Status (Service::*method)(grpc::ClientContext*, const In&, Out*),
                           const In& request, bool quick = false) {
    Context context(*this);
    if (quick) context.set_deadline(std::chrono::system_clock::now() + std::chrono::seconds(20));
    Out response;
    grpc::Status status;
    if constexpr (std::is_same_v<Service, Stub>) {
      status = (stub_.*method)(&context, request, &response);
    } else {
      status = (Service(channel_).*method)(&context, request, &response);
    }
    if (status.ok()) return response;
    return Check(status, absl::StripSuffix(In::descriptor()->name(), "Request"));
  }

  absl::StatusOr<Array> Upload(const Array& array) override;
  absl::StatusOr<Array> UploadFile(const std::string& path, bool sharded);
  absl::Status Require(absl::string_view ability) override;
  std::shared_ptr<const std::string> Adopt(std::string handle) override;
  // Tells the user of an old server that a refused model may only be too new for it.
  absl::Status NoteAge(const absl::Status& refusal);
  // Joins the chunks of one array.
  absl::StatusOr<Array> Receive(grpc::ClientReader<v1::ArrayChunk>& reader);

  // `message` already has the model, definition or tape to evaluate. If `tape` is not null, the
  // server keeps the point, and `tape` receives its handle.
  absl::StatusOr<Reply> Evaluate(const Request& request, v1::EvaluateRequest& message,
                                 Encoder encoder,
                                 std::shared_ptr<const std::string>* tape = nullptr);

  std::atomic<bool> may_be_local = true;  // Until a local channel has failed to open.

 private:
  absl::Status TooOld(absl::string_view lack) const;
  // `chunk` has the header.
  absl::StatusOr<Array> Send(v1::ArrayChunk chunk, absl::string_view bytes);

  std::atomic<bool> known_to_be_recent_ = false;
  Route route_;
  std::unique_ptr<PrivateServer> server_;
  std::shared_ptr<grpc::Channel> channel_;
  Stub stub_;
};

}  // namespace gradport::client
