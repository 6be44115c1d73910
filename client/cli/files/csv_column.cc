#include "client/cli/files/csv_column.h"

#include <algorithm>

namespace gradport::client {

void Column::Tally::Add(absl::string_view cell, int64_t cell_line) {
  if (count++ > 0) return;
  line = cell_line;
  text = std::string(cell);
}

void Column::FixLabels(const std::vector<std::string>& labels) {
  fixed_labels_ = labels;
  is_text_ = true;
  for (int64_t code = 0; code < std::ssize(labels); ++code) codes_[labels[code]] = code;
}

void Column::Survey(absl::string_view text, int64_t line) {
  if (fixed_labels_) {
    if (codes_.contains(text)) return;
    const bool missing = ParseCell(text).kind == Cell::kMissing;
    return (missing ? kinds_[Cell::kMissing] : unseen_).Add(text, line);
  }
  const Cell cell = ParseCell(text);
  kinds_[cell.kind].Add(text, line);
  if (cell.is_number()) numbers_.Add(text, line);
  if (cell.kind == Cell::kText) codes_.try_emplace(text);
  if (cell.mark != 0) {
    MarkTally& marks = cell.mark == '.' ? points_ : commas_;
    marks.all.Add(text, line);
    marks.certain |= !cell.may_be_thousands;
  }
}

void Column::AddMarks(MarksSeen& seen) const {
  seen.point |= points_.certain;
  seen.comma |= commas_.certain;
}

absl::Status Column::Refuse(const Tally& tally, absl::string_view why) const {
  return Invalid("line ", tally.line, ", column ", Printable(name_), ": ", Quoted(tally.text), " ",
                 why);
}

absl::Status Column::CheckMarks(char delimiter, MarksSeen seen) const {
  if (points_.all.count > 0 && commas_.all.count > 0) {
    return Refuse(
        commas_.all,
        absl::StrCat("has a comma, but ", Quoted(points_.all.text), " on line ", points_.all.line,
                     " has a point. Use one decimal mark, and no thousands separator"));
  }
  // The other columns decide a doubtful mark. Failing that, semicolons go with decimal commas.
  const bool point_is_decimal =
      points_.certain || delimiter == ',' || (!seen.comma && (seen.point || delimiter != ';'));
  const bool comma_is_decimal =
      commas_.certain || (!seen.point && (seen.comma || delimiter == ';'));
  constexpr absl::string_view kDoubt =
      "could have a decimal mark or a thousands separator. Save the file with commas between "
      "cells, decimal points and no thousands separators";
  if (points_.all.count > 0 && !point_is_decimal) return Refuse(points_.all, kDoubt);
  if (commas_.all.count > 0 && !comma_is_decimal) return Refuse(commas_.all, kDoubt);
  return absl::OkStatus();
}

absl::Status Column::Settle(char delimiter, MarksSeen seen) {
  if (fixed_labels_) {
    if (unseen_.count == 0) return absl::OkStatus();
    return Refuse(unseen_,
                  "is a label that the fit has not seen. It has " + ListNames(*fixed_labels_));
  }
  if (count(Cell::kFormulaError) > 0) {
    return Refuse(kinds_[Cell::kFormulaError], "is a spreadsheet error. Correct it, or write NA");
  }
  const int64_t words = count(Cell::kText) + count(Cell::kBool);
  const int64_t figures = numbers_.count + count(Cell::kFormatted);
  // Codes such as 7 may stand among labels. Otherwise a mixture is a fault in a numeric column.
  is_text_ =
      count(Cell::kText) > 0 && words > figures && points_.all.count == 0 && commas_.all.count == 0;
  if (is_text_) return absl::OkStatus();

  if (count(Cell::kFormatted) > 0) {
    return Refuse(kinds_[Cell::kFormatted],
                  "is not a plain number. Write it with an ordinary minus sign, and no thousands "
                  "separator, brackets or unit");
  }
  if (words > 0 && figures > 0) {
    return Refuse(kinds_[count(Cell::kText) > 0 ? Cell::kText : Cell::kBool],
                  absl::StrCat("is not a number, but ", Quoted(numbers_.text), " on line ",
                               numbers_.line, " is. Correct it, or write NA if it is missing"));
  }
  if (count(Cell::kHugeInteger) > 0 && count(Cell::kReal) == 0) {
    return Refuse(kinds_[Cell::kHugeInteger],
                  "is too large for an integer. Add .0 if it is a quantity, or put a letter "
                  "before each if they are IDs");
  }
  return CheckMarks(delimiter, seen);
}

DType Column::dtype() const {
  if (count(Cell::kMissing) > 0) return DType::kFloat64;
  if (is_text_) return DType::kInt64;
  if (count(Cell::kBool) > 0) return DType::kBool;
  return count(Cell::kReal) == 0 && numbers_.count > 0 ? DType::kInt64 : DType::kFloat64;
}

bool Column::lacks_labels() const {
  return is_text_ && numbers_.count + count(Cell::kBool) + count(Cell::kFormatted) > 0;
}

void Column::AddLabel(absl::string_view text) {
  if (ParseCell(text).kind != Cell::kMissing) codes_.try_emplace(text);
}

std::vector<std::string> Column::AssignCodes() {
  if (fixed_labels_) return *fixed_labels_;
  std::vector<std::string> labels;
  labels.reserve(codes_.size());
  for (const auto& [label, code] : codes_) labels.push_back(label);
  std::ranges::sort(labels);
  for (int64_t code = 0; code < std::ssize(labels); ++code) codes_[labels[code]] = code;
  return labels;
}

Cell Column::Value(absl::string_view text) const {
  const auto found = is_text_ ? codes_.find(text) : codes_.end();
  if (found == codes_.end()) return ParseCell(text);
  return {.integer = found->second, .real = static_cast<double>(found->second)};
}

std::string Column::DescribeMissing() const {
  const Tally& missing = kinds_[Cell::kMissing];
  if (missing.count == 0) return {};
  return absl::StrCat("line ", missing.line, ", column ", Printable(name_), " has no value",
                      missing.count > 1 ? absl::StrCat(" (the first of ", missing.count, ")") : "");
}

}  // namespace gradport::client
