#include "gradport/client.h"

#include <google/protobuf/util/json_util.h>

#include <cstdio>

#include "client/cpp/connection.h"
#include "client/cpp/local_channel.h"
#include "client/cpp/request_writer.h"
#include "client/cpp/stream_call.h"
#include "client/cpp/wire.h"
#include "core/base/status.h"

namespace gradport::client {

using Stub = Connection::Stub;

absl::StatusOr<Reply> Tape::Backward(Array seed) const {
  return Evaluate({.skip_value = true, .gradient = true, .seed = std::move(seed)});
}

absl::StatusOr<Reply> Tape::Evaluate(const Request& request) const {
  v1::EvaluateRequest message;
  message.set_tape(*handle_);
  return connection_->Evaluate(request, message, Encoder(*connection_));
}

struct Stream::State {
  std::shared_ptr<Connection> connection;
  std::shared_ptr<const std::string> model;
  // At most one of these.
  std::unique_ptr<LocalChannel> local;
  std::optional<StreamCall> call;
};

Stream::Stream(std::unique_ptr<State> state) : state_(std::move(state)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

absl::StatusOr<Reply> Stream::Evaluate(const Request& request) {
  Connection& connection = *state_->connection;
  v1::EvaluateRequest message;
  message.set_model(*state_->model);
  std::unique_ptr<LocalChannel>& local = state_->local;
  std::optional<StreamCall>& call = state_->call;
  if (!local && !call) local = LocalChannel::Open(connection, v1::OpenRequest::PURPOSE_EVALUATE);
  if (!local && !call) call.emplace(connection);
  Encoder encoder(connection, local ? &local->Clear() : nullptr);
  RequestWriter writer;
  GP_RETURN_IF_ERROR(local ? encoder.Put(request, message)
                           : encoder.Put(writer.Borrow(request), message));

  v1::EvaluateResponse response;
  if (local ? local->Exchange(message, response) : call->Exchange(writer.Finish(message), response))
    return Decode(response, connection);

  const absl::Status status = connection.Check(local ? local->Finish() : call->Finish());
  local.reset();
  call.reset();
  writer.AwaitRelease();
  return status.ok() ? absl::UnavailableError("the server ended the stream") : status;
}

absl::StatusOr<Reply> Model::Evaluate(const Request& request) const {
  v1::EvaluateRequest message;
  message.set_model(*handle_);
  return connection_->Evaluate(request, message, Encoder(*connection_));
}

absl::StatusOr<Reply> Model::ValueAndGradient(NamedArrays inputs) const {
  return Evaluate({.inputs = std::move(inputs), .gradient = true});
}

Stream Model::OpenStream() const {
  auto state = std::make_unique<Stream::State>();
  state->connection = connection_;
  state->model = handle_;
  return Stream(std::move(state));
}

absl::StatusOr<Tape> Model::Record(const Request& request) const {
  v1::EvaluateRequest message;
  message.set_model(*handle_);
  Tape tape;
  tape.connection_ = connection_;
  GP_ASSIGN_OR_RETURN(
      tape.forward_, connection_->Evaluate(request, message, Encoder(*connection_), &tape.handle_));
  return tape;
}

absl::StatusOr<Explanation> Model::Explain(const Request& request, bool source, bool loops) const {
  if (loops) GP_RETURN_IF_ERROR(connection_->Require("show a kernel's loops"));
  v1::ExplainRequest message;
  message.set_source(source);
  message.set_loops(loops);
  message.mutable_call()->set_model(*handle_);
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(request, *message.mutable_call()));
  GP_ASSIGN_OR_RETURN(const auto response, connection_->Call(&Stub::Explain, message));
  return Decode(response);
}

absl::StatusOr<NamedArrays> Model::Constrain(const Array& flat) const {
  v1::ConstrainRequest message;
  message.set_model(*handle_);
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(flat, *message.mutable_flat()));
  GP_ASSIGN_OR_RETURN(auto response, connection_->Call(&Stub::Constrain, message));
  return Decode(*response.mutable_parameters(), *connection_);
}

absl::StatusOr<Array> Model::Unconstrain(const NamedArrays& parameters) const {
  v1::UnconstrainRequest message;
  message.set_model(*handle_);
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(parameters, *message.mutable_parameters()));
  GP_ASSIGN_OR_RETURN(auto response, connection_->Call(&Stub::Unconstrain, message));
  return Decode(*response.mutable_flat(), *connection_);
}

absl::StatusOr<FitResult> Model::Fit(
    const FitRequest& request, const std::function<bool(const FitProgress&)>& progress) const {
  if (request.level != 0) GP_RETURN_IF_ERROR(connection_->Require("compute intervals"));
  v1::FitRequest message;
  message.set_model(*handle_);
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(request, message));

  Connection::Context context(*connection_);
  const auto reader = connection_->stub().Fit(&context, message);
  v1::FitResponse event;
  while (reader->Read(&event)) {
    if (!event.has_progress() || !progress || progress(Decode(event.progress()))) continue;
    context.TryCancel();
    return absl::CancelledError("the fit was cancelled");
  }
  GP_RETURN_IF_ERROR(connection_->Check(reader->Finish()));
  if (!event.has_result()) return absl::InternalError("the fit ended without a result");
  return Decode(*event.mutable_result(), *connection_);
}

absl::StatusOr<NamedArrays> Model::Fitted() const {
  v1::GetFittedRequest message;
  message.set_model(*handle_);
  GP_ASSIGN_OR_RETURN(auto response, connection_->Call(&Stub::GetFitted, message));
  return Decode(*response.mutable_facts(), *connection_);
}

absl::StatusOr<Prediction> Model::Predict(const PredictRequest& request) const {
  v1::PredictRequest message;
  message.set_model(*handle_);
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(request, message));

  Connection::Context context(*connection_);
  const auto reader = connection_->stub().Predict(&context, message);
  std::vector<v1::PredictResponse> chunks;
  for (v1::PredictResponse chunk; reader->Read(&chunk);) chunks.emplace_back().Swap(&chunk);
  GP_RETURN_IF_ERROR(connection_->Check(reader->Finish(), "Predict"));
  return Decode(chunks, *connection_);
}

absl::StatusOr<Client> Client::Connect(std::string address, const Credentials& credentials) {
  address = OrVariable(address, "GRADPORT_SERVER");
  if (address.empty()) return StartPrivate();
  GP_ASSIGN_OR_RETURN(Route route, RouteTo(address, credentials));
  Client client(std::make_shared<Connection>(std::move(route), nullptr));
  GP_RETURN_IF_ERROR(client.Info().status());
  return client;
}

absl::StatusOr<Client> Client::StartPrivate(const PrivateServerOptions& options) {
  GP_ASSIGN_OR_RETURN(auto server,
                      PrivateServer::Start(options.program, options.device, options.state_dir));
  Route route = {server->address()};
  return Client(std::make_shared<Connection>(std::move(route), std::move(server)));
}

const std::string& Client::address() const { return connection_->address(); }

absl::StatusOr<ServerInfo> Client::Info() const {
  GP_ASSIGN_OR_RETURN(const auto response, connection_->Call(&Stub::GetInfo, {}, /*quick=*/true));
  return Decode(response);
}

absl::StatusOr<DeviceList> Client::Devices() const {
  GP_ASSIGN_OR_RETURN(const auto response, connection_->Call(&Stub::ListDevices, {}));
  return Decode(response);
}

absl::StatusOr<Array> Client::Upload(const Array& array) const {
  return connection_->Upload(array);
}

absl::StatusOr<Array> Client::UploadFile(const std::string& path, bool sharded) const {
  return connection_->UploadFile(path, sharded);
}

absl::StatusOr<Array> Client::Download(const Array& array, Order order) const {
  if (!array.resident()) return array.As(array.dtype());
  v1::DownloadRequest request;
  request.set_handle(array.handle());
  request.set_order(Encode(order));
  Connection::Context context(*connection_);
  return connection_->Receive(*connection_->stub().Download(&context, request));
}

absl::StatusOr<Inspection> Client::Inspect(const Source& source,
                                           const std::vector<std::string>& only_outputs,
                                           const std::vector<std::string>& integrate) const {
  v1::InspectRequest message;
  message.mutable_integrate()->Assign(integrate.begin(), integrate.end());
  message.mutable_only_outputs()->Assign(only_outputs.begin(), only_outputs.end());
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(source, message));
  const auto response = connection_->Call(&Stub::Inspect, message);
  GP_RETURN_IF_ERROR(connection_->NoteAge(response.status()));
  return Decode(*response);
}

absl::StatusOr<Model> Client::Compile(const Definition& definition) const {
  v1::ModelDefinition message;
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(definition, message));
  const auto response = connection_->Call(&Stub::Compile, message);
  GP_RETURN_IF_ERROR(connection_->NoteAge(response.status()));
  Model model;
  model.connection_ = connection_;
  model.handle_ = connection_->Adopt(response->handle());
  model.info_ = Decode(*response);
  return model;
}

absl::StatusOr<Reply> Client::Evaluate(const Definition& definition, const Request& request) const {
  v1::EvaluateRequest message;
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(definition, *message.mutable_definition()));
  absl::StatusOr<Reply> reply = connection_->Evaluate(request, message, std::move(encoder));
  GP_RETURN_IF_ERROR(connection_->NoteAge(reply.status()));
  return reply;
}

absl::StatusOr<DeviceList> LocalDevices(const PrivateServerOptions& options) {
  GP_ASSIGN_OR_RETURN(const auto process,
                      ServerProcess::Start(options.program, {"--list-devices"}));
  GP_ASSIGN_OR_RETURN(const std::string json, process->ReadUntil(EOF));
  v1::DeviceList message;
  google::protobuf::util::JsonParseOptions lenient;
  lenient.ignore_unknown_fields = true;
  if (!google::protobuf::util::JsonStringToMessage(json, &message, lenient).ok()) {
    return absl::InternalError(absl::StrCat("gradport-server listed its devices as: ", json));
  }
  return Decode(message);
}

}  // namespace gradport::client
