// The log, on stderr. Whatever a field holds, an entry is one line.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <variant>

#include "absl/strings/string_view.h"

namespace gradport {

enum class Level : uint8_t { kDebug, kInfo, kWarn, kError };

// `least` is a level's name in lower case, or "off". It takes over gRPC's own log too.
void StartLog(const std::string& least, bool json);

bool IsLogged(Level level);

using LogField = std::pair<const char*, std::variant<absl::string_view, int64_t, double>>;
void Log(Level level, absl::string_view event, std::initializer_list<LogField> fields = {});

}  // namespace gradport
