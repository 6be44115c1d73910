#include "client/cli/files/inputs.h"

#include <utf8.h>

#include <algorithm>
#include <filesystem>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "client/cli/files/csv.h"
#include "client/cli/files/json.h"
#include "client/cli/files/npy.h"
#include "client/cli/files/parquet.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

struct Flag {
  std::string name;  // Empty when the file names its arrays.
  std::string path;
  std::vector<std::string> columns;
};

bool IsParquet(absl::string_view path) {
  return absl::EndsWithIgnoreCase(path, ".parquet") || absl::EndsWithIgnoreCase(path, ".pq");
}

bool IsTable(absl::string_view path) {
  return IsParquet(path) || absl::EndsWithIgnoreCase(path, ".csv") ||
         absl::EndsWithIgnoreCase(path, ".tsv") || absl::EndsWithIgnoreCase(path, ".txt");
}

absl::StatusOr<Table> OpenTable(const std::string& path, const TableRequest& request) {
  return IsParquet(path) ? OpenParquet(path, request) : OpenCsv(path, request);
}

// A pipe has no extension, and JSON is the format that needs only one reading.
bool IsJson(const Flag& flag) {
  return flag.name.empty() && !IsTable(flag.path) &&
         (absl::EndsWithIgnoreCase(flag.path, ".json") || absl::StartsWith(flag.path, "/dev/"));
}

absl::StatusOr<Contents> ReadJsonOnce(const std::string& path, const Names& wanted,
                                      FileTexts* texts) {
  if (texts == nullptr || absl::EndsWithIgnoreCase(path, ".json")) return ReadJson(path, wanted);
  if (!texts->contains(path)) {
    GP_ASSIGN_OR_RETURN((*texts)[path], ReadText(path));
  }
  return ParseJson(texts->at(path), wanted);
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

// Labels are filed under "column", or under "NAME:column" for a column of a matrix.
std::string LabelPrefix(const Flag& flag) { return flag.name.empty() ? "" : flag.name + ":"; }

TextLists KnownLabels(const Flag& flag, const std::optional<FitRecord>& fit, const Names& recoded) {
  TextLists known;
  if (!fit) return known;
  const std::string prefix = LabelPrefix(flag);
  for (const auto& [key, labels] : fit->labels) {
    if (key.starts_with(prefix) && !recoded.contains(key))
      known[key.substr(prefix.size())] = labels;
  }
  return known;
}

// The differences from the fitted data that would change the results in silence.
absl::Status CompareWithFit(const FitRecord& fit, Contents& now) {
  for (const auto& [matrix, columns] : now.columns) {
    const auto fitted = fit.columns.find(matrix);
    if (fitted == fit.columns.end() || fitted->second == columns) continue;
    const std::string difference =
        absl::StrCat(Quoted(matrix), " has the columns ", ListNames(columns),
                     ", but was fitted with ", ListNames(fitted->second));
    if (std::ranges::is_permutation(columns, fitted->second)) return Invalid(difference);
    now.warnings.push_back(difference);
  }
  for (const auto& [column, labels] : now.labels) {
    if (fit.labels.contains(column)) continue;
    now.warnings.push_back(absl::StrCat("the fit has no labels for the text in ", Quoted(column),
                                        ", so its codes come from these rows alone"));
  }
  return absl::OkStatus();
}

std::optional<Array> AsNumber(absl::string_view text) {
  if (int64_t integer = 0; absl::SimpleAtoi(text, &integer)) return integer;
  if (double real = 0; absl::SimpleAtod(text, &real)) return real;
  return std::nullopt;
}

absl::StatusOr<Contents> Read(const Flag& flag, const Names& wanted, TableRequest request,
                              const InputOptions& options) try {
  absl::string_view remote = flag.path;
  const bool is_remote = !Exists(flag.path) && absl::ConsumePrefix(&remote, "server:");
  const bool is_npy = absl::EndsWithIgnoreCase(flag.path, ".npy");
  const std::optional<Array> number = AsNumber(flag.path);
  if (flag.name.empty()) {
    if (IsTable(flag.path)) {
      if (wanted.empty()) return Contents{};
      request.columns.assign(wanted.begin(), wanted.end());
      request.skip_absent = true;
      GP_ASSIGN_OR_RETURN(Table table, OpenTable(flag.path, request));
      return AsVectors(std::move(table));
    }
    if (IsJson(flag)) return ReadJsonOnce(flag.path, wanted, options.texts);
  } else if (is_remote || is_npy || IsTable(flag.path) || number) {
    if (!wanted.contains(flag.name)) {
      if (!number && !is_remote) GP_RETURN_IF_ERROR(OpenBinary(flag.path).status());
      return Contents{.names = {flag.name},
                      .warnings = {absl::StrCat("the model does not use ", Quoted(flag.name))}};
    }
    if (number) return Contents{.arrays = {{flag.name, *number}}, .names = {flag.name}};
    if (is_remote) {
      if (!options.on_server) return Invalid("only a model's arrays can be files of the server");
      GP_ASSIGN_OR_RETURN(const Array array, options.on_server(flag.name, std::string(remote)));
      return Contents{.arrays = {{flag.name, array}}, .names = {flag.name}};
    }
    if (!is_npy) {
      GP_ASSIGN_OR_RETURN(Table table, OpenTable(flag.path, request));
      return AsMatrix(std::move(table), flag.name);
    }
    GP_ASSIGN_OR_RETURN(const Array array, ReadNpy(flag.path));
    return Contents{.arrays = {{flag.name, array}}, .names = {flag.name}};
  }
  return Invalid(
      "--inputs takes FILE.json, FILE.csv, NAME=FILE.npy, NAME=FILE.csv[:a,b,c] or NAME=NUMBER. "
      "A table may also be .parquet, and NAME=server:FILE.npy is a file of the server");
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("there is not enough memory for its arrays");
}

}  // namespace

absl::StatusOr<Contents> ReadInputs(const std::vector<std::string>& flags, const Names& wanted,
                                    const Names& required, const InputOptions& options) {
  Contents all = {.fit = options.fit};
  std::map<std::string, std::string> origins;
  std::string offers;
  std::vector<Flag> sources(flags.size());
  std::ranges::transform(flags, sources.begin(), ParseFlag);
  // Tables come last, when the labels of any fit are known.
  std::ranges::stable_partition(sources, [](const Flag& flag) { return !IsTable(flag.path); });
  for (const Flag& flag : sources) {
    const std::string file = Printable(flag.path);
    TableRequest request = {.columns = flag.columns,
                            .labels = KnownLabels(flag, all.fit, options.recoded),
                            .numbered_header = options.numbered_header,
                            .extended = options.extended};
    absl::StatusOr<Contents> contents = Read(flag, wanted, std::move(request), options);
    GP_RETURN_IF_ERROR(At(contents.status(), file));

    const bool columns = flag.name.empty() && IsTable(flag.path);
    for (const std::string& name : contents->names) {
      if (columns && !contents->arrays.contains(name)) continue;  // Tables often share an ID.
      if (const auto [earlier, added] = origins.emplace(name, file); !added) {
        return Invalid(Quoted(name), " is given twice: by ", earlier->second, " and by ", file);
      }
    }
    all.names.insert(all.names.end(), contents->names.begin(), contents->names.end());
    all.arrays.merge(contents->arrays);
    all.columns.merge(contents->columns);
    all.complete_types.merge(contents->complete_types);
    if (contents->fit) all.fit = std::move(contents->fit);
    for (auto& [column, labels] : contents->labels) {
      all.labels[LabelPrefix(flag) + column] = std::move(labels);
    }
    for (const auto& note : contents->missing)
      all.missing.push_back(absl::StrCat(file, ": ", note));
    for (const auto& note : contents->warnings)
      all.warnings.push_back(absl::StrCat(file, ": ", note));
    absl::StrAppend(&offers, "\n  ", file, " has ", ListNames(contents->names));
  }

  if (all.fit) GP_RETURN_IF_ERROR(CompareWithFit(*all.fit, all));
  std::vector<std::string> absent;
  for (const std::string& name : required) {
    if (!all.arrays.contains(name)) absent.push_back(name);
  }
  if (absent.empty()) return all;
  return Invalid("the model needs ", ListNames(absent), ", which no --inputs gives", offers);
}

bool IsInputFile(const std::string& path) {
  const auto has = [&](const char* extension) { return absl::EndsWithIgnoreCase(path, extension); };
  return IsParquet(path) || has(".csv") || has(".tsv") || has(".json") || has(".npy");
}

absl::StatusOr<FitRecord> FindFit(const std::vector<std::string>& flags,
                                  const InputOptions& options) {
  std::vector<std::string> documents;
  std::ranges::copy_if(flags, std::back_inserter(documents),
                       [](const std::string& text) { return IsJson(ParseFlag(text)); });
  GP_ASSIGN_OR_RETURN(Contents contents, ReadInputs(documents, {}, {}, options));
  return std::move(contents.fit).value_or(FitRecord());
}

absl::StatusOr<std::vector<std::string>> ColumnNames(const std::vector<std::string>& flags,
                                                     const std::vector<std::string>& likely,
                                                     const InputOptions& options) {
  const auto names_in = [&](const Flag& flag) -> absl::StatusOr<Contents> {
    if (!flag.name.empty())
      return AsNumber(flag.path) ? Contents() : Contents{.names = {flag.name}};
    if (!IsTable(flag.path)) return Read(flag, {}, {}, options);
    GP_ASSIGN_OR_RETURN(Table table, OpenTable(flag.path, {.columns = likely, .names_only = true}));
    return std::move(table.notes);
  };
  std::vector<std::string> names;
  for (const std::string& text : flags) {
    const Flag flag = ParseFlag(text);
    const absl::StatusOr<Contents> contents = names_in(flag);
    GP_RETURN_IF_ERROR(At(contents.status(), Printable(flag.path)));
    for (const std::string& name : contents->names) {
      const bool row_names = name.empty() || name.starts_with("__index_level_");
      if (!contents->fit && !row_names && utf8::is_valid(name.begin(), name.end()))
        names.push_back(name);
    }
  }
  return names;
}

std::pair<std::vector<std::string>, std::vector<std::string>> SplitInputs(
    const std::vector<std::string>& flags, const Names& columns) {
  std::vector<std::string> first, second;
  for (const std::string& text : flags) {
    const Flag flag = ParseFlag(text);
    const bool gives_columns = flag.name.empty() || columns.contains(flag.name);
    if (gives_columns) first.push_back(text);
    if (!gives_columns || IsJson(flag)) second.push_back(text);
  }
  return {first, second};
}

}  // namespace gradport::client
