#include "core/formula/script.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "core/base/interrupt.h"
#include "core/formula/syntax.h"
#include "core/language/quoting.h"

namespace gradport::formula {
namespace {

// The runs of letters and digits, joined by underscores.
std::string WordOf(absl::string_view text, bool only_ascii) {
  std::string spaced = Brief(text, 40);
  const auto separates = [&](char byte) {
    return absl::ascii_isascii(byte) ? !absl::ascii_isalnum(byte) : only_ascii;
  };
  std::ranges::replace_if(spaced, separates, ' ');
  const std::string word = absl::StrJoin(absl::StrSplit(spaced, ' ', absl::SkipEmpty()), "_");
  return word.empty() || absl::ascii_isdigit(word[0]) ? "x" + word : word;
}

}  // namespace

std::string UniqueNames::Add(const std::string& wanted) {
  std::string name = wanted;
  while (!repeats_.emplace(name, 0).second)
    name = absl::StrCat(wanted, std::string(1, separator_), ++repeats_[wanted]);
  return name;
}

Script::Script(const Table& table, const ModelLimits& limits) : most_bytes_(limits.text_bytes) {
  for (const char* constant : {"None", "True", "False", "pi", "inf", "nan"}) names_.Add(constant);
  std::vector<std::string> declared;
  for (const auto& [name, column] : table.columns) {
    names_.Add(name);
    declared.push_back(QuoteName(name));
  }
  Line("data ", absl::StrJoin(declared, ", "));
}

std::string Script::NewName(absl::string_view wanted) {
  const std::string word = WordOf(wanted, /*only_ascii=*/false);
  return names_.Add(QuoteName(word) == word ? word : WordOf(wanted, /*only_ascii=*/true));
}

void Script::Heading(absl::string_view text) { Append("\n" + Comment(text)); }

void Script::Append(absl::string_view text) {
  ThrowIfError(InterruptScope::Check());
  ThrowIfError(most_bytes_.Check(text_.size() + text.size(), "bytes in the model's text"));
  absl::StrAppend(&text_, text);
}

std::string Comment(absl::string_view text) { return "# " + Brief(text, 1000) + "\n"; }

}  // namespace gradport::formula
