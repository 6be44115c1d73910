// What the numbers of a table stand for. Legend in array.proto gives the meaning of each part.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace gradport {

struct Legend {
  struct Column {
    std::string name;
    std::vector<std::string> labels;

    bool operator==(const Column&) const = default;
  };

  std::vector<std::string> labels;
  std::vector<Column> columns;  // Of a matrix: one for each column, or none.

  bool operator==(const Legend&) const = default;
};

// The legend of each array, by the array's name.
using Legends = std::map<std::string, Legend>;

}  // namespace gradport
