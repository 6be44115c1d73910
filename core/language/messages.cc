#include "core/language/messages.h"

#include <algorithm>
#include <numeric>
#include <tuple>
#include <vector>

#include "absl/strings/ascii.h"
#include "core/graph/error.h"

namespace gradport {
namespace {

std::string ToString(Position position) {
  return absl::StrCat("line ", position.line, ", column ", position.column);
}

// The characters around `position`, and a caret under it.
std::string Excerpt(absl::string_view text, Position position) {
  constexpr int kReach = 50;
  for (int line = 1; line < position.line; ++line) text.remove_prefix(text.find('\n') + 1);
  text = absl::StripTrailingAsciiWhitespace(text.substr(0, text.find('\n')));

  const int first = std::max(1, position.column - kReach);
  std::string shown = first > 1 ? "  ..." : "  ";
  const std::string indent(shown.size() + position.column - first, ' ');
  int column = 0;
  for (const char byte : text) {
    column += StartsCharacter(byte) ? 1 : 0;
    if (column > position.column + kReach) {
      shown += "...";
      break;
    }
    if (column >= first) shown += absl::ascii_iscntrl(byte) ? ' ' : byte;
  }
  return absl::StrCat(shown, "\n", indent, "^");
}

// Levenshtein's, ignoring case.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool same = absl::ascii_tolower(letter) == absl::ascii_tolower(b[j]);
      const size_t cost = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = std::exchange(row[j + 1], cost);
    }
  }
  return row.back();
}

}  // namespace

std::string PlaceOf(const FlatGraph& graph, int node) {
  const FlatNode& at = graph.nodes[node];
  if (at.position.line > 0) return ToString(at.position);
  if (at.op.size() > kMaxNameBytes) return absl::StrCat("node ", node);
  return absl::StrCat("node ", node, " (", at.op, ")");
}

Position PositionAfter(Position start, absl::string_view passed) {
  for (const char byte : passed) {
    if (StartsCharacter(byte)) ++start.column;
    if (byte == '\n') start = {start.line + 1, 1};
  }
  return start;
}

void RefuseAt(absl::string_view text, Position position, absl::string_view message) {
  Refuse(ToString(position), ": ", message, "\n", Excerpt(text, position));
}

void AtNode(const FlatGraph& graph, int node, absl::FunctionRef<void()> work) {
  try {
    work();
  } catch (const GraphError& error) {
    if (!absl::IsInvalidArgument(error.status)) throw;
    const Position position = graph.nodes[node].position;
    if (position.line > 0) RefuseAt(graph.text, position, error.status.message());
    Refuse(PlaceOf(graph, node), ": ", error.status.message());
  }
}

std::string Suggestion(absl::string_view name, absl::Span<const std::string> known) {
  constexpr size_t kLongestCompared = 64;
  absl::string_view nearest;
  size_t least = (name.size() + 4) / 3;
  for (const absl::string_view candidate : known) {
    if (std::max(name.size(), candidate.size()) > kLongestCompared) continue;
    const size_t distance = EditDistance(name, candidate);
    if (distance >= std::max(name.size(), candidate.size()) || distance > least) continue;
    if (nearest.empty() || std::tie(distance, candidate) < std::tie(least, nearest))
      std::tie(least, nearest) = std::tie(distance, candidate);
  }
  return nearest.empty() ? "" : absl::StrCat("; did you mean ", nearest, "?");
}

}  // namespace gradport
