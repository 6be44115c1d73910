// Reads the arrays that a command's --inputs flags give.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/files/contents.h"

namespace gradport::client {

// The text of each pipe, by its path. A pipe can be read only once.
using FileTexts = std::map<std::string, std::string>;

struct InputOptions {
  Names recoded;  // Labels keep the codes that a fit gave them, except in these columns.
  std::optional<bool> numbered_header;  // As in TableRequest.
  Names extended;                       // As in TableRequest.
  std::optional<FitRecord> fit;         // As if its JSON were among the flags.
  FileTexts* texts = nullptr;           // For flags that are read more than once.
  // Gives the resident array for NAME=server:PATH.
  std::function<absl::StatusOr<Array>(const std::string& name, const std::string& path)> on_server;
};

// Reads the `wanted` arrays from FILE.json, FILE.csv, NAME=FILE.npy, NAME=FILE.csv[:a,b,c] and
// NAME=NUMBER. It is an error if one of the `required` names is in none of them.
absl::StatusOr<Contents> ReadInputs(const std::vector<std::string>& flags, const Names& wanted,
                                    const Names& required, const InputOptions& options = {});

// Whether the path's extension shows it to hold data. A .txt file might be a model too.
bool IsInputFile(const std::string& path);

// Returns the record of the fit whose JSON is among the flags, or an empty record.
absl::StatusOr<FitRecord> FindFit(const std::vector<std::string>& flags,
                                  const InputOptions& options);

// Lists the columns of the tables, and the other arrays except a fit's. The `likely` names help to
// find a table's header.
absl::StatusOr<std::vector<std::string>> ColumnNames(const std::vector<std::string>& flags,
                                                     const std::vector<std::string>& likely,
                                                     const InputOptions& options);

// Returns the flags that may give these columns, and those that may give other arrays. A JSON file
// is in both lists.
std::pair<std::vector<std::string>, std::vector<std::string>> SplitInputs(
    const std::vector<std::string>& flags, const Names& columns);

}  // namespace gradport::client
