// Draws as a user gets them, in natural units and by name. sample.proto gives the meaning of each
// field.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/array.h"
#include "core/base/limit.h"

namespace gradport::sampling {

using Arrays = std::map<std::string, HostArray>;

// Consecutive draws of one chain. Every array but those of `observed` has a leading axis of draws.
struct Draws {
  int chain = 0;
  int64_t first = 0;
  int64_t count = 0;
  Arrays parameters;
  Arrays stats;
  std::optional<HostArray> flat;
  Arrays outputs;
  Arrays log_likelihood;
  Arrays predictive;
  Arrays observed;
};

// The name and type of one array in a single draw.
struct Variable {
  std::string name;
  ArrayType type;
};

// What each draw holds, in order.
struct Layout {
  std::vector<Variable> parameters;
  std::vector<Variable> outputs;
  std::vector<Variable> log_likelihood;
  std::vector<Variable> predictive;
};

// The count is a double, so that sums and products of it cannot overflow.
inline double CountElements(const std::vector<Variable>& variables) {
  double count = 0;
  for (const Variable& variable : variables) {
    count += static_cast<double>(Elements(variable.type.shape));
  }
  return count;
}

// Appends to `row` the elements that `variables` have in one draw of `arrays`.
inline void AppendDraw(const std::vector<Variable>& variables, const Arrays& arrays, int64_t draw,
                       std::vector<double>& row) {
  for (const auto& [name, type] : variables) {
    const HostArray& array = arrays.at(name);
    const int64_t size = Elements(type.shape);
    for (int64_t k = 0; k < size; ++k) row.push_back(array.DoubleAt(draw * size + k));
  }
}

struct SampleLimits {
  Limit message_bytes;  // For one draw, and for the summary.
  Limit memory;
  Limit disk;
};

}  // namespace gradport::sampling
