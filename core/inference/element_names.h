// Names array elements in messages as the clients' tables do: "sigma", "a[north]", "W[north, 2]".
#pragma once

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/inference/axes.h"

namespace gradport::inference {

// Names that a caller prefers, such as R's for a formula's coefficients. An array has one for each
// element, in row-major order. An element whose name is empty or missing keeps its usual one.
using GivenNames = std::map<std::string, std::vector<std::string>>;

class ElementNames {
 public:
  // Which axes use their labels: all, or only those that the codes of some data index.
  enum class Labelled : bool { kAll, kGroups };

  // An array that was not added, and an axis with no labels, get positions from 0.
  ElementNames() = default;
  // Adds the model's parameters, the integrated ones too.
  explicit ElementNames(Model& model, Labelled labelled = Labelled::kAll);

  void AddOutputs(Model& model);
  void AddAxis(const std::string& array, Axis axis);  // It follows the array's earlier axes.
  void Override(GivenNames given) { given_ = std::move(given); }

  // `position` counts in row-major order.
  std::string Of(const std::string& array, const Shape& shape, int64_t position) const;
  // `position` is in the flat vector. A simplex or a correlation factor has fewer unconstrained
  // numbers than elements, so it is named as a whole.
  std::string OfFlat(const ParameterLayout& parameter, int64_t position) const;

 private:
  std::map<std::string, std::vector<std::shared_ptr<const Axis>>> axes_;  // Null if unknown.
  GivenNames given_;
};

// Returns the parameter that holds this position of the flat vector.
const ParameterLayout& ParameterAt(const Model& model, int64_t position);

}  // namespace gradport::inference
