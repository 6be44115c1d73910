#include "client/cli/files/csv_rows.h"

#include <csv.h>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "client/cli/files/contents.h"

namespace gradport::client {
namespace {

// Gathers libcsv's cells into rows, and counts lines.
struct Gatherer {
  RowVisitor visit;
  bool skips_empty;
  absl::StatusOr<bool> going = true;
  Row row;
  bool in_quotes = false;
  int64_t lines_within = 0;
  int last_end = 0;

  static void OnCell(void* data, size_t size, void* context) {
    Gatherer& self = *static_cast<Gatherer*>(context);
    const absl::string_view text(static_cast<const char*>(data), size);
    if (self.in_quotes) self.lines_within += std::ranges::count(text, '\n');
    if (self.skips_empty && text.empty() && !self.in_quotes) return;
    self.row.cells.emplace_back(absl::StripAsciiWhitespace(text));
    self.row.quoted.push_back(std::exchange(self.in_quotes, false));
  }

  static void OnRowEnd(int end, void* context) {
    Gatherer& self = *static_cast<Gatherer*>(context);
    if (std::exchange(self.last_end, end) == '\r' && end == '\n' && self.row.cells.empty()) return;
    if (self.going.value_or(false)) self.going = self.visit(self.row);
    self.row.line += 1 + std::exchange(self.lines_within, 0);
    self.row.cells.clear();
    self.row.quoted.clear();
  }
};

}  // namespace

size_t Row::filled_width() const {
  return cells.rend() - std::find_if_not(cells.rbegin(), cells.rend(), std::ranges::empty);
}

absl::Status ForEachRow(const std::string& path, char delimiter, RowVisitor visit) {
  GP_ASSIGN_OR_RETURN(std::ifstream file, OpenBinary(path));
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  const absl::Cleanup release = [&] { csv_free(&parser); };
  csv_set_delim(&parser, delimiter);
  csv_set_space_func(&parser, [](unsigned char c) { return static_cast<int>(c == ' '); });
  Gatherer rows = {visit, delimiter == ' '};
  const auto failure = [&] {
    if (csv_error(&parser) != CSV_EPARSE) return Invalid("out of memory at line ", rows.row.line);
    return Invalid("line ", rows.row.line, ": a quoted cell does not end with its closing quote. ",
                   "Within quotes, write a quote twice");
  };

  std::string buffer(1 << 16, '\0');
  for (bool first = true; file; first = false) {
    absl::string_view text(buffer.data(), file.read(buffer.data(), std::ssize(buffer)).gcount());
    if (first) {
      GP_ASSIGN_OR_RETURN(text, WithoutByteOrderMark(text));
    }
    // libcsv tells whether it is within quotes only between calls, so each starts at a quote.
    while (!text.empty()) {
      const size_t size = std::min(text.find('"', 1), text.size());
      const size_t parsed =
          csv_parse(&parser, text.data(), size, Gatherer::OnCell, Gatherer::OnRowEnd, &rows);
      if (!rows.going.value_or(false)) return rows.going.status();
      if (parsed < size) return failure();
      text.remove_prefix(size);
      rows.in_quotes = parser.quoted != 0;
      // A quote within an unquoted cell, as in 5" disk, can swallow nothing: it is just text.
      csv_set_opts(&parser, CSV_REPALL_NL | (rows.in_quotes ? CSV_STRICT | CSV_STRICT_FINI : 0));
    }
  }
  if (file.bad()) return absl::DataLossError("reading it failed part of the way through");
  if (csv_fini(&parser, Gatherer::OnCell, Gatherer::OnRowEnd, &rows) != 0) return failure();
  return rows.going.status();
}

}  // namespace gradport::client
