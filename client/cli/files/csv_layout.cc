#include "client/cli/files/csv_layout.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/types/span.h"
#include "client/cli/files/cell.h"
#include "client/cli/files/csv_rows.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

using Rows = absl::Span<const Row>;

bool IsNumber(const std::string& text) { return ParseCell(text).is_number(); }
bool IsWord(const std::string& text) { return ParseCell(text).kind == Cell::kText; }
bool HasWord(const Row& row) { return absl::c_any_of(row.cells, IsWord); }

// The first rows that are not empty, as one delimiter splits them.
struct Sample {
  char delimiter = ',';
  std::vector<Row> rows;
  absl::Status status;   // Why it ends early.
  size_t width = 0;      // The commonest number of cells.
  int64_t agreeing = 0;  // The rows that have it.
};

Sample TakeSample(const std::string& path, char delimiter) {
  constexpr size_t kRows = 200;
  Sample sample = {.delimiter = delimiter};
  std::map<size_t, int64_t> counts;
  sample.status = ForEachRow(path, delimiter, [&](const Row& row) -> absl::StatusOr<bool> {
    if (row.filled_width() == 0) return true;
    sample.rows.push_back(row);
    ++counts[row.cells.size()];
    return sample.rows.size() < kRows;
  });
  for (const auto& [width, count] : counts) {
    if (count < sample.agreeing) continue;
    sample.width = width;
    sample.agreeing = count;
  }
  return sample;
}

// One name above numbers, whose commas are then decimal ones.
bool IsOneColumnOfNumbers(const Sample& uncut) {
  if (uncut.width != 1 || !uncut.status.ok()) return false;
  const auto header = std::find_if(uncut.rows.rbegin(), uncut.rows.rend(), HasWord);
  return header != uncut.rows.rend() && header != uncut.rows.rbegin() &&
         header->cells[0].find_first_of(",\t") == std::string::npos &&
         absl::c_none_of(uncut.rows, [&](const Row& row) {
           return absl::StrContains(row.cells[0], row.line < header->line ? ',' : '\t');
         });
}

// The delimiter that gives the most rows an equal number of cells. Commas come last, because they
// also occur within numbers.
Sample ChooseDelimiter(const std::string& path) {
  Sample semicolons = TakeSample(path, ';');
  if (IsOneColumnOfNumbers(semicolons)) {
    semicolons.delimiter = '\t';  // It has none, and that implies nothing about decimal marks.
    return semicolons;
  }
  const auto score = [](const Sample& sample) { return sample.width > 1 ? sample.agreeing : 0; };
  std::vector<Sample> samples = {TakeSample(path, '\t'), std::move(semicolons),
                                 TakeSample(path, ',')};
  Sample& best = *std::ranges::max_element(samples, {}, score);
  return std::move(score(best) > 0 ? best : samples.back());
}

bool IsTitle(const Row& row, size_t width) {
  const auto filled = absl::c_count_if(row.cells, [](const auto& cell) { return !cell.empty(); });
  const bool alone = filled == 1 && !row.cells[0].empty() && width > 1;
  return HasWord(row) && (alone || row.cells.size() + 1 < width);
}

// The position of the header, or of the first row of a table without one.
size_t FindTop(const Sample& sample, const Names& wanted) {
  const std::vector<Row>& rows = sample.rows;
  size_t top =
      absl::c_find_if_not(rows, [&](const Row& row) { return IsTitle(row, sample.width); }) -
      rows.begin();
  if (top == rows.size()) top = 0;

  // Export details and group names look like a header too, but lack the names that are wanted.
  const auto merit = [&](const Row& row) {
    const bool named = absl::c_any_of(row.cells, [&](const auto& c) { return wanted.contains(c); });
    return named ? 1 + static_cast<int>(row.cells.size() == sample.width) : 0;
  };
  const auto is_data = [&](const Row& row) {
    const bool detail = sample.width > 2 && row.filled_width() == 2 && IsWord(row.cells[0]);
    return !detail && row.cells.size() == sample.width && absl::c_any_of(row.cells, IsNumber);
  };
  const size_t data = absl::c_find_if(rows, is_data) - rows.begin();
  if (data == rows.size()) return top;  // All text: a label could pass for a name.
  for (size_t i = 0; i < data; ++i) {
    if (merit(rows[i]) > merit(rows[top])) top = i;
  }
  return top;
}

// Whether `cells` run 0, 1, 2... or 1, 2, 3..., as pandas and R number rows and columns.
bool IsCount(absl::Span<const std::string> cells) {
  const int first = !cells.empty() && cells[0] == "1" ? 1 : 0;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i] != absl::StrCat(first + i)) return false;
  }
  return true;
}

bool IsHeader(const Row& row) {
  const bool numbered = row.cells.size() > 2 && row.cells[0].empty() && row.cells[1] == "0" &&
                        IsCount(absl::MakeSpan(row.cells).subspan(1));
  return numbered || HasWord(row);
}

// R's write.table leaves the row names out of the header. An unquoted decimal comma also makes rows
// one cell longer than the header, so between commas the names must look like names.
bool HasUnheadedRowNames(const Row& header, Rows body, char delimiter) {
  std::vector<std::string> firsts;
  bool last_is_used = false;
  for (const Row& row : body) {
    if (row.cells.size() != header.cells.size() + 1) return false;
    last_is_used |= !row.cells.back().empty();
    firsts.push_back(row.cells[0]);
  }
  const bool distinct = Names(firsts.begin(), firsts.end()).size() == firsts.size();
  const bool words = absl::c_all_of(firsts, IsWord) && absl::c_none_of(body, [](const Row& row) {
                       return row.cells.size() > 2 && IsWord(row.cells[1]);
                     });
  return last_is_used && distinct && (delimiter != ',' || IsCount(firsts) || words);
}

}  // namespace

absl::StatusOr<CsvLayout> FindLayout(const std::string& path, const Names& wanted) {
  const Sample sample = ChooseDelimiter(path);
  GP_RETURN_IF_ERROR(sample.status);
  if (sample.rows.empty()) return Invalid("the file is empty");

  const Rows table = Rows(sample.rows).subspan(FindTop(sample, wanted));
  const Row& top = table[0];
  const auto has_comma = [](const Row& row) { return absl::StrContains(row.cells[0], ','); };
  if (wanted.empty() && sample.width == 1 && table.size() > 1 &&
      absl::c_all_of(table.subspan(1), has_comma)) {
    return Invalid("line ", top.line, " could head one column with decimal commas, or be a title ",
                   "above several. Name the column, as in NAME=FILE.csv:column, or add a header");
  }
  CsvLayout layout = {.delimiter = sample.delimiter, .first_line = top.line};
  if (!wanted.empty() || IsHeader(top)) {
    layout.header_line = top.line;
    layout.first_line = top.line + 1;
    layout.names = top.cells;
    if (HasUnheadedRowNames(top, table.subspan(1), sample.delimiter)) {
      layout.names.emplace(layout.names.begin());
    }
    layout.row_names = layout.names[0].empty();
  } else {
    layout.names.resize(top.cells.size());
  }
  layout.width = Row{.cells = layout.names}.filled_width();
  for (const Row& row : table) layout.width = std::max(layout.width, row.filled_width());
  layout.width = std::min(layout.width, layout.names.size());
  return layout;
}

}  // namespace gradport::client
