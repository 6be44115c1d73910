#include "client/cli/files/contents.h"

#include <utf8.h>

#include <cerrno>
#include <filesystem>
#include <sstream>
#include <system_error>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/base/text.h"

namespace gradport::client {

std::string Printable(absl::string_view text) {
  std::string shown;
  for (const char& c : text) {
    shown += absl::ascii_iscntrl(c) ? absl::CHexEscape({&c, 1}) : std::string(1, c);
  }
  return utf8::replace_invalid(shown);
}

std::string Quoted(absl::string_view text) {
  size_t end = std::min<size_t>(text.size(), 40);
  while (end > 0 && end < text.size() && !StartsCharacter(text[end])) --end;
  return absl::StrCat("\"", Printable(text.substr(0, end)), end < text.size() ? "..." : "", "\"");
}

std::string ListNames(const std::vector<std::string>& names) {
  constexpr int kShown = 20;
  std::string list;
  int count = 0;
  for (const std::string& name : names) {
    if (name.empty() || ++count > kShown) continue;
    absl::StrAppend(&list, count > 1 ? ", " : "", Quoted(name));
  }
  if (count > kShown) absl::StrAppend(&list, " and ", count - kShown, " more");
  return count == 0 ? "no names" : list;
}

std::optional<std::string> TwoAlike(const std::vector<std::string>& texts,
                                    absl::FunctionRef<std::string(absl::string_view)> key) {
  absl::flat_hash_map<std::string, const std::string*> seen;
  for (const std::string& text : texts) {
    const auto [earlier, added] = seen.emplace(key(text), &text);
    if (!added) return absl::StrCat(Quoted(*earlier->second), " and ", Quoted(text));
  }
  return std::nullopt;
}

bool Exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

absl::Status MakeFolder(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return absl::ErrnoToStatus(error.value(), Printable(folder.string()));
}

absl::StatusOr<std::ifstream> OpenBinary(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) return Invalid("it is a folder, not a file");
  std::ifstream file(path, std::ios::binary);
  if (!file) return Invalid(std::generic_category().message(errno));
  return file;
}

absl::StatusOr<std::string> ReadText(const std::string& path) {
  GP_ASSIGN_OR_RETURN(const std::ifstream file, OpenBinary(path));
  std::ostringstream buffer;
  buffer << file.rdbuf();
  const std::string bytes = std::move(buffer).str();
  GP_ASSIGN_OR_RETURN(const absl::string_view text, WithoutByteOrderMark(bytes));
  return std::string(text);
}

absl::StatusOr<absl::string_view> WithoutByteOrderMark(absl::string_view text) {
  if (absl::StrContains(text, '\0')) {
    return Invalid("it is not UTF-8 text, but UTF-16 or binary: save it as UTF-8");
  }
  return absl::StripPrefix(text, "\xEF\xBB\xBF");
}

}  // namespace gradport::client
