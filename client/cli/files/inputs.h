// The --inputs flags, taken together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/files/contents.h"

namespace gradport::client {

struct InputOptions {
  Names recoded;  // Labels keep the codes that a fit gave them, except in these columns.
  std::optional<bool> numbered_header;  // As in TableRequest.
};

// Reads the `wanted` arrays from FILE.json, FILE.csv, NAME=FILE.npy, NAME=FILE.csv[:a,b,c] and
// NAME=NUMBER. It is an error if one of the `required` names is in none of them.
absl::StatusOr<Contents> ReadInputs(const std::vector<std::string>& flags, const Names& wanted,
                                    const Names& required, const InputOptions& options = {});

}  // namespace gradport::client
