// A graph compiled for a device: the one way from a graph to numbers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/device/device_array.h"
#include "core/graph/graph.h"
#include "core/plan/options.h"
#include "core/plan/signature.h"
#include "core/runtime/explanation.h"

namespace gradport {

// The arrays of a graph's fixed inputs, by name.
using DataArrays = absl::flat_hash_map<std::string, DeviceArrayPtr>;

struct RunTimes {
  double kernel_seconds = 0;        // By the device's clock.
  std::vector<double> each_kernel;  // In the order of Explanation::kernels.
};

// A *guarded* program tests the chain rule's products for zero, so that zero times infinity is
// zero. A *plain* program skips the test, and is faster. Each is built when it is first needed.
// Wherever a plain result is not NaN, the two agree in every bit. Results that stay on the device
// always come from the guarded program, since the host cannot search them for NaN.
enum class Guard : uint8_t {
  kAsNeeded,  // Plain, and then guarded if a result has a NaN.
  kPlain,
  kGuarded,
};

std::vector<Value> ValuesOf(absl::Span<const Signature::Port> ports);

// Whether any element is NaN. Always false unless `dtype` is float32 or float64.
bool HasNan(DType dtype, absl::string_view bytes);

class Executable {
 public:
  // Plans the signature's results. This adds nodes to their graph, but the executable does not
  // refer to the graph afterwards. It keeps alive the data that it reads. The first Run builds the
  // programs.
  static absl::StatusOr<std::unique_ptr<Executable>> Compile(Device& device,
                                                             const Signature& signature,
                                                             const DataArrays& data,
                                                             const PlanOptions& options = {});
  virtual ~Executable() = default;

  // Thread-safe. Arguments and results are in the signature's order.
  absl::StatusOr<std::vector<Result>> Run(absl::Span<const Argument> arguments,
                                          RunTimes* times = nullptr,
                                          Guard guard = Guard::kAsNeeded) const {
    return RunWith(guard, arguments, times);
  }
  // False if Guard makes no difference to this executable.
  virtual bool has_plain_form() const = 0;

  virtual const Explanation& explanation() const = 0;

 private:
  virtual absl::StatusOr<std::vector<Result>> RunWith(Guard guard,
                                                      absl::Span<const Argument> arguments,
                                                      RunTimes* times) const = 0;
};

// Runs an executable that takes no arguments, and whose results come to the host.
absl::StatusOr<std::vector<HostArray>> RunFixed(const Executable& executable);
// Computes nodes that depend on data alone.
absl::StatusOr<std::vector<HostArray>> EvaluateFixed(Device& device, absl::Span<const Value> values,
                                                     const DataArrays& data,
                                                     const PlanOptions& options = {});

}  // namespace gradport
