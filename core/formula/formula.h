// From a formula in R's notation and a table to the text of a model. docs/formulas.md describes
// the syntax, and formula.proto each field.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/limit.h"
#include "core/formula/table.h"

namespace gradport::formula {

struct Request {
  std::string formula;
  std::string family;
  std::string link;
  std::string case_weights;
  std::string zero_inflation;
  std::string dispersion;
  bool reml = false;
  bool priors = false;
  std::vector<std::string> header;  // The names of all the table's columns, if they are known.
};

// The columns that a formula uses, in the order of their first use.
struct Columns {
  std::vector<std::string> all;
  std::vector<std::string> predictors;
};

// A parameter or an output that a table of results shows.
struct Report {
  std::string section;
  std::string array;
  std::vector<std::string> names;
};

struct Written {
  std::string text;
  std::vector<std::string> integrate;
  std::vector<Report> reports;
  std::string link_output;
  std::string response_output;
  std::vector<std::string> aliased;
  std::vector<std::string> priors;
  std::vector<std::string> warnings;
};

// Lists the columns that Write will need. Fails on bad syntax, or a column that the header lacks.
absl::StatusOr<Columns> ColumnsInUse(const Request& request, const ModelLimits& limits = {});

// Writes the model. `table` must have the columns in use, with no missing values.
absl::StatusOr<Written> Write(const Request& request, const Table& table,
                              const ModelLimits& limits = {});

}  // namespace gradport::formula
