#include "client/cli/files/table.h"

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"

namespace gradport::client {
namespace {

absl::StatusOr<Contents> Fill(Table& table, const std::vector<Table::Destination>& destinations) {
  GP_RETURN_IF_ERROR(std::exchange(table.fill, nullptr)(destinations));
  Contents contents = std::move(table.notes);
  for (size_t i = 0; i < destinations.size(); ++i) {
    const auto& [name, dtype, labels, rounded, complete] = table.columns[i];
    if (!rounded.empty() && IsFloating(destinations[i].dtype)) {
      contents.warnings.push_back(
          absl::StrCat(rounded, kRoundedAsFloat,
                       IsFloating(dtype) ? kCureForIds : ". Keep it out of the matrix"));
    }
    // Labels stay as they are written, but these are seldom meant to be two.
    const auto plain = [](auto label) {
      return absl::AsciiStrToLower(absl::StripSuffix(label, "."));
    };
    if (const auto two = TwoAlike(labels, plain)) {
      contents.warnings.push_back(
          absl::StrCat("column ", Printable(name), ": ", *two, " count as different labels"));
    }
    if (!labels.empty()) contents.labels[name] = labels;
  }
  return contents;
}

}  // namespace

absl::StatusOr<Contents> AsVectors(Table table) {
  std::vector<std::string> buffers(table.columns.size());
  std::vector<Table::Destination> destinations;
  for (size_t i = 0; i < buffers.size(); ++i) {
    buffers[i].resize(table.rows * ByteSize(table.columns[i].dtype));
    destinations.push_back({table.columns[i].dtype, buffers[i].data()});
  }
  GP_ASSIGN_OR_RETURN(Contents contents, Fill(table, destinations));
  for (size_t i = 0; i < buffers.size(); ++i) {
    auto& [name, dtype, labels, rounded, complete] = table.columns[i];
    if (complete) contents.complete_types[name] = *complete;
    Array& array = contents.arrays[name];
    array = Array::FromBytes(dtype, {table.rows}, Order::kRowMajor, std::move(buffers[i]));
    if (!labels.empty()) array = array.WithLegend({.labels = std::move(labels)});
  }
  return contents;
}

absl::StatusOr<Contents> AsMatrix(Table table, const std::string& name) {
  DType dtype = DType::kBool, complete = DType::kBool;
  for (const Table::Column& column : table.columns) {
    dtype = std::max(dtype, column.dtype);
    complete = std::max(complete, column.complete.value_or(column.dtype));
  }
  const int64_t width = std::ssize(table.columns);
  const size_t column_bytes = table.rows * ByteSize(dtype);
  std::string buffer(width * column_bytes, '\0');
  std::vector<Table::Destination> destinations(width);
  for (int64_t i = 0; i < width; ++i) destinations[i] = {dtype, &buffer[i * column_bytes]};
  GP_ASSIGN_OR_RETURN(Contents contents, Fill(table, destinations));

  contents.complete_types[name] = complete;
  const bool headed = !std::exchange(contents.names, {name}).empty();
  Legend legend;
  for (Table::Column& column : table.columns) {
    legend.columns.push_back({headed ? column.name : "", std::move(column.labels)});
    if (headed) contents.columns[name].push_back(column.name);
  }
  Array& array = contents.arrays[name];
  array = Array::FromBytes(dtype, {table.rows, width}, Order::kColumnMajor, std::move(buffer));
  if (headed || !contents.labels.empty()) array = array.WithLegend(std::move(legend));
  return contents;
}

}  // namespace gradport::client
