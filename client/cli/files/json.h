// Reads and writes arrays as JSON. docs/cli.md gives the rules.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "client/cli/files/contents.h"

namespace gradport::client {

using Json = nlohmann::ordered_json;

// These read the `wanted` arrays from an object of named arrays, or from a fit's estimates.
absl::StatusOr<Contents> ReadJson(const std::string& path, const Names& wanted);
absl::StatusOr<Contents> ParseJson(const std::string& text, const Names& wanted);

// The elements of a host array, as nested lists.
Json ToJson(const Array& array);
Json ToJson(const NamedArrays& arrays);

// Adds a member to an object. Unlike operator[], it does not search the object first, so it suits a
// great many names.
void AppendMember(std::string name, Json value, Json& object);

}  // namespace gradport::client
