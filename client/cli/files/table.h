// Tables of any format. A reader describes the columns first and writes their values later,
// straight into the arrays, so memory is that of the result alone.
#pragma once

#include <functional>

#include "client/cli/files/contents.h"

namespace gradport::client {

struct TableRequest {
  std::vector<std::string> columns;  // If empty, all the columns that hold data.
  bool skip_absent = false;          // Otherwise a column that the file lacks is an error.
  TextLists labels;  // A column that is here keeps these labels' codes, and may hold no others.
  std::optional<bool> numbered_header;  // Whether a first row 0,1,2... is a header.
  Names extended;  // Columns that may hold labels beyond `labels`, which get the next codes.
  bool names_only = false;  // `columns` then only help to find the header.
};

struct Table {
  struct Column {
    std::string name;                 // Its position, from 1, if the file gives it none.
    DType dtype;                      // Bool, int64 or float64. NaN is a missing value.
    std::vector<std::string> labels;  // Of a text column: the text of each code.
    std::string rounded;              // The place and text of a whole number that floats round.
    std::optional<DType> complete;    // If a value is missing, the type of the others.
  };
  // Room for a column's elements, in its own type or a wider one.
  struct Destination {
    DType dtype;
    char* start;
  };

  int64_t rows = 0;
  std::vector<Column> columns;  // Those that were asked for, in that order.
  Contents notes;               // The names in the header, missing values and warnings.
  std::function<absl::Status(const std::vector<Destination>&)> fill;
};

// These read each column as a vector under its own name, or all columns as one matrix. The arrays
// have legends.
absl::StatusOr<Contents> AsVectors(Table table);
absl::StatusOr<Contents> AsMatrix(Table table, const std::string& name);

}  // namespace gradport::client
