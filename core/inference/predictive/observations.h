// The statements `y ~ distribution(...)` of a model whose left sides are data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/language/flat_graph.h"
#include "core/model/bound_data.h"

namespace gradport::inference {

// Its integers are positions of nodes.
struct Observation {
  // `y` for y and for y[rows], and `log_y` for log(y). A second of the same name is `y_2`.
  std::string name;
  int statement = 0;
  int left = 0;
  bool has_left = true;  // New rows may lack its data.
  bool in_loop = false;  // Then the nodes below are those of one step.

  std::string distribution;  // Without `truncated_`.
  std::vector<int> settings;
  std::optional<int> lower;
  std::optional<int> upper;
  // How many last axes belong to one observation: of the left side, and then of each setting.
  std::vector<int> event_ranks;
};

// In the order of the text. `source` is valid, and gains the left sides of those in loops.
std::vector<Observation> FindObservations(FlatGraph& source, const BoundData& data);

}  // namespace gradport::inference
