// The C++ client of gradport.
//
//   Client client = Client::Connect().value();
//   Model model = client.Compile({.source = "sum(softplus(X @ b))", .data = {{"X", X}}}).value();
//   Reply reply = model.ValueAndGradient({{"b", b}}).value();
//   Eigen::VectorXd gradient = To<Eigen::VectorXd>(reply.gradient["b"]).value();
//
// Clients, models, tapes and arrays are cheap to copy and safe to share between threads. What they
// hold on the server is released with their last copy, and the connection lasts as long as any.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "gradport/array.h"
#include "gradport/containers.h"
#include "gradport/formula.h"
#include "gradport/messages.h"
#include "gradport/sampling.h"

namespace gradport::client {

class Connection;

// A point whose forward pass has run, for seeds that are known only later.
class Tape {
 public:
  const Reply& forward() const { return forward_; }

  // The gradient for a seed of the result's shape. Any number of calls may follow one recording.
  absl::StatusOr<Reply> Backward(Array seed) const;
  // Anything else at the recorded point, which `request` leaves out.
  absl::StatusOr<Reply> Evaluate(const Request& request) const;

 private:
  friend class Model;
  Tape() = default;

  std::shared_ptr<Connection> connection_;
  std::shared_ptr<const std::string> handle_;
  Reply forward_;
};

// The fastest way to evaluate one model many times. For one thread at a time. It stays usable
// after an error.
class Stream {
 public:
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  absl::StatusOr<Reply> Evaluate(const Request& request);

 private:
  friend class Model;
  struct State;
  explicit Stream(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

class Model {
 public:
  const ModelInfo& info() const { return info_; }

  // A point outside the model's domain is no error: see Reply::failures.
  absl::StatusOr<Reply> Evaluate(const Request& request) const;
  absl::StatusOr<Reply> ValueAndGradient(NamedArrays inputs) const;
  Stream OpenStream() const;
  // Evaluates, and keeps the point on the server.
  absl::StatusOr<Tape> Record(const Request& request) const;

  // How `request` would run. It may leave parameters out. `source` adds the OpenCL C, and `loops`
  // each kernel's loops.
  absl::StatusOr<Explanation> Explain(const Request& request = {.gradient = true},
                                      bool source = false, bool loops = false) const;

  // From a flat, unconstrained vector to parameters in natural units, and back.
  absl::StatusOr<NamedArrays> Constrain(const Array& flat) const;
  absl::StatusOr<Array> Unconstrain(const NamedArrays& parameters) const;

  // Maximises the target, on the server. Not converging is no error: see FitResult::converged.
  // If `progress` returns false, the fit stops with CANCELLED.
  absl::StatusOr<FitResult> Fit(const FitRequest& request = {},
                                const std::function<bool(const FitProgress&)>& progress = {}) const;
  // For Definition::fitted.
  absl::StatusOr<NamedArrays> Fitted() const;
  // Outputs with errors and intervals. This model is over the new rows, and has Definition::fitted.
  absl::StatusOr<Prediction> Predict(const PredictRequest& request) const;

  // Draws from the posterior, on the server. If `progress` stops it, the result has the draws so
  // far, or is CANCELLED if there are none.
  absl::StatusOr<SampleResult> Sample(const SampleRequest& request = {},
                                      const ProgressListener& progress = {}) const;
  // The same, for draws that would not fit in memory. If a listener stops it, it is CANCELLED.
  absl::StatusOr<SampleSummary> StreamDraws(const SampleRequest& request, const DrawsListener& take,
                                            const ProgressListener& progress = {}) const;
  // Of the parameters and outputs. Its warnings refer to the choices in `sampled`.
  absl::StatusOr<SampleSummary> Summarize(const Draws& draws, SampleRequest sampled = {}) const;
  // For Draws::flat. With the same inputs and seed, it gives what Sample would have.
  absl::StatusOr<Draws> Generate(const Array& flat, const Quantities& quantities,
                                 const NamedArrays& inputs = {}, uint64_t seed = 0) const;

 private:
  friend class Client;
  Model() = default;

  std::shared_ptr<Connection> connection_;
  std::shared_ptr<const std::string> handle_;
  ModelInfo info_;
};

struct PrivateServerOptions {
  std::string device;     // "gpu", "cpu" or an index. Empty leaves the choice to the server.
  std::string program;    // By default gradport-server, beside this executable or on the PATH.
  std::string state_dir;  // For jobs.
};

// An empty one is taken from GRADPORT_TOKEN, GRADPORT_SERVER_CA, GRADPORT_CLIENT_CERT or
// GRADPORT_CLIENT_KEY.
struct Credentials {
  std::string token;
  // Paths of PEM files, for an address that starts with tls://.
  std::string ca;    // Who signed the server's certificate. By default, one that the system trusts.
  std::string cert;  // The client's own, for mutual TLS.
  std::string key;
};

class Client {
 public:
  // Connects to HOST:PORT, tls://HOST:PORT or unix:PATH, never through a proxy. With no address it
  // takes the variable GRADPORT_SERVER, and without that it starts a private server.
  static absl::StatusOr<Client> Connect(std::string address = "",
                                        const Credentials& credentials = {});
  // Starts a server that only this user can reach. It ends with the connection or this process.
  static absl::StatusOr<Client> StartPrivate(const PrivateServerOptions& options = {});

  const std::string& address() const;
  absl::StatusOr<ServerInfo> Info() const;
  absl::StatusOr<DeviceList> Devices() const;

  // Between host memory and the device, in chunks. Every call uploads large host arrays by itself,
  // so Upload is for an array that several calls or models share.
  absl::StatusOr<Array> Upload(const Array& array) const;
  // Has the server read an .npy file, whose path is relative to its --data-dir. `sharded` is as
  // Array::Sharded.
  absl::StatusOr<Array> UploadFile(const std::string& path, bool sharded = false) const;
  absl::StatusOr<Array> Download(const Array& array, Order order = Order::kRowMajor) const;

  // The names that a model uses, and their roles. With `only_outputs`, those that predicting needs.
  absl::StatusOr<Inspection> Inspect(const Source& source,
                                     const std::vector<std::string>& only_outputs = {},
                                     const std::vector<std::string>& integrate = {}) const;
  // Writes the model that a formula stands for. Call it with no data to learn which columns it
  // uses.
  absl::StatusOr<FormulaReply> Formula(const FormulaRequest& request) const;
  absl::StatusOr<Model> Compile(const Definition& definition) const;
  // Compiles and evaluates in one call.
  absl::StatusOr<Reply> Evaluate(const Definition& definition, const Request& request) const;

 private:
  friend class Jobs;
  explicit Client(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  std::shared_ptr<Connection> connection_;
};

// The devices of this machine. It works even when no server could start.
absl::StatusOr<DeviceList> LocalDevices(const PrivateServerOptions& options = {});

}  // namespace gradport::client
