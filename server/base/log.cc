#include "server/base/log.h"

#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"

namespace gradport {
namespace {

using Json = nlohmann::json;

bool as_json = false;

spdlog::level::level_enum Severity(Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::debug + static_cast<int>(level));
}

std::string Quoted(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json ToJson(absl::string_view text) { return std::string(text); }
Json ToJson(std::integral auto number) { return number; }
Json ToJson(double number) { return number; }

}  // namespace

void StartLog(const std::string& least, bool json) {
  as_json = json;
  spdlog::set_default_logger(spdlog::stderr_logger_mt("gradport-server"));
  spdlog::set_level(spdlog::level::from_str(least));
  spdlog::set_pattern(json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})" : "%n: %l: %v",
                      spdlog::pattern_time_type::utc);
  gpr_set_log_function([](gpr_log_func_args* entry) {
    Log(entry->severity == GPR_LOG_SEVERITY_ERROR ? Level::kWarn : Level::kDebug, "gRPC",
        {{"message", entry->message}});
  });
}

bool IsLogged(Level level) { return spdlog::should_log(Severity(level)); }

void Log(Level level, absl::string_view event, std::initializer_list<LogField> fields) {
  if (!IsLogged(level)) return;
  std::string line = as_json ? "\"event\":" + Quoted(ToJson(event)) : std::string(event);
  for (const auto& [name, value] : fields) {
    absl::StrAppend(&line, as_json ? ",\"" : " ", name, as_json ? "\":" : "=",
                    Quoted(std::visit([](auto held) { return ToJson(held); }, value)));
  }
  spdlog::log(Severity(level), "{}", line);
}

}  // namespace gradport
