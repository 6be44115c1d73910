// A model's marginal target, for calls whose inputs have certain types.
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

// Where a piece of a vector lies.
struct Stretch {
  int64_t offset = 0, size = 0;
};

struct Integral {
  // A slot that is differentiated by. Their elements, end to end, are a *point's numbers*.
  struct Variable {
    size_t slot = 0;
    Stretch numbers;
  };

  // `point` asks for the value at one point. Each of `modes` is an integrated parameter's slot.
  static absl::StatusOr<std::shared_ptr<const Integral>> Create(
      Query point, const std::vector<Slot>& modes, Formulating formulate, Model& model,
      const std::shared_ptr<const BoundData>& data);

  // `point`, with the modes after its slots.
  Query JointQuery() const;
  // Appends the arguments for those slots, or for their tangents.
  void AddModes(absl::Span<const double> numbers, std::vector<Argument>& arguments) const;
  const Variable& VariableNamed(const std::string& name) const;
  int64_t size() const;  // Of a point's numbers.

  Query point;  // Its variables are float64, and on the host.
  std::vector<Slot> modes;
  std::vector<Variable> variables;
  std::vector<std::string> warnings;
  std::unique_ptr<const laplace::Marginal> marginal;
  std::unique_ptr<const Evaluator> joint;  // Of JointQuery. It explains failures.

  std::shared_ptr<const BoundData> data;
  // Where the flat vector and the modes lie in the joint model's flat vector.
  std::vector<Stretch> flat_in_joint, modes_in_joint;
};

HostView ViewAs(const Shape& shape, const double* numbers);

}  // namespace gradport
