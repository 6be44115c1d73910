// What the file readers share.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/status.h"
#include "gradport/array.h"
#include "gradport/formula.h"

namespace gradport::client {

using Names = std::set<std::string>;

using TextLists = std::map<std::string, std::vector<std::string>>;

// What a fit's JSON says of the data that it was fitted to.
struct FitRecord {
  TextLists labels;  // As in Contents.
  TextLists columns;
  NamedArrays fitted;  // For Definition::fitted.
  NamedArrays uncertainty;
  std::string model;  // Its text. Empty in a fit of an early release.
  std::vector<std::string> integrated;
  bool drops_missing = false;
  std::optional<FormulaReply> formula;  // With only the text and the two outputs.
};

struct Contents {
  NamedArrays arrays;
  std::vector<std::string> names;  // All that the files offer, read or not.
  TextLists labels;                // For each text column, the text of each code.
  TextLists columns;               // For each matrix that has a header, the names in it.
  std::optional<FitRecord> fit;
  std::vector<std::string> missing;  // Where NaN stands for a missing value.
  std::vector<std::string> warnings;
  std::map<std::string, DType> complete_types;  // What arrays would be with no missing value.
};

// What warnings say after a whole number, and of IDs that are numbers.
inline constexpr const char* kRoundedAsFloat =
    " is past 2^53 and is rounded as a float, so distinct values may merge";
inline constexpr const char* kCureForIds = ". If they are IDs, put a letter before each";

// Users' text as UTF-8 with its control characters escaped, for a terminal.
std::string Printable(absl::string_view text);
// The same, shortened and in quotes, for a message.
std::string Quoted(absl::string_view text);
// The first few that are not empty, quoted.
std::string ListNames(const std::vector<std::string>& names);
// The first two that have the same key, quoted.
std::optional<std::string> TwoAlike(const std::vector<std::string>& texts,
                                    absl::FunctionRef<std::string(absl::string_view)> key);

bool Exists(const std::filesystem::path& path);
absl::Status MakeFolder(const std::filesystem::path& folder);

// Errors here and in the readers leave the path to the caller. Text loses its byte-order mark.
absl::StatusOr<std::ifstream> OpenBinary(const std::string& path);
absl::StatusOr<std::string> ReadText(const std::string& path);
absl::StatusOr<absl::string_view> WithoutByteOrderMark(absl::string_view text);

}  // namespace gradport::client
