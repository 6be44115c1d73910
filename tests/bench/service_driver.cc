// The C++ side of service.py, which measures the service apart from its kernels.
//
// usage: bench_service                             Serves until stdin closes, and does no work.
//        bench_service ADDRESS BARE ROWS SECONDS   Prints a line of JSON for each measurement.
#include <grpcpp/grpcpp.h>

#include <atomic>
#include <chrono>
#include <future>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>
#include <random>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "gradport/client.h"
#include "gradport/v1/service.grpc.pb.h"
#include "tests/bench/median.h"

namespace gradport::client {
namespace {

using Json = nlohmann::json;
using Clock = std::chrono::steady_clock;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr int kColumns = 64;
constexpr int kClients = 8;
constexpr int64_t kChunkBytes = 1 << 20;

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

void Print(const Json& result) { std::cout << result << '\n' << std::flush; }

// What gRPC costs by itself, with its default settings.
class BareService final : public v1::Gradport::Service {
 public:
  grpc::Status Upload(grpc::ServerContext* /*context*/, grpc::ServerReader<v1::ArrayChunk>* reader,
                      v1::Array* /*reply*/) final {
    for (v1::ArrayChunk chunk; reader->Read(&chunk);) {
    }
    return grpc::Status::OK;
  }

  grpc::Status EvaluateStream(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::EvaluateResponse, v1::EvaluateRequest>* stream) final {
    v1::EvaluateResponse reply;
    for (v1::EvaluateRequest request; stream->Read(&request);) {
      reply.mutable_flat_gradient()->Swap(request.mutable_flat());
      stream->Write(reply);
    }
    return grpc::Status::OK;
  }
};

void ServeBare() {
  BareService service;
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  std::cout << "listening on 127.0.0.1:" << port << '\n' << std::flush;
  std::cin.ignore(std::numeric_limits<std::streamsize>::max());
  server->Shutdown(std::chrono::system_clock::now());
}

v1::Gradport::Stub BareStub(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return {grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments)};
}

// Sends one chunk again and again, so not even the sender reads memory.
absl::StatusOr<double> BareUploadSeconds(const std::string& address, int64_t bytes) {
  v1::Gradport::Stub stub = BareStub(address);
  v1::ArrayChunk chunk;
  chunk.mutable_data()->assign(std::min(bytes, kChunkBytes), 'x');
  grpc::ClientContext context;
  v1::Array reply;
  const auto writer = stub.Upload(&context, &reply);
  const auto start = Clock::now();
  for (int64_t sent = 0; sent < bytes; sent += kChunkBytes) writer->Write(chunk);
  writer->WritesDone();
  const grpc::Status status = writer->Finish();
  if (!status.ok()) return absl::UnavailableError(status.error_message());
  return SecondsSince(start);
}

absl::StatusOr<double> MedianMicroseconds(double duration, absl::FunctionRef<absl::Status()> call) {
  GP_RETURN_IF_ERROR(call());
  std::vector<double> seconds;
  for (const auto start = Clock::now(); seconds.empty() || SecondsSince(start) < duration;) {
    const auto before = Clock::now();
    GP_RETURN_IF_ERROR(call());
    seconds.push_back(SecondsSince(before));
  }
  return 1e6 * Median(seconds);
}

// A call that is nearly all overhead, beside an echo of as many bytes.
absl::StatusOr<Json> RoundTrip(const Client& client, const std::string& bare, int size,
                               double duration) {
  const Eigen::VectorXd point = Eigen::VectorXd::Ones(size);
  const std::string text = "param x[" + std::to_string(size) + "]; target += x * x";
  GP_ASSIGN_OR_RETURN(const Model model, client.Compile({.source = text}));
  Stream stream = model.OpenStream();
  const Request request = {.flat = point, .gradient = true};
  GP_ASSIGN_OR_RETURN(const double ours, MedianMicroseconds(duration, [&] {
                        return stream.Evaluate(request).status();
                      }));

  v1::Gradport::Stub stub = BareStub(bare);
  grpc::ClientContext context;
  const auto echo = stub.EvaluateStream(&context);
  v1::EvaluateRequest message;
  v1::EvaluateResponse reply;
  message.mutable_flat()->set_data(std::string(request.flat.bytes()));
  GP_ASSIGN_OR_RETURN(const double theirs, MedianMicroseconds(duration, [&] {
                        const bool answered = echo->Write(message) && echo->Read(&reply);
                        return answered ? absl::OkStatus() : absl::UnavailableError("no echo");
                      }));
  return Json{{"bytes", request.flat.bytes().size()}, {"us", ours}, {"bare_us", theirs}};
}

// Gradients a second of all `streams` together, each with a thread and a point of its own.
absl::StatusOr<Json> Throughput(absl::Span<Stream> streams, bool merge, double duration) {
  std::atomic<int64_t> calls = 0;
  std::atomic<int64_t> company = 0;
  std::vector<Request> requests;
  std::vector<Eigen::VectorXd> expected;
  for (Stream& stream : streams) {
    requests.push_back(
        {.flat = Eigen::VectorXd(Eigen::VectorXd::Random(kColumns)), .gradient = true});
    GP_ASSIGN_OR_RETURN(const Reply alone, stream.Evaluate(requests.back()));
    GP_ASSIGN_OR_RETURN(expected.emplace_back(), To<Eigen::VectorXd>(alone.flat_gradient));
    requests.back().merge = merge;
  }

  const auto start = Clock::now();
  const auto loop = [&](size_t k) -> absl::Status {
    do {
      GP_ASSIGN_OR_RETURN(const Reply reply, streams[k].Evaluate(requests[k]));
      GP_ASSIGN_OR_RETURN(const auto gradient, To<Eigen::VectorXd>(reply.flat_gradient));
      if (!gradient.isApprox(expected[k], 1e-10)) return absl::InternalError("a gradient is wrong");
      ++calls;
      company += std::max(reply.merged_calls, 1);
    } while (SecondsSince(start) < duration);
    return absl::OkStatus();
  };
  std::vector<std::future<absl::Status>> threads(streams.size());
  for (size_t k = 0; k < streams.size(); ++k) threads[k] = std::async(std::launch::async, loop, k);
  for (auto& thread : threads) GP_RETURN_IF_ERROR(thread.get());
  return Json{{"per_second", static_cast<double>(calls) / SecondsSince(start)},
              {"mean_batch", static_cast<double>(company) / static_cast<double>(calls)}};
}

absl::StatusOr<Json> Merging(const std::string& address, const Definition& definition,
                             double duration) {
  std::vector<Stream> streams;
  for (int k = 0; k < kClients; ++k) {
    GP_ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
    GP_ASSIGN_OR_RETURN(const Model model, client.Compile(definition));
    streams.push_back(model.OpenStream());
  }
  // Builds the program of each width ahead of the timing. A merged call shares it with a batch.
  for (int width = 2; width <= kClients; width *= 2) {
    const Request batch = {.flat = RowMatrix::Zero(width, kColumns), .gradient = true};
    GP_RETURN_IF_ERROR(streams[0].Evaluate(batch).status());
  }
  Json result;
  const auto all = absl::MakeSpan(streams);
  GP_ASSIGN_OR_RETURN(result["one"], Throughput(all.first(1), /*merge=*/false, duration));
  GP_ASSIGN_OR_RETURN(result["apart"], Throughput(all, /*merge=*/false, duration));
  GP_ASSIGN_OR_RETURN(result["merged"], Throughput(all, /*merge=*/true, duration));
  return result;
}

absl::Status Measure(const std::string& address, const std::string& bare, int64_t rows,
                     double duration) {
  std::minstd_rand random(rows);
  const auto draw = [&] { return (static_cast<double>(random()) * 0x1p-30 - 1) / 8; };
  const RowMatrix design = RowMatrix::NullaryExpr(rows, kColumns, draw);
  const Eigen::VectorXi outcomes = (design.col(0).array() > 0).cast<int>();
  const int64_t bytes = design.size() * int64_t{sizeof(double)};

  GP_ASSIGN_OR_RETURN(const Client client, Client::Connect(address));
  // The first upload builds the kernel that repacks arrays.
  GP_RETURN_IF_ERROR(client.Upload(RowMatrix::Zero(1000, 2)).status());
  GP_ASSIGN_OR_RETURN(const double bare_seconds, BareUploadSeconds(bare, bytes));
  const auto start = Clock::now();
  GP_ASSIGN_OR_RETURN(const Array resident, client.Upload(design));
  Print({{"upload", {{"bytes", bytes}, {"s", SecondsSince(start)}, {"bare_s", bare_seconds}}}});

  Json trips;
  for (const int size : {100, 100'000}) {
    GP_ASSIGN_OR_RETURN(trips.emplace_back(), RoundTrip(client, bare, size, duration));
  }
  Print({{"round_trips", trips}});

  GP_ASSIGN_OR_RETURN(const Array y, client.Upload(outcomes));
  const Definition logistic = {
      .source = "data X, y; param b[cols(X)]; eta = X @ b; target += y * eta - softplus(eta)",
      .data = {{"X", resident}, {"y", y}}};
  GP_ASSIGN_OR_RETURN(const Json merging, Merging(address, logistic, duration));
  Print({{"merging", merging}});
  return absl::OkStatus();
}

}  // namespace
}  // namespace gradport::client

int main(int argc, char** argv) {
  if (argc != 5) {
    gradport::client::ServeBare();
    return 0;
  }
  const absl::Status status =
      gradport::client::Measure(argv[1], argv[2], std::stoll(argv[3]), std::stod(argv[4]));
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
