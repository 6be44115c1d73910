#include "client/cli/files/csv.h"

#include <re2/re2.h>

#include "client/cli/files/csv_column.h"
#include "client/cli/files/csv_layout.h"

namespace gradport::client {
namespace {

absl::StatusOr<std::vector<CsvColumn>> Choose(const CsvLayout& layout,
                                              const TableRequest& request) {
  const std::vector<std::string>& names = layout.names;
  const std::string line = absl::StrCat("line ", layout.header_line);
  // Such a name matters if it is in use, or could be the one that is not found.
  const auto check_name = [&](const std::string& name) {
    if (!ParseCell(name).Is(Cell::kNotUtf8)) return absl::OkStatus();
    return Invalid(line, ": the name ", Quoted(name), kSaveAsUtf8);
  };
  std::vector<CsvColumn> columns;
  for (size_t i = layout.row_names ? 1 : 0; request.columns.empty() && i < layout.width; ++i) {
    GP_RETURN_IF_ERROR(check_name(names[i]));
    columns.emplace_back(i, names[i].empty() ? absl::StrCat(i + 1) : names[i], request);
  }
  for (const std::string& name : request.columns) {
    GP_RETURN_IF_ERROR(check_name(name));
    const auto count = std::ranges::count(names, name);
    if (count > 1) return Invalid(line, ": two columns are named ", Quoted(name));
    if (count == 1) {
      columns.emplace_back(std::ranges::find(names, name) - names.begin(), name, request);
    } else if (!request.skip_absent) {
      for (const std::string& other : names) GP_RETURN_IF_ERROR(check_name(other));
      return Invalid("no column is named ", Quoted(name), ". The header on ", line, " has ",
                     ListNames(names));
    }
  }
  return columns;
}

absl::Status ForEachDataRow(const std::string& path, const CsvLayout& layout,
                            absl::FunctionRef<void(const Row&)> visit,
                            std::vector<std::string>* warnings = nullptr) {
  // Empty rows matter only if data follows them.
  int64_t blank_line = 0;
  int64_t empty_cells_line = 0;
  return ForEachRow(path, layout.delimiter, [&](const Row& row) -> absl::StatusOr<bool> {
    if (row.line < layout.first_line || (layout.has_comments && IsComment(row, layout.delimiter)))
      return true;
    const bool quoted_nothing = layout.width == 1 && row.cells.size() == 1;
    if (row.filled_width() == 0 && !quoted_nothing) {
      if (blank_line == 0) blank_line = row.line;
      if (empty_cells_line == 0 && row.cells.size() > 1) empty_cells_line = row.line;
      return true;
    }
    if (blank_line > 0 && layout.width == 1) {
      return Invalid("line ", blank_line, " is blank, which in a table of one column could be a ",
                     "missing value. Write NA there, or delete the line");
    }
    if (empty_cells_line > 0 && warnings) {
      std::exchange(warnings, nullptr)
          ->push_back(absl::StrCat("rows whose cells are all empty are skipped, from line ",
                                   empty_cells_line, ". Write NA in a row to keep it"));
    }
    if (row.cells.size() < layout.width || row.filled_width() > layout.names.size()) {
      const bool headed = layout.header_line > 0;
      return Invalid("line ", row.line, " has ", row.cells.size(), " cells, but ",
                     headed ? "the header on line " : "line ",
                     headed ? layout.header_line : layout.first_line, " has ", layout.width,
                     row.cells.size() > layout.width
                         ? ". Quote cells that hold the separator, and name every column"
                         : ". Write NA or an empty cell for a missing value");
    }
    visit(row);
    return true;
  });
}

absl::Status Survey(const std::string& path, const CsvLayout& layout,
                    std::vector<CsvColumn>& columns, Table& table) {
  std::vector<std::string>& warnings = table.notes.warnings;
  int64_t last_line = 0;
  std::string last_name;
  const auto survey = [&](const Row& row) {
    for (CsvColumn& column : columns) column.Survey(row);
    last_line = row.line;
    last_name = row.cells[0];
    ++table.rows;
  };
  GP_RETURN_IF_ERROR(ForEachDataRow(path, layout, survey, &warnings));
  if (table.rows == 0) warnings.emplace_back("the table has a header, but no rows");
  if (RE2::FullMatch(last_name, "(?i)(totals?|grand total|sum):?")) {
    warnings.push_back(
        absl::StrCat("line ", last_line, " looks like a row of totals, and is read as data"));
  }

  Traits traits = 0;
  for (const CsvColumn& column : columns) traits |= column.traits();
  for (CsvColumn& column : columns) {
    GP_RETURN_IF_ERROR(column.Check(layout.delimiter, traits));
    if (column.lacks_spellings()) {
      GP_RETURN_IF_ERROR(
          ForEachDataRow(path, layout, [&](const Row& row) { column.AddSpelling(row); }));
    }
    table.columns.push_back(column.Settle(table.notes));
  }
  return absl::OkStatus();
}

void Store(const Cell& cell, const Table::Destination& to, int64_t row) {
  if (to.dtype == DType::kBool) to.start[row] = static_cast<char>(cell.integer);
  if (to.dtype == DType::kInt64) reinterpret_cast<int64_t*>(to.start)[row] = cell.integer;
  if (to.dtype == DType::kFloat64) reinterpret_cast<double*>(to.start)[row] = cell.real;
}

}  // namespace

absl::StatusOr<Table> OpenCsv(const std::string& path, const TableRequest& request) {
  Table table;
  GP_ASSIGN_OR_RETURN(const CsvLayout layout, FindLayout(path, request, table.notes.warnings));
  if (layout.header_line > 0) table.notes.names = layout.names;
  if (request.names_only) return table;
  GP_ASSIGN_OR_RETURN(std::vector<CsvColumn> columns, Choose(layout, request));
  if (!columns.empty()) GP_RETURN_IF_ERROR(Survey(path, layout, columns, table));
  table.fill = [path, layout, rows = table.rows, columns = std::move(columns)](const auto& to) {
    if (columns.empty()) return absl::OkStatus();
    int64_t filled = 0;
    GP_RETURN_IF_ERROR(ForEachDataRow(path, layout, [&](const Row& row) {
      for (size_t i = 0; i < to.size() && filled < rows; ++i)
        Store(columns[i].Read(row), to[i], filled);
      ++filled;
    }));
    return filled == rows ? absl::OkStatus() : Invalid("the file changed while it was read");
  };
  return table;
}

}  // namespace gradport::client
