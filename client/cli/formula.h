// Has the server write the model of a formula and its table.
#pragma once

#include <string>
#include <vector>

#include "client/cli/call.h"
#include "client/cli/files/inputs.h"

namespace gradport::client {

struct FormulaTable {
  Contents columns;                       // Their arrays are on the server.
  std::vector<std::string> other_inputs;  // The flags that may give values of parameters.
};

// Reads and uploads the columns in use, and sets `call.formula`. Notes go to standard error.
absl::StatusOr<FormulaTable> WriteModel(const Options& options, bool priors,
                                        const InputOptions& how, Call& call);

}  // namespace gradport::client
