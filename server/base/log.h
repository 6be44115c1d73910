// The server's log, on stderr. Fields are escaped, so each entry is exactly one line.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/string_view.h"

namespace gradport {

enum class Level : uint8_t { kDebug, kInfo, kWarn, kError };

// Starts the log, and sends gRPC's own messages to it. `least` is the lowest level to show, as its
// name in lower case, or "off".
void StartLog(const std::string& least, bool json);

bool IsLogged(Level level);

using LogField = std::pair<const char*, std::variant<absl::string_view, int64_t, double>>;
void Log(Level level, absl::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace gradport
