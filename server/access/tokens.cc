#include "server/access/tokens.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "server/base/hash.h"

namespace gradport {
namespace {

constexpr size_t kShortestToken = 16;

std::string DigestOf(absl::string_view token) {
  ContentHash hash("token");
  hash.Append(token);
  return std::move(hash).Finish();
}

bool IsMadeOf(absl::string_view word, absl::string_view punctuation) {
  return std::ranges::all_of(word, [&](char letter) {
    return absl::ascii_isalnum(letter) || absl::StrContains(punctuation, letter);
  });
}

}  // namespace

absl::StatusOr<Tokens> Tokens::Parse(absl::string_view text) {
  Tokens tokens;
  int number = 0;
  const std::string lines = PlainText(text);
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    const auto fault = [at = ++number](const auto&... what) {
      return Invalid("line ", at, ": ", what...);
    };
    std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    words.erase(std::ranges::find(words, '#', &absl::string_view::front), words.end());
    if (words.empty()) continue;
    if (!IsMadeOf(words[0], "._-@")) {
      return fault("a tenant's name has only ASCII letters, digits and . _ - @, in a UTF-8 file");
    }
    if (words.size() != 2) return fault("expected TENANT TOKEN");
    if (words[1].size() < kShortestToken || !IsMadeOf(words[1], "._-~+/=")) {
      return fault("a token has at least ", kShortestToken,
                   " characters, which are ASCII letters, digits and . _ - ~ + / =");
    }
    if (tokens.tenants_.try_emplace(DigestOf(words[1]), words[0]).first->second != words[0]) {
      return fault("an earlier line gives this token to another tenant");
    }
  }
  return tokens;
}

std::optional<std::string> Tokens::TenantOf(absl::string_view token) const {
  const auto found = tenants_.find(DigestOf(token));
  return found == tenants_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace gradport
