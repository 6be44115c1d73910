// The data of a formula, wherever it is kept.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/array.h"
#include "core/base/legend.h"

namespace gradport::formula {

struct Table {
  struct Column {
    ArrayType type;  // A vector, or a matrix of numbers.
    Legend legend;
  };

  std::map<std::string, Column> columns;
  std::function<absl::StatusOr<HostArray>(const std::string& column)> read;
  // The outputs, in their order, of a model that declares all the columns as data and nothing else.
  std::function<absl::StatusOr<std::vector<HostArray>>(const std::string& model)> evaluate;
};

}  // namespace gradport::formula
