#include "server/main/server.h"

#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/grpcpp.h>

#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "absl/synchronization/notification.h"
#include "core/base/status.h"
#include "server/access/reflection_limit.h"
#include "server/base/address.h"
#include "server/base/log.h"
#include "server/handlers/health.h"
#include "server/handlers/local_service.h"
#include "server/handlers/service.h"
#include "server/jobs/service.h"

namespace gradport {
namespace {

// A gRPC server on one address.
struct Port {
  absl::Status Open(grpc::ServerBuilder& builder, const std::string& listen,
                    const std::shared_ptr<grpc::ServerCredentials>& credentials) {
    int port = 0;
    builder.AddListeningPort(listen, credentials, &port);
    // Otherwise a second server binds silently and takes half the calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    LimitReflection(builder);
    if (!IsSocketInUse(listen)) server = builder.BuildAndStart();
    address = WithPort(listen, port);
    if (server != nullptr) return absl::OkStatus();
    return absl::UnavailableError(
        absl::StrCat("cannot listen on ", listen,
                     ": it is taken, or it is not HOST:PORT or unix:PATH on this machine"));
  }

  std::unique_ptr<grpc::Server> server;
  std::string address;
};

void SetPings(grpc::ServerBuilder& builder, double client_timeout_seconds) {
  // Clients ping every ten seconds during a call, and rely on this allowance.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // The server's own find the clients that have vanished, whose calls would stay open for hours.
  const auto half = static_cast<int>(client_timeout_seconds * 1000 / 2);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, half);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, half);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
}

// Loads the driver's compiler and builds the kernel of uploads, ahead of the first caller.
// It also waits until every rank has its device.
absl::Status WarmUp(const Tenant& tenant) {
  if (tenant.ranks != nullptr) GP_RETURN_IF_ERROR(tenant.ranks->Describe().status());
  Device& device = tenant.device;
  if (!device.info().gpu) return absl::OkStatus();
  return Upload(device, HostArray::Zeros({DType::kFloat64, {256, 2}}).view()).status();
}

}  // namespace

// Each member may use those above it.
struct Server::State {
  State(const Device& device, const ServerOptions& options)
      : access(options.access), tenants(device, options.limits, options.ranks) {}

  void ExpireTapes(double expiry_seconds) {
    while (!stopping.WaitForNotificationWithTimeout(absl::Seconds(expiry_seconds / 4))) {
      for (Tenant* tenant : tenants.All()) tenant->ExpireTapes();
    }
  }

  Access access;
  Tenants tenants;
  absl::Notification stopping;
  Activity activity;
  std::unique_ptr<Metrics> metrics;
  std::optional<Gate> gate;
  std::unique_ptr<grpc::Service> service, local_service;
  std::optional<jobs::Service> jobs;
  HealthService health{stopping};
  HealthService plain_health{stopping};
  Port calls, probes;
  std::thread tape_sweeper;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Device& device,
                                                      const ServerOptions& options) {
  static std::once_flag once;
  std::call_once(once, [] {
    // gRPC is never shut down: after a large reply, that waits up to ten seconds for a poller.
    grpc_init();
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  });
  grpc::ServerBuilder builder, probe_builder;
  auto state = std::make_unique<State>(device, options);
  GP_RETURN_IF_ERROR(state->access.CheckFor(options.listen));
  GP_RETURN_IF_ERROR(state->access.Load());
  GP_RETURN_IF_ERROR(WarmUp(state->tenants.Named(Access::kDefaultTenant)));
  if (!options.metrics_listen.empty()) {
    GP_ASSIGN_OR_RETURN(state->metrics,
                        Metrics::Serve(options.metrics_listen, device, state->tenants));
    Log(Level::kInfo, "serving metrics", {{"address", state->metrics->address()}});
  }

  Gate& gate = state->gate.emplace(state->access, state->tenants, state->metrics.get());
  state->service = MakeService(gate, state->activity);
  if (options.local_channels) {
    state->local_service =
        MakeLocalService(gate, state->activity, options.limits, /*spin=*/device.info().gpu);
    builder.RegisterService(state->local_service.get());
  }
  jobs::Service& jobs = state->jobs.emplace(gate);
  if (!options.state_dir.empty()) {
    const absl::Status opened = jobs.Open(options.state_dir, state->tenants, state->activity);
    if (!options.temporary_jobs) GP_RETURN_IF_ERROR(opened);
    if (!opened.ok()) Log(Level::kWarn, "no jobs can run", {{"message", opened.message()}});
  }

  if (!options.health_listen.empty()) {
    probe_builder.RegisterService(&state->plain_health);
    GP_RETURN_IF_ERROR(state->probes.Open(probe_builder, options.health_listen,
                                          grpc::InsecureServerCredentials()));
    Log(Level::kInfo, "serving health", {{"address", state->probes.address}});
  }
  SetPings(builder, options.client_timeout_seconds);
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.limits.message_bytes.most));
  builder.RegisterService(state->service.get()).RegisterService(&jobs);
  builder.RegisterService(&state->health);
  GP_RETURN_IF_ERROR(state->calls.Open(builder, options.listen, state->access.credentials()));

  state->tape_sweeper =
      std::thread(&State::ExpireTapes, state.get(), options.limits.tape_expiry_seconds);
  return std::unique_ptr<Server>(new Server(std::move(state)));
}

Server::Server(std::unique_ptr<State> state) : state_(std::move(state)) {}

Server::~Server() { Stop({}); }

const std::string& Server::address() const { return state_->calls.address; }

absl::Status Server::Reload() { return state_->access.Load(); }

void Server::Stop(std::chrono::milliseconds grace) {
  if (state_->stopping.HasBeenNotified()) return;
  const auto deadline = std::chrono::system_clock::now() + grace;
  state_->stopping.Notify();
  state_->jobs->Stop();
  state_->gate->EndConversations();
  state_->calls.server->Shutdown(deadline);
  if (state_->probes.server != nullptr) state_->probes.server->Shutdown(deadline);
  state_->tape_sweeper.join();
}

}  // namespace gradport
