#include "client/cli/files/csv_layout.h"

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/cell.h"

namespace gradport::client {
namespace {

using Rows = absl::Span<const Row>;

bool IsNumber(const std::string& text) { return ParseCell(text).Is(Cell::kNumber); }
bool IsWord(const std::string& text) { return ParseCell(text).Is(Cell::kText); }
bool HasWord(const Row& row) { return absl::c_any_of(row.cells, IsWord); }

// The first rows that are not empty, as one delimiter splits them.
struct Sample {
  char delimiter = ',';
  std::vector<Row> rows;
  absl::Status status;   // Why it ends early.
  size_t width = 0;      // The commonest number of cells.
  int64_t agreeing = 0;  // The rows that have it.
  // Only a table that starts with numbers has comments, which are then not among its rows.
  bool has_comments = false;
  std::optional<Row> heading;  // The last comment above it.
};

Sample TakeSample(const std::string& path, char delimiter) {
  constexpr size_t kRows = 200;
  Sample sample = {.delimiter = delimiter};
  bool started = false;
  sample.status = ForEachRow(path, delimiter, [&](const Row& row) -> absl::StatusOr<bool> {
    if (row.filled_width() == 0) return true;
    const bool comment = IsComment(row, delimiter);
    if (!comment && !std::exchange(started, true) && !HasWord(row)) {
      sample.has_comments = true;
      if (!sample.rows.empty()) sample.heading = std::exchange(sample.rows, {}).back();
    }
    if (!comment || !sample.has_comments) sample.rows.push_back(row);
    return sample.rows.size() < kRows;
  });
  std::map<size_t, int64_t> counts;
  for (const Row& row : sample.rows) ++counts[row.cells.size()];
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

// Labels and dressed numbers hold spaces too, so spaces split only numbers, and a header of theirs.
bool IsSpaced(const Sample& spaced) {
  const auto top =
      absl::c_find_if(spaced.rows, [](const Row& row) { return !IsComment(row, ' '); });
  if (top == spaced.rows.end() || spaced.width < 2 || !spaced.status.ok()) return false;
  return std::none_of(top + 1, spaced.rows.end(), HasWord) &&
         (!HasWord(*top) || (top->cells.size() == spaced.width && spaced.agreeing > 1));
}

// The delimiter that gives the most rows an equal number of cells. Commas come late, because they
// also occur within numbers, and spaces only if nothing else splits more than comments.
Sample ChooseDelimiter(const std::string& path) {
  const auto score = [](const Sample& sample) { return sample.width > 1 ? sample.agreeing : 0; };
  std::array samples = {TakeSample(path, '\t'), TakeSample(path, ';'), TakeSample(path, ',')};
  const Sample& best = *std::ranges::max_element(samples, {}, score);
  Sample spaced = TakeSample(path, ' ');
  if ((score(best) == 0 || (spaced.heading && !best.heading)) && IsSpaced(spaced)) return spaced;
  if (IsOneColumnOfNumbers(samples[1])) {
    samples[1].delimiter = '\t';  // It has none, and that implies nothing about decimal marks.
    return samples[1];
  }
  return score(best) > 0 ? best : samples.back();
}

// Makes the heading the first row, if it names the columns. NumPy's may have any separator, and a
// spreadsheet's "# of visits" keeps its hash.
void AdoptHeading(Sample& sample, const Names& wanted) {
  std::vector<std::string>& names = sample.heading->cells;
  if (sample.delimiter == ' ' || (names.size() == 1 && sample.width > 1)) {
    const std::string text = absl::StrJoin(names, " ").substr(1);
    names = absl::StrSplit(text, absl::ByAnyChar(" ,;\t"), absl::SkipEmpty());
  } else if (names[0].rfind(' ') == 1 && !wanted.contains(names[0])) {
    names[0].erase(0, 2);
  }
  const bool named = absl::c_any_of(names, [&](const auto& name) { return wanted.contains(name); });
  if (HasWord(*sample.heading) && (named || names.size() == sample.width)) {
    sample.rows.insert(sample.rows.begin(), *sample.heading);
  }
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

// Of a table that may have none.
bool IsHeader(const Row& row, std::optional<bool> numbered, std::vector<std::string>& warnings) {
  if (HasWord(row) && absl::c_any_of(row.cells, IsNumber)) {
    warnings.push_back(absl::StrCat("line ", row.line, " mixes words and numbers, and is taken as ",
                                    "the header: ", ListNames(row.cells)));
  }
  const bool indexed = row.cells[0].empty();
  const auto cells = absl::MakeSpan(row.cells).first(row.filled_width()).subspan(indexed ? 1 : 0);
  if (cells[0] != "0" || !IsCount(cells)) return HasWord(row);
  if (numbered || (indexed && cells.size() > 1)) return numbered.value_or(true);
  warnings.push_back(absl::StrCat("line ", row.line, " counts from 0, as pandas' default header ",
                                  "does, and is read as data. Say whether it is a header with ",
                                  "--numbered-header yes or no"));
  return false;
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

bool IsComment(const Row& row, char delimiter) {
  if (row.cells.empty() || row.quoted[0]) return false;
  const bool alone = delimiter == ' ' || row.cells.size() == 1;
  return row.cells[0].starts_with("# ") || (row.cells[0] == "#" && alone);
}

absl::StatusOr<CsvLayout> FindLayout(const std::string& path, const TableRequest& request,
                                     std::vector<std::string>& warnings) {
  const Names wanted(request.columns.begin(), request.columns.end());
  Sample sample = ChooseDelimiter(path);
  GP_RETURN_IF_ERROR(sample.status);
  if (sample.rows.empty()) return Invalid("the file is empty");
  if (sample.heading) AdoptHeading(sample, wanted);

  const Rows table = Rows(sample.rows).subspan(FindTop(sample, wanted));
  const Row& top = table[0];
  const auto has_comma = [](const Row& row) { return absl::StrContains(row.cells[0], ','); };
  if (wanted.empty() && sample.width == 1 && table.size() > 1 &&
      absl::c_all_of(table.subspan(1), has_comma)) {
    return Invalid("line ", top.line, " could head one column with decimal commas, or be a title ",
                   "above several. Name the column, as in NAME=FILE.csv:column, or add a header");
  }
  CsvLayout layout = {
      .delimiter = sample.delimiter, .first_line = top.line, .has_comments = sample.has_comments};
  if (!wanted.empty() || IsHeader(top, request.numbered_header, warnings)) {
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
  if (layout.header_line == 0 && layout.width < layout.names.size()) {
    warnings.push_back(
        absl::StrCat("the empty columns after column ", layout.width, " are left out"));
  }
  if (wanted.empty()) layout.names.resize(layout.width);
  return layout;
}

}  // namespace gradport::client
