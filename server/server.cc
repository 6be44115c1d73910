// Joins the handlers to gRPC. It uses the synchronous API, so one thread reads a request,
// waits for the device and writes the reply.
#include "server/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <mutex>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/synchronization/notification.h"
#include "core/base/status.h"
#include "gradport/v1/service.grpc.pb.h"
#include "server/activity.h"
#include "server/grpc_status.h"
#include "server/handlers.h"
#include "server/health.h"
#include "server/jobs/service.h"
#include "server/network_poller.h"

namespace gradport {
namespace {

class Service final : public v1::Gradport::Service {
 public:
  Service(Tenant& tenant, NetworkPoller& poller, Activity& activity)
      : tenant_(tenant), poller_(poller), activity_(activity) {}

#define GP_UNARY(Method, Request, Reply)                                                          \
  grpc::Status Method(grpc::ServerContext*, const v1::Request* request, v1::Reply* reply) final { \
    return ToGrpc(activity_.During([&] { return Handle(tenant_, *request, *reply); }));           \
  }
  GP_UNARY(GetInfo, GetInfoRequest, ServerInfo)
  GP_UNARY(ListDevices, ListDevicesRequest, DeviceList)
  GP_UNARY(Release, ReleaseRequest, ReleaseResponse)
  GP_UNARY(Inspect, InspectRequest, InspectResponse)
  GP_UNARY(Compile, ModelDefinition, ModelInfo)
  GP_UNARY(Evaluate, EvaluateRequest, EvaluateResponse)
  GP_UNARY(Explain, ExplainRequest, Explanation)
  GP_UNARY(Constrain, ConstrainRequest, ConstrainResponse)
  GP_UNARY(Unconstrain, UnconstrainRequest, UnconstrainResponse)
  GP_UNARY(GetFitted, GetFittedRequest, Fitted)
#undef GP_UNARY

  grpc::Status Upload(grpc::ServerContext* /*context*/, grpc::ServerReader<v1::ArrayChunk>* reader,
                      v1::Array* reply) final {
    const auto read = [&](v1::ArrayChunk& chunk) { return reader->Read(&chunk); };
    return ToGrpc(HandleUpload(tenant_, read, *reply));
  }

  grpc::Status Download(grpc::ServerContext* /*context*/, const v1::DownloadRequest* request,
                        grpc::ServerWriter<v1::ArrayChunk>* writer) final {
    const auto write = [&](const v1::ArrayChunk& chunk) { return writer->Write(chunk); };
    return ToGrpc(HandleDownload(tenant_, *request, write));
  }

  grpc::Status Fit(grpc::ServerContext* context, const v1::FitRequest* request,
                   grpc::ServerWriter<v1::FitResponse>* writer) final {
    const auto interrupt = [&] {
      return context->IsCancelled() ? absl::CancelledError() : absl::OkStatus();
    };
    const auto write = [&](const v1::FitResponse& reply) { writer->Write(reply); };
    return ToGrpc(activity_.During([&] { return HandleFit(tenant_, *request, interrupt, write); }));
  }

  grpc::Status EvaluateStream(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::EvaluateResponse, v1::EvaluateRequest>* stream) final {
    v1::EvaluateRequest request;
    v1::EvaluateResponse reply;
    while (stream->Read(&request)) {
      poller_.NoteBusyStream();
      const absl::Status status = activity_.During([&] { return Handle(tenant_, request, reply); });
      if (!status.ok()) return ToGrpc(status);
      if (!stream->Write(reply)) break;
      // Freed now, while the client is busy with the reply.
      request.Clear();
      reply.Clear();
    }
    return grpc::Status::OK;
  }

 private:
  Tenant& tenant_;
  NetworkPoller& poller_;
  Activity& activity_;
};

void ExpireTapes(Tenant& tenant, const absl::Notification& stopping) {
  const absl::Duration expiry = absl::Seconds(tenant.limits.tape_expiry_seconds);
  while (!stopping.WaitForNotificationWithTimeout(expiry / 4)) {
    tenant.tapes.ExpireUnusedSince(std::chrono::steady_clock::now() -
                                   absl::ToChronoNanoseconds(expiry));
  }
}

std::string WithPort(const std::string& listen, int port) {
  if (!absl::EndsWith(listen, ":0") || absl::StartsWith(listen, "unix")) return listen;
  return absl::StrCat(listen.substr(0, listen.size() - 1), port);
}

}  // namespace

struct Server::State {
  State(Device& device, const Limits& limits, grpc::ServerBuilder& builder)
      : tenant{device, limits}, poller(builder) {}

  Tenant tenant;  // Shared by all callers.
  absl::Notification stopping;
  NetworkPoller poller;
  Activity activity;
  Service service{tenant, poller, activity};
  jobs::Service jobs;
  HealthService health{stopping};
  std::unique_ptr<grpc::Server> server;
  std::string address;
  std::thread tape_sweeper;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Device& device,
                                                      const ServerOptions& options) {
  static std::once_flag once;
  std::call_once(once, grpc::reflection::InitProtoReflectionServerBuilderPlugin);
  grpc::ServerBuilder builder;
  auto state = std::make_unique<State>(device, options.limits, builder);

  int port = 0;
  builder.AddListeningPort(options.listen, grpc::InsecureServerCredentials(), &port);
  // Otherwise a second server binds silently and takes half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // A client may keep a long call alive with pings.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.SetMaxReceiveMessageSize(options.limits.max_message_bytes);
  builder.RegisterService(&state->service).RegisterService(&state->health);
  builder.RegisterService(&state->jobs);
  if (!options.state_dir.empty()) {
    GP_RETURN_IF_ERROR(state->jobs.Open(options.state_dir, options.limits.job_quota_bytes,
                                        state->tenant, state->activity));
  }
  state->server = builder.BuildAndStart();
  if (state->server == nullptr) {
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", options.listen,
                     ": it is taken, or it is not HOST:PORT or unix:PATH on this machine"));
  }
  state->poller.Start();
  state->address = WithPort(options.listen, port);
  state->tape_sweeper =
      std::thread(ExpireTapes, std::ref(state->tenant), std::cref(state->stopping));
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() { Stop({}); }

const std::string& Server::address() const { return state_->address; }

void Server::Stop(std::chrono::milliseconds grace) {
  if (state_->stopping.HasBeenNotified()) return;
  state_->stopping.Notify();
  state_->jobs.Stop();
  state_->server->Shutdown(std::chrono::system_clock::now() + grace);
  state_->tape_sweeper.join();
}

}  // namespace gradport
