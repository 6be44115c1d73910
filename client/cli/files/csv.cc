#include "client/cli/files/csv.h"

#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "client/cli/files/csv_column.h"
#include "client/cli/files/csv_layout.h"
#include "client/cli/files/csv_rows.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

// Where a column's values go.
struct Destination {
  DType dtype;
  char* start;

  void Store(int64_t row, const Cell& cell) const {
    if (dtype == DType::kBool) {
      start[row] = static_cast<char>(cell.integer);
    } else if (dtype == DType::kInt64) {
      std::memcpy(start + row * sizeof(int64_t), &cell.integer, sizeof(int64_t));
    } else {
      std::memcpy(start + row * sizeof(double), &cell.real, sizeof(double));
    }
  }
};

// Labels stay as they are written, but these are seldom meant to be two.
void WarnOfLookalikes(const std::string& column, const std::vector<std::string>& labels,
                      std::vector<std::string>& warnings) {
  absl::flat_hash_map<std::string, absl::string_view> seen;
  for (const std::string& label : labels) {
    const std::string plain = absl::AsciiStrToLower(absl::StripSuffix(label, "."));
    const auto [earlier, added] = seen.emplace(plain, label);
    if (added) continue;
    warnings.push_back(absl::StrCat("column ", Printable(column), ": ", Quoted(earlier->second),
                                    " and ", Quoted(label), " count as different labels"));
    return;
  }
}

bool NamesTotals(absl::string_view cell) {
  const std::string word = absl::AsciiStrToLower(absl::StripSuffix(cell, ":"));
  return word == "total" || word == "totals" || word == "grand total" || word == "sum";
}

// The chosen columns of one file.
class Table {
 public:
  Table(std::string path, CsvLayout layout) : path_(std::move(path)), layout_(std::move(layout)) {}

  const std::vector<Column>& columns() const { return columns_; }
  int64_t rows() const { return rows_; }

  absl::Status Choose(const std::string& name) {
    const std::vector<std::string>& names = layout_.names;
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      return Invalid("no column is named ", Quoted(name), ". The header on line ",
                     layout_.header_line, " has ", ListNames(names));
    }
    if (std::ranges::count(names, name) > 1) {
      return Invalid("line ", layout_.header_line, ": two columns are named ", Quoted(name));
    }
    columns_.emplace_back(found - names.begin(), name);
    return absl::OkStatus();
  }

  void ChooseAll(std::vector<std::string>& warnings) {
    const auto holds = [&](auto is) {
      return std::ranges::any_of(layout_.names,
                                 [&](const auto& name) { return is(ParseCell(name)); });
    };
    if (holds([](const Cell& cell) { return cell.is_number(); }) &&
        holds([](const Cell& cell) { return cell.kind == Cell::kText; })) {
      warnings.push_back(absl::StrCat("line ", layout_.header_line, " mixes words and numbers, ",
                                      "and is taken as the header: ", ListNames(layout_.names)));
    }
    if (layout_.header_line == 0 && layout_.width < layout_.names.size()) {
      warnings.push_back(
          absl::StrCat("the empty columns after column ", layout_.width, " are left out"));
    }
    layout_.names.resize(layout_.width);
    for (size_t i = layout_.row_names ? 1 : 0; i < layout_.width; ++i) {
      columns_.emplace_back(i, layout_.names[i].empty() ? absl::StrCat(i + 1) : layout_.names[i]);
    }
  }

  // Settles the number of rows and each column's type, and tells `contents` all but the arrays.
  absl::Status Survey(const TextLists& known, Contents& contents) {
    for (Column& column : columns_) {
      if (known.contains(column.name())) column.FixLabels(known.at(column.name()));
    }
    int64_t totals_line = 0;
    GP_RETURN_IF_ERROR(ForEachDataRow(&contents.warnings, [&](const Row& row) {
      totals_line = NamesTotals(row.cells[0]) ? row.line : 0;
      for (Column& column : columns_) column.Survey(row.cells[column.position()], row.line);
      ++rows_;
    }));
    if (rows_ == 0) contents.warnings.emplace_back("the table has a header, but no rows");
    if (totals_line > 0) {
      contents.warnings.push_back(
          absl::StrCat("line ", totals_line, " looks like a row of totals, and is read as data"));
    }

    MarksSeen seen;
    for (const Column& column : columns_) column.AddMarks(seen);
    for (Column& column : columns_) {
      GP_RETURN_IF_ERROR(column.Settle(layout_.delimiter, seen));
      if (column.lacks_labels()) {
        GP_RETURN_IF_ERROR(ForEachDataRow(
            nullptr, [&](const Row& row) { column.AddLabel(row.cells[column.position()]); }));
      }
      if (column.is_text()) {
        contents.labels[column.name()] = column.AssignCodes();
        WarnOfLookalikes(column.name(), contents.labels[column.name()], contents.warnings);
      }
      if (std::string missing = column.DescribeMissing(); !missing.empty()) {
        contents.missing.push_back(std::move(missing));
      }
    }
    return absl::OkStatus();
  }

  // Takes a destination of rows() elements for each column.
  absl::Status Fill(const std::vector<Destination>& destinations) const {
    int64_t filled = 0;
    GP_RETURN_IF_ERROR(ForEachDataRow(nullptr, [&](const Row& row) {
      for (size_t i = 0; i < columns_.size() && filled < rows_; ++i) {
        destinations[i].Store(filled, columns_[i].Value(row.cells[columns_[i].position()]));
      }
      ++filled;
    }));
    return filled == rows_ ? absl::OkStatus() : Invalid("the file changed while it was read");
  }

 private:
  absl::Status CheckWidth(const Row& row) const {
    if (row.cells.size() >= layout_.width && row.filled_width() <= layout_.names.size()) {
      return absl::OkStatus();
    }
    const bool headed = layout_.header_line > 0;
    return Invalid("line ", row.line, " has ", row.cells.size(), " cells, but ",
                   headed ? "the header on line " : "line ",
                   headed ? layout_.header_line : layout_.first_line, " has ", layout_.width,
                   row.cells.size() > layout_.width
                       ? ". Quote cells that hold the separator, and name every column"
                       : ". Write NA or an empty cell for a missing value");
  }

  absl::Status ForEachDataRow(std::vector<std::string>* warnings,
                              absl::FunctionRef<void(const Row&)> visit) const {
    // Empty rows matter only if data follows them.
    int64_t blank_line = 0;
    int64_t empty_cells_line = 0;
    bool warned = warnings == nullptr;
    return ForEachRow(path_, layout_.delimiter, [&](const Row& row) -> absl::StatusOr<bool> {
      if (row.line < layout_.first_line) return true;
      const bool quoted_nothing = layout_.width == 1 && row.cells.size() == 1;
      if (row.filled_width() == 0 && !quoted_nothing) {
        if (blank_line == 0) blank_line = row.line;
        if (empty_cells_line == 0 && row.cells.size() > 1) empty_cells_line = row.line;
        return true;
      }
      if (blank_line > 0 && layout_.width == 1) {
        return Invalid("line ", blank_line, " is blank, which in a table of one column could be a ",
                       "missing value. Write NA there, or delete the line");
      }
      if (empty_cells_line > 0 && !std::exchange(warned, true)) {
        warnings->push_back(absl::StrCat("rows whose cells are all empty are skipped, from line ",
                                         empty_cells_line, ". Write NA in a row to keep it"));
      }
      GP_RETURN_IF_ERROR(CheckWidth(row));
      visit(row);
      return true;
    });
  }

  std::string path_;
  CsvLayout layout_;
  std::vector<Column> columns_;
  int64_t rows_ = 0;
};

}  // namespace

absl::StatusOr<Contents> ReadCsvColumns(const std::string& path, const Names& wanted,
                                        const TextLists& known) {
  if (wanted.empty()) return Contents{};
  GP_ASSIGN_OR_RETURN(const CsvLayout layout, FindLayout(path, wanted));
  Contents contents = {.names = layout.names};
  Table table(path, layout);
  for (const std::string& name : layout.names) {
    if (wanted.contains(name)) GP_RETURN_IF_ERROR(table.Choose(name));
  }
  const std::vector<Column>& columns = table.columns();
  if (columns.empty()) return contents;
  GP_RETURN_IF_ERROR(table.Survey(known, contents));

  std::vector<std::string> buffers(columns.size());
  std::vector<Destination> destinations;
  for (size_t i = 0; i < columns.size(); ++i) {
    buffers[i].resize(table.rows() * ByteSize(columns[i].dtype()));
    destinations.push_back({columns[i].dtype(), buffers[i].data()});
  }
  GP_RETURN_IF_ERROR(table.Fill(destinations));
  for (size_t i = 0; i < columns.size(); ++i) {
    contents.arrays[columns[i].name()] = Array::FromBytes(columns[i].dtype(), {table.rows()},
                                                          Order::kRowMajor, std::move(buffers[i]));
  }
  return contents;
}

absl::StatusOr<Contents> ReadCsvMatrix(const std::string& path, const std::string& name,
                                       const std::vector<std::string>& columns,
                                       const TextLists& known) {
  GP_ASSIGN_OR_RETURN(const CsvLayout layout, FindLayout(path, {columns.begin(), columns.end()}));
  Table table(path, layout);
  Contents contents = {.names = {name}};
  if (columns.empty()) table.ChooseAll(contents.warnings);
  for (const std::string& column : columns) GP_RETURN_IF_ERROR(table.Choose(column));
  GP_RETURN_IF_ERROR(table.Survey(known, contents));
  for (const Column& column : table.columns()) {
    if (layout.header_line > 0) contents.columns[name].push_back(column.name());
  }

  DType dtype = DType::kBool;
  for (const Column& column : table.columns()) dtype = std::max(dtype, column.dtype());
  const int64_t width = std::ssize(table.columns());
  const size_t column_bytes = table.rows() * ByteSize(dtype);
  std::string buffer(width * column_bytes, '\0');
  std::vector<Destination> destinations;
  destinations.reserve(width);
  for (int64_t i = 0; i < width; ++i) destinations.push_back({dtype, &buffer[i * column_bytes]});
  GP_RETURN_IF_ERROR(table.Fill(destinations));
  contents.arrays[name] =
      Array::FromBytes(dtype, {table.rows(), width}, Order::kColumnMajor, std::move(buffer));
  return contents;
}

}  // namespace gradport::client
