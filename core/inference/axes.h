// What the axes of a model's parameters and outputs stand for, so that clients can label results.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/model/model.h"

namespace gradport::inference {

// What the model does not show is empty.
struct Axis {
  std::string codes_of;    // Data whose codes index it.
  std::string columns_of;  // A data matrix, with a column for each position.
  // From that data's legend; or the IDs of a `factor`, or the expressions in a stacked matrix.
  std::vector<std::string> names;
  bool rows = false;  // It runs along the first axis of some data.

  bool operator==(const Axis&) const = default;
};

// By the parameter's name, with one entry for each of its axes.
using ParameterAxes = std::map<std::string, std::vector<Axis>>;

ParameterAxes DescribeAxes(Model& model);

struct OutputAxes {
  std::string name;
  Shape shape;
  std::vector<std::shared_ptr<const Axis>> axes;  // Null where nothing is known.
};

// Of the outputs that need only parameters and the data at hand.
std::vector<OutputAxes> DescribeOutputs(Model& model);

}  // namespace gradport::inference
