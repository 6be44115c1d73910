// Finds what the axes of a model's parameters and outputs stand for, so that results can be
// labelled. In `a[region]`, for example, the axis of `a` gets the labels of the data `region`.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/model/model.h"

namespace gradport::inference {

// A field is empty if the model's text and data do not reveal it.
struct Axis {
  std::string codes_of;    // The name of the data whose codes index this axis.
  std::string columns_of;  // The name of a data matrix that has a column for each position.
  // A label for each position. They come from that data's legend, from the IDs of a `factor`, or
  // from the expressions in a stacked matrix.
  std::vector<std::string> names;
  bool rows = false;  // It runs along the first axis of some data.

  bool operator==(const Axis&) const = default;
};

// Maps a parameter's name to one entry for each of its axes.
using ParameterAxes = std::map<std::string, std::vector<Axis>>;

ParameterAxes DescribeAxes(Model& model);

struct OutputAxes {
  std::string name;
  Shape shape;
  std::vector<std::shared_ptr<const Axis>> axes;  // Null where nothing is known.
};

// Describes the outputs that need only the parameters and the model's data, and no input.
std::vector<OutputAxes> DescribeOutputs(Model& model);

}  // namespace gradport::inference
