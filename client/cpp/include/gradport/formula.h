// What Client::Formula takes and gives. proto/gradport/v1/formula.proto documents each field.
#pragma once

#include <string>
#include <vector>

#include "gradport/array.h"

namespace gradport::client {

struct FormulaRequest {
  std::string formula;  // "visits ~ age + region + (1 | clinic)"
  std::string family;   // This and the next four may be empty.
  std::string link;
  std::string case_weights;
  std::string zero_inflation;
  std::string dispersion;
  bool reml = false;
  bool priors = false;  // Adds default priors, for sampling.

  // Vectors with no missing values, and text as codes with a legend. Without any, the reply has
  // only `columns` and `predictors`.
  NamedArrays data;
  std::vector<std::string> header;  // The names of all the table's columns, which `.` stands for.
};

struct FormulaReply {
  // Says which array of the model holds some rows of the table of results.
  struct Report {
    std::string section;             // Its key in a fit's JSON, such as "coefficients".
    std::string array;               // A parameter or an output.
    std::vector<std::string> names;  // R's name for each element. An empty one is not shown.
  };
  std::vector<std::string> columns;     // The columns that the formula uses.
  std::vector<std::string> predictors;  // The columns that predictions need.

  std::string text;  // The model. Compile it over the same data.
  std::vector<std::string> integrate;
  std::vector<Report> reports;
  std::string link_output;  // The outputs that predict each row, on these two scales.
  std::string response_output;
  std::vector<std::string> aliased;  // Coefficients that were left out.
  std::vector<std::string> priors;   // Each prior in words.
  std::vector<std::string> warnings;
};

}  // namespace gradport::client
