#include "server/base/log.h"

#include <grpc/support/log.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_cat.h"

#if GRADPORT_GRPC_MINOR >= 65
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_sink_registry.h"
#endif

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

void LogForGrpc(bool error, absl::string_view message) {
  Log(error ? Level::kWarn : Level::kDebug, "gRPC", {{"message", message}});
}

void TakeOverGrpcsLog() {
#if GRADPORT_GRPC_MINOR >= 65
  struct Sink : absl::LogSink {
    void Send(const absl::LogEntry& entry) override {
      LogForGrpc(entry.log_severity() >= absl::LogSeverity::kError, entry.text_message());
    }
  };
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(new Sink);
#else
  gpr_set_log_function([](gpr_log_func_args* entry) {
    LogForGrpc(entry->severity == GPR_LOG_SEVERITY_ERROR, entry->message);
  });
#endif
}

}  // namespace

void StartLog(const std::string& least, bool json) {
  as_json = json;
  spdlog::set_default_logger(spdlog::stderr_logger_mt("gradport-server"));
  spdlog::set_level(spdlog::level::from_str(least));
  spdlog::set_pattern(json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})" : "%n: %l: %v",
                      spdlog::pattern_time_type::utc);
  TakeOverGrpcsLog();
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
