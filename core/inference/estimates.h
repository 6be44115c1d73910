// A point of the flat vector and its uncertainty, in the model's own terms.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"
#include "core/inference/uncertainty.h"

namespace gradport::inference {

struct Estimates {
  struct Entry {
    std::string name;
    HostArray value;  // In natural units.
    std::optional<HostArray> std_error;
  };
  std::vector<Entry> parameters;  // In order of declaration.
  std::vector<Entry> outputs;
  std::optional<HostArray> covariance;  // Of the parameters' elements.
};

// Carries a covariance from the flat vector to the parameters and some outputs, to first order.
class DeltaMethod {
 public:
  // The host arrays that `inputs` views must outlive it. No kernel is built yet.
  static absl::StatusOr<DeltaMethod> Create(Model& model, const NamedArguments& inputs,
                                            std::vector<std::string> outputs = {});

  // Of the parameters and outputs together.
  int64_t elements() const;

  // With no uncertainty there are values alone. What has no standard error has NaN there and in
  // the covariance. INVALID_ARGUMENT if an output fails at `x`.
  absl::StatusOr<Estimates> Apply(const Vector& x, const Uncertainty& uncertainty = {}) const;

 private:
  DeltaMethod(FlatCall call, size_t parameters)
      : call_(std::move(call)),
        count_(call_.labels().size() / 2),
        first_parameter_(count_ - parameters) {}

  // The change in every element of the outputs and then the parameters.
  absl::StatusOr<Vector> Along(const Vector& x, const Vector& tangent) const;
  absl::Status AddErrors(const Vector& x, const Uncertainty& uncertainty,
                         Estimates& estimates) const;

  // It gives `count_` values, the outputs before the parameters, and then a tangent for each.
  FlatCall call_;
  size_t count_;
  size_t first_parameter_;
};

}  // namespace gradport::inference
