#include "client/cli/files/inputs.h"

#include <filesystem>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/csv.h"
#include "client/cli/files/json.h"
#include "client/cli/files/npy.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

struct Flag {
  std::string name;  // Empty when the file names its arrays.
  std::string path;
  std::vector<std::string> columns;
};

bool Exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool IsTable(absl::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".csv") || absl::EndsWithIgnoreCase(path, ".tsv") ||
         absl::EndsWithIgnoreCase(path, ".txt");
}

// A path may itself hold = and :, so one that exists is never split.
Flag ParseFlag(const std::string& text) {
  const size_t equals = text.find('=');
  if (Exists(text) || equals == std::string::npos) return {.path = text};
  Flag flag = {.name = text.substr(0, equals), .path = text.substr(equals + 1)};
  if (Exists(flag.path)) return flag;
  for (size_t colon = 0; colon < flag.path.size(); ++colon) {
    if (flag.path[colon] != ':' || !IsTable(flag.path.substr(0, colon))) continue;
    for (absl::string_view column : absl::StrSplit(flag.path.substr(colon + 1), ',')) {
      flag.columns.emplace_back(absl::StripAsciiWhitespace(column));
    }
    flag.path.resize(colon);
  }
  return flag;
}

absl::StatusOr<Contents> Read(const Flag& flag, const Names& wanted) {
  const bool is_npy = absl::EndsWithIgnoreCase(flag.path, ".npy");
  if (flag.name.empty()) {
    if (IsTable(flag.path)) return ReadCsvColumns(flag.path, wanted);
    // A pipe has no extension, and JSON is the format that needs only one reading.
    if (absl::EndsWithIgnoreCase(flag.path, ".json") || absl::StartsWith(flag.path, "/dev/")) {
      return ReadJson(flag.path, wanted);
    }
  } else if (is_npy || IsTable(flag.path)) {
    if (!wanted.contains(flag.name)) {
      GP_RETURN_IF_ERROR(OpenBinary(flag.path).status());
      return Contents{.names = {flag.name},
                      .warnings = {absl::StrCat("the model does not use ", Quoted(flag.name))}};
    }
    if (!is_npy) return ReadCsvMatrix(flag.path, flag.name, flag.columns);
    GP_ASSIGN_OR_RETURN(const Array array, ReadNpy(flag.path));
    return Contents{.arrays = {{flag.name, array}}, .names = {flag.name}};
  }
  return Invalid("--inputs takes FILE.json, FILE.csv, NAME=FILE.npy or NAME=FILE.csv[:a,b,c]");
}

}  // namespace

absl::StatusOr<Contents> ReadInputs(const std::vector<std::string>& flags, const Names& wanted,
                                    const Names& required) {
  Contents all;
  std::map<std::string, std::string> origins;
  std::string offers;
  for (const std::string& text : flags) {
    const Flag flag = ParseFlag(text);
    const std::string file = Printable(flag.path);
    absl::StatusOr<Contents> contents = Read(flag, wanted);
    GP_RETURN_IF_ERROR(At(file, contents.status()));

    const bool columns = flag.name.empty() && IsTable(flag.path);
    for (const std::string& name : contents->names) {
      if (columns && !contents->arrays.contains(name)) continue;  // Tables often share an ID.
      if (const auto [earlier, added] = origins.emplace(name, file); !added) {
        return Invalid(Quoted(name), " is given twice: by ", earlier->second, " and by ", file);
      }
    }
    all.arrays.merge(contents->arrays);
    for (auto& [column, labels] : contents->labels) {
      all.labels[columns ? column : absl::StrCat(flag.name, ":", column)] = std::move(labels);
    }
    for (const auto& note : contents->missing)
      all.missing.push_back(absl::StrCat(file, ": ", note));
    for (const auto& note : contents->warnings)
      all.warnings.push_back(absl::StrCat(file, ": ", note));
    absl::StrAppend(&offers, "\n  ", file, " has ", ListNames(contents->names));
  }

  std::vector<std::string> absent;
  for (const std::string& name : required) {
    if (!all.arrays.contains(name)) absent.push_back(name);
  }
  if (absent.empty()) return all;
  return Invalid("the model needs ", ListNames(absent), ", which no --inputs gives", offers);
}

}  // namespace gradport::client
