// Formats tables and JSON, and writes messages.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/cli/files/json.h"

namespace gradport::client {

using TextRows = std::vector<std::vector<std::string>>;

// Aligns the columns, and starts each line with `indent`.
std::string FormatTable(const TextRows& rows, absl::string_view indent = "");
std::string FormatBytes(int64_t bytes);  // "1.5 GiB"
std::string FormatJson(const Json& json);

// These write to standard error. A message may quote a user's labels, so control characters other
// than line breaks are escaped.
void Say(absl::string_view message);
void Warn(absl::string_view message);
void WarnAll(const std::vector<std::string>& messages);

}  // namespace gradport::client
