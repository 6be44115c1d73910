// Collects a model's text line by line, and hands out names that do not clash.
#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/base/limit.h"
#include "core/formula/table.h"

namespace gradport::formula {

// Makes names unique, by adding the separator and a number to a name that is already taken.
class UniqueNames {
 public:
  explicit UniqueNames(char separator) : separator_(separator) {}

  bool Has(const std::string& name) const { return repeats_.contains(name); }
  std::string Add(const std::string& wanted);

 private:
  char separator_;
  absl::flat_hash_map<std::string, int> repeats_;
};

class Script {
 public:
  // Declares the table's columns.
  Script(const Table& table, const ModelLimits& limits);

  // Returns an unused name that needs no backticks and resembles `wanted`, which may be any text.
  std::string NewName(absl::string_view wanted);

  // What users wrote must be quoted, by QuoteName or QuoteString.
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    Append(absl::StrCat(pieces..., "\n"));
  }
  // Starts a paragraph.
  void Heading(absl::string_view text);

  const std::string& text() const { return text_; }

 private:
  void Append(absl::string_view text);

  Limit most_bytes_;
  UniqueNames names_{'_'};
  std::string text_;
};

// A line of comment, for any text.
std::string Comment(absl::string_view text);

}  // namespace gradport::formula
