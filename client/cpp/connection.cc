#include "client/cpp/connection.h"

#include <utf8.h>

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "client/cpp/local_channel.h"

namespace gradport::client {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr int kPingMilliseconds = 10'000;  // Servers drop a client that pings within 5 s.
constexpr int kAnswerMilliseconds = 15'000;
constexpr size_t kLeastBytesForLocal = size_t{8} << 20;  // A local channel takes some time to open.

std::shared_ptr<grpc::Channel> OpenChannel(const Route& route) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  // Proxy variables are set for the web, and would divert even loopback.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // Retries cost a copy of every message, and would count a handle twice.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A shared subchannel would carry an earlier client's failure and back-off over to this one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Pings find a server that has stopped answering, however long a call may rightly take.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingMilliseconds);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kAnswerMilliseconds);
  arguments.SetInt("grpc.http2.ping_timeout_ms", kAnswerMilliseconds);  // What newer gRPC obeys.
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel(route.target, route.security, arguments);
}

}  // namespace

Connection::Context::Context(const Connection& connection) {
  const std::string& token = connection.route_.token;
  if (!token.empty()) AddMetadata("authorization", "Bearer " + token);
}

Connection::Connection(Route route, std::unique_ptr<PrivateServer> server)
    : route_(std::move(route)),
      server_(std::move(server)),
      channel_(OpenChannel(route_)),
      stub_(channel_) {}

absl::Status Connection::Check(const grpc::Status& status, absl::string_view call) const {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code == absl::StatusCode::kUnimplemented && status.error_message().empty())
    return TooOld(absl::StrCat("does not have ", call));
  for (const v1::DType dtype : {v1::DTYPE_INT8, v1::DTYPE_UINT8, v1::DTYPE_INT16}) {
    if (absl::EndsWith(status.error_message(), absl::StrCat("dtype ", dtype, " is unknown")))
      return TooOld("cannot take integers of 8 or 16 bits");
  }
  if (code != absl::StatusCode::kUnavailable && code != absl::StatusCode::kDeadlineExceeded) {
    return {code, status.error_message()};
  }
  return {code, absl::StrCat("no answer from the gradport server at ", address(), ": ",
                             status.error_message())};
}

absl::Status Connection::TooOld(absl::string_view lack) const {
  return absl::UnimplementedError(absl::StrCat("the server at ", address(), " ", lack,
                                               ": it is older than this client, so upgrade it"));
}

absl::Status Connection::Require(absl::string_view ability) {
  if (known_to_be_recent_) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const v1::ServerInfo info, Call(&Stub::GetInfo, {}, /*quick=*/true));
  if (info.revision() == 0) return TooOld(absl::StrCat("cannot ", ability));
  known_to_be_recent_ = true;
  return absl::OkStatus();
}

absl::Status Connection::NoteAge(const absl::Status& refusal) {
  if (!absl::IsInvalidArgument(refusal) || !absl::IsUnimplemented(Require("read the model")))
    return refusal;
  return Invalid(refusal.message(),
                 "\nThe server is older than this client. It has no loops or strings, and fewer ",
                 "functions");
}

absl::StatusOr<Array> Connection::Upload(const Array& array) {
  if (array.resident()) return array;
  GP_RETURN_IF_ERROR(array.As(array.dtype()).status());
  v1::ArrayChunk chunk;
  EncodeHeader(array, *chunk.mutable_header());
  GP_ASSIGN_OR_RETURN(const Array stored, Send(std::move(chunk), array.bytes()));
  return array.sharded() ? stored.Sharded() : stored;
}

absl::StatusOr<Array> Connection::UploadFile(const std::string& path, bool sharded) {
  if (!utf8::is_valid(path.begin(), path.end())) return Invalid("the file's path is not UTF-8");
  GP_RETURN_IF_ERROR(Require("read arrays from its own files"));
  v1::ArrayChunk chunk;
  chunk.mutable_header()->set_file(path);
  chunk.mutable_header()->set_sharded(sharded);
  GP_ASSIGN_OR_RETURN(const Array stored, Send(std::move(chunk), ""));
  return sharded ? stored.Sharded() : stored;
}

absl::StatusOr<Array> Connection::Send(v1::ArrayChunk chunk, absl::string_view bytes) {
  if (const auto local = bytes.size() < kLeastBytesForLocal
                             ? nullptr
                             : LocalChannel::Open(*this, v1::OpenRequest::PURPOSE_UPLOAD)) {
    local->Upload(std::move(chunk), bytes);
    GP_RETURN_IF_ERROR(Check(local->Finish()));
    return Decode(local->uploaded(), *this);
  }
  Context context(*this);
  v1::Array stored;
  const auto writer = stub_.Upload(&context, &stored);
  do {
    const absl::string_view part = bytes.substr(0, kChunkBytes);
    bytes.remove_prefix(part.size());
    chunk.mutable_data()->assign(part.data(), part.size());
    if (!writer->Write(chunk)) break;  // Finish says why.
    chunk.clear_header();
  } while (!bytes.empty());
  writer->WritesDone();
  GP_RETURN_IF_ERROR(Check(writer->Finish()));
  return Decode(stored, *this);
}

std::shared_ptr<const std::string> Connection::Adopt(std::string handle) {
  return {new std::string(std::move(handle)),
          [self = shared_from_this()](const std::string* owned) {
            v1::ReleaseRequest request;
            request.add_handles(*owned);
            delete owned;
            // If it fails, the handle or the server is gone already.
            self->Call(&Stub::Release, request, /*quick=*/true).IgnoreError();
          }};
}

absl::StatusOr<Reply> Connection::Evaluate(const Request& request, v1::EvaluateRequest& message,
                                           Encoder encoder,
                                           std::shared_ptr<const std::string>* tape) {
  GP_RETURN_IF_ERROR(encoder.Put(request, message));
  message.set_keep_tape(tape != nullptr);
  GP_ASSIGN_OR_RETURN(auto response, Call(&Stub::Evaluate, message));
  if (tape != nullptr) *tape = Adopt(response.tape());
  return Decode(response, *this);
}

absl::StatusOr<Array> Connection::Receive(grpc::ClientReader<v1::ArrayChunk>& reader) {
  v1::Array whole;
  for (v1::ArrayChunk chunk; reader.Read(&chunk);) {
    if (chunk.has_header()) {
      whole = chunk.header();
      int64_t bytes = ByteSize(Decode(whole.dtype()));
      for (const int64_t size : whole.shape()) bytes *= size;
      whole.mutable_data()->reserve(bytes);
    }
    *whole.mutable_data() += chunk.data();
  }
  GP_RETURN_IF_ERROR(Check(reader.Finish()));
  Array array = Decode(whole, *this);
  GP_RETURN_IF_ERROR(array.status());
  return array;
}

}  // namespace gradport::client
