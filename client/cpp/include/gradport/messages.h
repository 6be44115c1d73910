// The requests and replies of calls. They mirror proto/gradport/v1, which documents each field in
// full.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gradport/array.h"
#include "gradport/formula.h"

namespace gradport::client {

// A model as a flat list of nodes, which refer to earlier ones by position.
struct Graph {
  struct Node {
    std::string op;
    std::vector<int> args;
    std::map<std::string, int> keywords;
    std::string name;
    std::string constraint;
    Array literal;
    std::optional<std::string> text;  // In place of `literal`: a label.
  };

  // Each returns the position of the new node.
  int Add(Node node) {
    nodes.push_back(std::move(node));
    return static_cast<int>(nodes.size()) - 1;
  }
  int Variable(std::string name) { return Add({.op = "variable", .name = std::move(name)}); }
  int Literal(Array value) { return Add({.op = "literal", .literal = std::move(value)}); }
  int Call(std::string op, std::vector<int> args, std::map<std::string, int> keywords = {}) {
    return Add({.op = std::move(op), .args = std::move(args), .keywords = std::move(keywords)});
  }

  std::vector<Node> nodes;
  std::vector<int> target;    // The target is the sum of all elements of these.
  std::optional<int> result;  // In place of a target: a result of any shape.
  std::map<std::string, int> outputs;
};

// Text in the model language, or a graph.
using Source = std::variant<std::string, Graph>;

enum class Role : uint8_t { kData, kParam, kInput, kFree };

struct Inspection {
  std::vector<std::pair<std::string, Role>> names;  // In order of appearance.
  std::vector<std::string> outputs;
  std::vector<std::string> only_groups;       // Names whose labels need not keep their codes.
  std::vector<std::string> takes_new_labels;  // Names whose new rows may hold unseen labels.
};

enum class Schedule : uint8_t { kAuto, kGpu, kCpu };
enum class Scatter : uint8_t {
  kAuto,
  kPrivateCopies,
  kSortedSegments,
  kLocalAtomics,
  kGlobalAtomics,
};

struct Definition {
  Source source;
  NamedArrays data;               // Fixed for the life of the model.
  DType dtype = DType::kFloat64;  // Or kFloat32.
  Schedule schedule = Schedule::kAuto;
  Scatter scatter = Scatter::kAuto;
  // For prediction, from Model::Fitted: `data` is new rows, and sizes and codes stay as fitted.
  std::optional<NamedArrays> fitted;
  std::vector<std::string> integrate;  // Parameters to integrate out.
  int quadrature = 0;                  // Gauss-Hermite nodes. 0 and 1 mean Laplace's approximation.
};

struct ModelInfo {
  struct Axis {
    std::string codes_of;
    std::string columns_of;
    std::vector<std::string> names;
    bool rows = false;  // It runs along the rows of the data.
  };
  struct Parameter {
    std::string name;
    Shape shape;
    int64_t flat_offset = 0;
    int64_t flat_size = 0;
    std::vector<Axis> axes;  // The labels along each axis, where they are known.
  };
  std::vector<Parameter> parameters;
  int64_t flat_size = 0;
  std::vector<std::string> outputs;
  std::string device;
  std::vector<std::string> warnings;   // Show these to the user, as those of every reply.
  std::vector<Parameter> integrated;   // They are not in `parameters` or the flat vector.
  std::vector<Parameter> output_axes;  // The outputs whose shapes are known at compile time.
};

struct Request {
  // The point: by name in natural units, or flat and unconstrained. A flat matrix is a batch with
  // one point a row.
  NamedArrays inputs;
  Array flat;
  bool log_jacobian = false;
  std::vector<std::string> batched;  // The inputs that have a leading axis of points.

  std::vector<std::string> wrt;  // By default the parameters, or the floating free names.
  std::vector<std::string> outputs;
  bool skip_value = false;

  // With any seed, derivatives are those of the sum of seed * array.
  bool gradient = false;
  Array seed;
  NamedArrays output_seeds;

  // A direction, for derivatives along it or, with `hvp`, for the Hessian times it.
  NamedArrays tangents;
  Array flat_tangent;
  bool hvp = false;
  bool hessian = false;
  bool dense_jacobian = false;

  Order order = Order::kRowMajor;  // Of the results.
  bool resident = false;           // Results other than scalars come as resident arrays.
  bool time_kernels = false;
  // May run in one batch with concurrent calls of the same kind. Such a reply is not repeatable.
  bool merge = false;
};

struct Reply {
  // blocks[of][by] has the shape of `of` followed by that of `by`. The empty name is the flat
  // vector or, as a Jacobian's `of`, the result.
  using Blocks = std::map<std::string, NamedArrays>;

  // A point outside the model's domain. Its target is -inf and its derivatives are zero.
  struct Failure {
    int64_t point = 0;
    std::string message;
  };

  Array value;
  NamedArrays outputs;
  NamedArrays gradient;
  Array flat_gradient;

  Array value_tangent;
  NamedArrays output_tangents;
  NamedArrays hvp;
  Array flat_hvp;
  Blocks hessian;
  Blocks dense_jacobian;

  std::vector<Failure> failures;
  std::string device;
  bool repeatable = true;
  double kernel_seconds = 0;
  std::vector<double> each_kernel_seconds;
  int merged_calls = 0;  // The calls in its batch, if it was merged with others.
  std::vector<std::string> warnings;
  bool by_differences = false;  // The second derivatives are differences of exact gradients.
};

struct FitRequest {
  NamedArrays start;   // For any of the parameters. For a bare expression, the names to optimise.
  NamedArrays inputs;  // Held fixed.
  bool minimize = false;
  uint64_t seed = 0;
  std::vector<std::string> outputs;
  int64_t max_iterations = 0;  // 0 selects the server's default, as in the next.
  int64_t max_hessian_size = 0;
  double level = 0;           // Of the intervals. 0 means 0.95.
  bool robust = false;        // Sandwich standard errors.
  Array clusters;             // An ID for each row, for cluster-robust errors.
  bool allow_bounds = false;  // An estimate on a bound of its constraint counts as converged.
  // Asks for FitResult::uncertainty, with at most this many numbers about integrated parameters.
  int64_t max_uncertainty_size = 0;
  std::vector<FormulaReply::Report> reports;  // For a formula's model, from its FormulaReply.
};

struct FitProgress {
  std::string method;
  int64_t iteration = 0;
  int64_t evaluations = 0;
  double value = 0;
  double seconds = 0;
};

struct FitResult {
  // These have the same numbers as a job's result `outcomes`. A newer server may add others.
  enum class Outcome : uint8_t {
    kUnknown,
    kConverged,
    kDiverged,
    kSingular,
    kStalled,
    kIterationLimit,
    kBadStart
  };

  bool converged = false;
  Outcome outcome = Outcome::kUnknown;
  std::string message;
  std::vector<std::string> warnings;

  double value = 0;
  std::vector<std::string> parameters;  // In order of declaration, which is that of `covariance`.
  NamedArrays estimate;
  Array flat;
  NamedArrays outputs;

  // These three need a dense Hessian, and a fit that converged or in which only some estimates
  // diverged. A diverged estimate has NaN.
  NamedArrays std_error;
  NamedArrays output_std_error;
  Array covariance;

  int64_t iterations = 0;
  int64_t evaluations = 0;
  std::string device;

  // Parameters that were integrated out. They are in `estimate`, but not in `flat` or `covariance`.
  std::vector<std::string> integrated;
  // Wald intervals and p-values, for each estimate that has a standard error.
  NamedArrays lower;
  NamedArrays upper;
  NamedArrays p_value;
  NamedArrays output_lower;
  NamedArrays output_upper;
  NamedArrays output_p_value;
  double level = 0;
  int64_t rows = 0;
  double aic = 0;
  double bic = 0;
  NamedArrays uncertainty;  // On request, for PredictRequest.
};

struct PredictRequest {
  // As in FitResult. Without `uncertainty` there are no errors or intervals.
  NamedArrays estimate;
  NamedArrays uncertainty;
  std::vector<std::string> integrated;
  NamedArrays inputs;
  std::vector<std::string> outputs;
  double level = 0;
  bool population = false;  // Puts all group effects at the centre of their distribution.
};

struct Prediction {
  NamedArrays outputs;
  NamedArrays std_error;
  NamedArrays lower;
  NamedArrays upper;
  std::vector<std::string> warnings;
};

struct Explanation {
  struct Kernel {
    std::string name;
    int64_t rows = 0;
    int64_t groups = 0;
    int64_t group_size = 0;
    std::vector<std::string> reads;
    std::string computes;
    std::string reason;      // Why it cannot be part of an earlier kernel.
    std::vector<int> lines;  // The model's lines that it computes or differentiates.
    std::string loops;
  };
  std::string device;
  std::string schedule;
  std::vector<Kernel> kernels;
  std::map<std::string, int> passes;  // Full reads in one call, for each array on the device.
  std::vector<std::string> notes;
  int64_t data_bytes = 0;
  int64_t derived_bytes = 0;
  int64_t arena_bytes = 0;
  bool repeatable = true;
  std::string source;
  std::vector<std::string> warnings;
};

struct Device {
  int index = 0;
  std::string name;
  std::string vendor;
  std::string driver;
  bool gpu = false;
  int compute_units = 0;
  int64_t memory_bytes = 0;
  int64_t max_buffer_bytes = 0;
};

struct DeviceList {
  std::vector<Device> devices;
  std::vector<std::string> advice;  // Why a device seems to be missing, and what to do.
};

// What a tenant holds.
struct Usage {
  int64_t device_bytes = 0;
  int64_t peak_device_bytes = 0;
  int64_t programs_built = 0;
  int64_t arrays = 0;  // Live handles of each kind.
  int64_t models = 0;
  int64_t tapes = 0;
};

// One process of gradport-server-mpi.
struct Rank {
  std::string host;
  std::string device;
  int64_t device_bytes = 0;
  int64_t peak_device_bytes = 0;
};

struct ServerInfo {
  std::string version;
  Device device;
  std::string tenant;
  Usage usage;
  // By the names of the fields of Limits in service.proto, such as "max_batch".
  std::map<std::string, double> limits;
  std::vector<Rank> ranks;  // Empty for an ordinary server.
};

}  // namespace gradport::client
