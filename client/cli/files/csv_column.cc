#include "client/cli/files/csv_column.h"

#include "core/base/text.h"

namespace gradport::client {

CsvColumn::CsvColumn(size_t position, std::string name, const TableRequest& request)
    : position_(position),
      name_(std::move(name)),
      takes_new_labels_(request.extended.contains(name_)) {
  if (!request.labels.contains(name_)) return;
  known_labels_ = request.labels.at(name_);
  for (int64_t code = 0; const std::string& label : *known_labels_) codes_[label] = code++;
}

Cell CsvColumn::Read(const Row& row) const {
  const std::string& text = row.cells[position_];
  // R quotes its text and not its missing values, so "NA" may be Namibia.
  const bool quoted = row.quoted[position_] && !text.empty();
  const auto found = codes_.empty() ? codes_.end() : codes_.find(text);
  if (found != codes_.end() && (quoted || !MeansMissing(text))) {
    return {Cell::kLabel, 0, found->second, static_cast<double>(found->second)};
  }
  Cell cell = ParseCell(text);
  if (quoted && cell.Is(Cell::kMissing)) cell.traits = Cell::kStandIn;
  return cell;
}

void CsvColumn::Survey(const Row& row) {
  const Cell cell = Read(row);
  auto tally = std::ranges::find(tallies_, cell.traits, &Tally::traits);
  if (tally == tallies_.end()) {
    tally = tallies_.insert(tally, {cell.traits, row.line, row.cells[position_]});
  }
  ++tally->count;
  traits_ |= cell.traits;
  if (cell.Is(Cell::kText)) codes_.try_emplace(row.cells[position_]);
  if (cell.Is(Cell::kNumber)) fewest_digits_ = std::min(fewest_digits_, cell.whole_digits);
  if (cell.Is(Cell::kPadded))
    most_padded_digits_ = std::max(most_padded_digits_, cell.whole_digits);
}

const CsvColumn::Tally& CsvColumn::First(Traits any) const {
  return *std::ranges::find_if(tallies_, [&](const Tally& tally) { return tally.traits & any; });
}

int64_t CsvColumn::Count(Traits any) const {
  int64_t count = 0;
  for (const Tally& tally : tallies_) count += tally.traits & any ? tally.count : 0;
  return count;
}

std::string CsvColumn::Place(Traits any) const {
  return absl::StrCat("line ", First(any).line, ", column ", Printable(name_));
}

std::string CsvColumn::Show(Traits any) const {
  return Place(any) + ": " + Quoted(First(any).text);
}

// Codes such as 7 may stand among labels. Otherwise a mixture is a fault in a numeric column.
bool CsvColumn::is_text() const {
  using enum Cell::Trait;
  return known_labels_ || (Has(kText) && !Has(kPoint | kComma) &&
                           Count(kText | kLabel | kBool | kStandIn) > Count(kNumber | kFormatted));
}

Traits CsvColumn::missing_traits() const {
  return is_text() && !known_labels_ ? Cell::kMissing : Cell::kMissing | Cell::kStandIn;
}

absl::Status CsvColumn::Check(char delimiter, Traits table) const {
  using enum Cell::Trait;
  const auto other = [&](Traits any) {
    return absl::StrCat(Quoted(First(any).text), " on line ", First(any).line);
  };
  if (Has(kNotUtf8)) return Invalid(Show(kNotUtf8), kSaveAsUtf8);
  if (const Traits unseen = ~(kLabel | kMissing | kStandIn);
      known_labels_ && !takes_new_labels_ && Has(unseen)) {
    return Invalid(Show(unseen), " is a label that the fit has not seen. It has ",
                   ListNames(*known_labels_));
  }
  if (Has(kFormulaError)) {
    return Invalid(Show(kFormulaError), " is a spreadsheet error. Correct it, or write NA");
  }
  if (is_text()) return absl::OkStatus();
  if (Has(kFormatted)) {
    return Invalid(Show(kFormatted), " is not a plain number. Write it with an ordinary minus ",
                   "sign, and no thousands separator, brackets or unit");
  }
  if (Has(kText | kBool) && Has(kNumber)) {
    return Invalid(Show(Has(kText) ? kText : kBool), " is not a number, but ", other(kNumber),
                   " is. Correct it, or write NA if it is missing");
  }
  if (Has(kHugeInteger) && !Has(kReal)) {
    return Invalid(Show(kHugeInteger), " is too large for an integer. Add .0 if it is a quantity",
                   kCureForIds);
  }
  if (Has(kPoint) && Has(kComma)) {
    return Invalid(Show(kComma), " has a comma, but ", other(kPoint),
                   " has a point. Use one decimal mark, and no thousands separator");
  }
  // The other columns decide a doubtful mark. Failing that, semicolons go with decimal commas.
  Traits decimal = table & (kSurePoint | kSureComma);
  if (decimal == 0) decimal = delimiter == ';' ? kSureComma : kSurePoint;
  const bool doubtful = Has(kPoint) ? !Has(kSurePoint) && decimal != kSurePoint && delimiter != ','
                                    : Has(kComma) && !Has(kSureComma) && decimal != kSureComma;
  if (!doubtful) return absl::OkStatus();
  return Invalid(Show(kPoint | kComma),
                 " could have a decimal mark or a thousands separator. Save ",
                 "the file with commas between cells, decimal points and no thousands separators");
}

// Numbers that are padded to one width cannot be two spellings of one value.
bool CsvColumn::lacks_spellings() const {
  if (!is_text()) return most_padded_digits_ > fewest_digits_;
  return Has(~(Cell::kText | Cell::kLabel | missing_traits()));
}

void CsvColumn::AddSpelling(const Row& row) {
  if (Read(row).Is(is_text() ? ~missing_traits() : Cell::kNumber)) {
    codes_.try_emplace(row.cells[position_]);
  }
}

Table::Column CsvColumn::Settle(Contents& notes) {
  using enum Cell::Trait;
  std::vector<std::string> spellings;
  spellings.reserve(codes_.size());
  for (const auto& [text, code] : codes_) spellings.push_back(text);
  std::ranges::sort(spellings);

  Table::Column column = {.name = name_, .dtype = DType::kInt64};
  if (is_text()) {
    column.labels = known_labels_.value_or(std::vector<std::string>());
    for (const std::string& label : column.labels) codes_.erase(label);
    for (std::string& spelling : spellings) {
      if (codes_.contains(spelling)) column.labels.push_back(std::move(spelling));
    }
    for (int64_t code = 0; const std::string& label : column.labels) codes_[label] = code++;
  } else {
    codes_.clear();
    if (!Has(kInteger) || Has(kReal)) column.dtype = Has(kBool) ? DType::kBool : DType::kFloat64;
    if (Has(kRounded)) column.rounded = Show(kRounded);
    const auto value = [](absl::string_view text) {
      const Cell cell = ParseCell(text);
      return absl::StrCat(cell.integer, " ", AllDigits(cell.real));
    };
    if (const auto two = TwoAlike(spellings, value)) {
      notes.warnings.push_back(absl::StrCat("column ", Printable(name_), ": ", *two,
                                            " are read as the same number", kCureForIds));
    }
  }
  const Traits missing = missing_traits();
  if (const int64_t count = Count(missing); count > 0) {
    column.complete = std::exchange(column.dtype, DType::kFloat64);
    notes.missing.push_back(
        absl::StrCat(Place(missing), " has no value",
                     count > 1 ? absl::StrCat(" (the first of ", count, ")") : ""));
  }
  return column;
}

}  // namespace gradport::client
