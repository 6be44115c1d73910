// The marginal target of a model, prepared for calls whose inputs have given types and shapes.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/laplace/marginal.h"
#include "core/model/evaluator.h"
#include "core/model/formulation.h"
#include "core/model/model.h"

namespace gradport {

using Formulating = absl::FunctionRef<absl::StatusOr<Formulation>(const Query&)>;

// A run of consecutive elements in a vector.
struct Stretch {
  int64_t offset = 0, size = 0;
};

struct Integral {
  // A slot of `point` that is differentiated. The elements of all such slots, end to end, are
  // called the *point's numbers*, and `numbers` is this slot's place among them.
  struct Variable {
    size_t slot = 0;
    Stretch numbers;
  };

  // `point` is a query for the value at one point. `modes` has a slot for each integrated
  // parameter.
  static absl::StatusOr<std::shared_ptr<const Integral>> Create(
      Query point, const std::vector<Slot>& modes, Formulating formulate, Model& model,
      const std::shared_ptr<const BoundData>& data);

  // Returns `point` with the slots of `modes` appended.
  Query JointQuery() const;
  // Cuts `numbers` into one view for each slot of `modes`, and appends the views to `arguments`.
  void AddModes(absl::Span<const double> numbers, std::vector<Argument>& arguments) const;
  const Variable& VariableNamed(const std::string& name) const;
  int64_t size() const;  // The count of the point's numbers.

  Query point;  // Its variables are float64, and on the host.
  std::vector<Slot> modes;
  std::vector<Variable> variables;
  std::vector<std::string> warnings;
  std::unique_ptr<const laplace::Marginal> marginal;
  std::unique_ptr<const Evaluator> joint;  // Evaluates JointQuery, to explain failures.

  std::shared_ptr<const BoundData> data;
  // Where the other parameters and the integrated ones lie in the joint model's flat vector.
  std::vector<Stretch> flat_in_joint, modes_in_joint;
};

HostView ViewAs(const Shape& shape, const double* numbers);

}  // namespace gradport
