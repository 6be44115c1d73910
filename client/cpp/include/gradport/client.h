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

// A point that the server keeps, so that adjoint seeds can be sent later.
class Tape {
 public:
  const Reply& forward() const { return forward_; }

  // Returns the gradient for an adjoint seed of the result's shape. Any number of calls may follow
  // one recording.
  absl::StatusOr<Reply> Backward(Array seed) const;
  // Evaluates anything else at the recorded point. `request` must not give a point.
  absl::StatusOr<Reply> Evaluate(const Request& request) const;

 private:
  friend class Model;
  Tape() = default;

  std::shared_ptr<Connection> connection_;
  std::shared_ptr<const std::string> handle_;
  Reply forward_;
};

// A stream is the fastest way to evaluate one model many times. One thread may use it at a time. It
// stays usable after an error.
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

  // Describes how `request` would run. The request may leave parameters out. `source` adds the
  // OpenCL C, and `loops` each kernel's loops.
  absl::StatusOr<Explanation> Explain(const Request& request = {.gradient = true},
                                      bool source = false, bool loops = false) const;

  // These convert a flat, unconstrained vector to parameters in natural units, and back.
  absl::StatusOr<NamedArrays> Constrain(const Array& flat) const;
  absl::StatusOr<Array> Unconstrain(const NamedArrays& parameters) const;

  // Maximises the target, on the server. Not converging is no error: see FitResult::converged.
  // If `progress` returns false, the fit stops with CANCELLED.
  absl::StatusOr<FitResult> Fit(const FitRequest& request = {},
                                const std::function<bool(const FitProgress&)>& progress = {}) const;
  // Returns the sizes and codes that the model took from its data. Pass them as Definition::fitted
  // to predict on new rows.
  absl::StatusOr<NamedArrays> Fitted() const;
  // Computes outputs with standard errors and intervals. This model must have been compiled over
  // the new rows, with Definition::fitted.
  absl::StatusOr<Prediction> Predict(const PredictRequest& request) const;

  // Draws from the posterior, on the server. If `progress` stops it, the result has the draws so
  // far, or is CANCELLED if there are none.
  absl::StatusOr<SampleResult> Sample(const SampleRequest& request = {},
                                      const ProgressListener& progress = {}) const;
  // As Sample, but hands the draws to `take` as they come, so they need not fit in memory. It
  // returns CANCELLED if a listener stops it.
  absl::StatusOr<SampleSummary> StreamDraws(const SampleRequest& request, const DrawsListener& take,
                                            const ProgressListener& progress = {}) const;
  // Summarises the parameters and outputs in `draws`. The warnings refer to the choices in
  // `sampled`.
  absl::StatusOr<SampleSummary> Summarize(const Draws& draws, SampleRequest sampled = {}) const;
  // Computes more quantities from Draws::flat. With the same inputs and seed, they equal those that
  // Sample would have given.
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
  std::string state_dir;  // Where the server keeps jobs. Without it, it runs none.
};

// An empty field is taken from its environment variable: GRADPORT_TOKEN, GRADPORT_SERVER_CA,
// GRADPORT_CLIENT_CERT or GRADPORT_CLIENT_KEY.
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

  // Copies a host array to the device, and returns the resident array. Every call uploads large
  // arrays by itself, so this is needed only for an array that several calls or models share.
  absl::StatusOr<Array> Upload(const Array& array) const;
  // Has the server read an .npy file, whose path is relative to its --data-dir. `sharded` is as
  // Array::Sharded.
  absl::StatusOr<Array> UploadFile(const std::string& path, bool sharded = false) const;
  absl::StatusOr<Array> Download(const Array& array, Order order = Order::kRowMajor) const;

  // Lists the names that a model uses, with their roles. With `only_outputs`, it lists just those
  // that predicting these outputs needs.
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

// Lists this machine's devices. It works even when no server could start.
absl::StatusOr<DeviceList> LocalDevices(const PrivateServerOptions& options = {});

}  // namespace gradport::client
