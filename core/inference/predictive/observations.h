// Finds a model's statements `y ~ distribution(...)` whose left sides are data.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/language/flat_graph.h"
#include "core/model/bound_data.h"

namespace gradport::inference {

// One such statement. Its `statement`, `left`, `settings`, `lower` and `upper` are positions of
// nodes in the source.
struct Observation {
  // The name is `y` for a left side of y or y[rows], and `log_y` for log(y). A second statement
  // with the same name gets `y_2`.
  std::string name;
  int statement = 0;
  int left = 0;
  bool has_left = true;  // False if the model is over new rows that lack the left side's data.
  bool in_loop = false;  // If true, the arguments' nodes are those of one step of a loop.

  std::string distribution;  // Without `truncated_`.
  std::vector<int> settings;
  std::optional<int> lower;
  std::optional<int> upper;
  // How many trailing axes belong to one observation: first for the left side, and then for each
  // argument of the distribution.
  std::vector<int> event_ranks;
};

// Returns them in the order of the text. `source` must be valid. For a statement in a loop, it
// gains a node that has the left side for all rows.
std::vector<Observation> FindObservations(FlatGraph& source, const BoundData& data);

}  // namespace gradport::inference
