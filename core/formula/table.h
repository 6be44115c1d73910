// How a formula reaches its data, which the caller may keep on the host or on a device.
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
  // Evaluates a model's text, and returns its outputs in order. The model declares all the columns
  // as data, and has no parameters.
  std::function<absl::StatusOr<std::vector<HostArray>>(const std::string& model)> evaluate;
};

}  // namespace gradport::formula
