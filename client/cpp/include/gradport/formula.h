// What Client::Formula takes and gives. proto/gradport/v1/formula.proto documents each field.
#pragma once

#include <string>
#include <vector>

#include "gradport/array.h"

namespace gradport::client {

struct FormulaRequest {
  std::string formula;  // "visits ~ age + region + (1 | clinic)"
  std::string family;   // Each of these may be empty.
  std::string link;
  std::string case_weights;
  std::string zero_inflation;
  std::string dispersion;
  bool reml = false;
  bool priors = false;  // Writes the model for sampling.

  // Vectors with no missing values, and text as codes with a legend. Without any, the reply has
  // only `columns` and `predictors`.
  NamedArrays data;
  std::vector<std::string> header;  // The names of all the table's columns, which `.` stands for.
};

struct FormulaReply {
  // Numbers that a table of results shows, and where the model has them.
  struct Report {
    std::string section;             // Its key in a fit's JSON, such as "coefficients".
    std::string array;               // A parameter or an output.
    std::vector<std::string> names;  // R's name for each element. An empty one is not shown.
  };
  std::vector<std::string> columns;     // All that are in use.
  std::vector<std::string> predictors;  // Those of them that predictions need.

  std::string text;  // For Definition, with the same data.
  std::vector<std::string> integrate;
  std::vector<Report> reports;
  std::string link_output;  // The outputs that predict each row, on these two scales.
  std::string response_output;
  std::vector<std::string> aliased;  // Coefficients that were left out.
  std::vector<std::string> priors;   // In words.
  std::vector<std::string> warnings;
};

}  // namespace gradport::client
