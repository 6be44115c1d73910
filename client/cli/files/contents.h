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
  std::optional<FormulaReply> formula;  // Only its text, link_output and response_output.
};

// What one file, or all of a command's files, holds.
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

// Endings of the warnings about numeric IDs, which several readers give.
inline constexpr const char* kRoundedAsFloat =
    " is past 2^53 and is rounded as a float, so distinct values may merge";
inline constexpr const char* kCureForIds = ". If they are IDs, put a letter before each";

// Makes a user's text safe for a terminal: valid UTF-8, with control characters escaped.
std::string Printable(absl::string_view text);
// The same, shortened and in quotes, for a message.
std::string Quoted(absl::string_view text);
// Lists the first few names that are not empty, in quotes.
std::string ListNames(const std::vector<std::string>& names);
// Returns the first two texts that have the same key, in quotes, for a message.
std::optional<std::string> TwoAlike(const std::vector<std::string>& texts,
                                    absl::FunctionRef<std::string(absl::string_view)> key);

bool Exists(const std::filesystem::path& path);
absl::Status MakeFolder(const std::filesystem::path& folder);

// Errors here and in the readers do not name the file, so the caller must. Text loses its
// byte-order mark.
absl::StatusOr<std::ifstream> OpenBinary(const std::string& path);
absl::StatusOr<std::string> ReadText(const std::string& path);
absl::StatusOr<absl::string_view> WithoutByteOrderMark(absl::string_view text);

}  // namespace gradport::client
