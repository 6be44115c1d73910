// Decides what a column holds, from all of its cells.
#pragma once

#include "absl/container/flat_hash_map.h"
#include "client/cli/files/cell.h"
#include "client/cli/files/csv_rows.h"
#include "client/cli/files/table.h"

namespace gradport::client {

inline constexpr const char* kSaveAsUtf8 =
    R"( is not UTF-8 text. Save the file as UTF-8: in a spreadsheet, as "CSV UTF-8")";

// Call the public methods in the order of their declarations.
class CsvColumn {
 public:
  CsvColumn(size_t position, std::string name, const TableRequest& request);

  void Survey(const Row& row);
  Traits traits() const { return traits_; }  // The union of its cells' traits.
  // Fails if the column could be read in more than one way. `table` has the traits of all columns.
  absl::Status Check(char delimiter, Traits table) const;
  // Survey keeps the text only of cells that are words. If this is true, other cells' text is
  // needed too, so call AddSpelling on every row.
  bool lacks_spellings() const;
  void AddSpelling(const Row& row);
  Table::Column Settle(Contents& notes);
  // A label's code is in both `integer` and `real`.
  Cell Read(const Row& row) const;

 private:
  // The cells that have just these traits, and the first of them.
  struct Tally {
    Traits traits;
    int64_t line;
    std::string text;
    int64_t count = 0;
  };

  bool Has(Traits any) const { return (traits_ & any) != 0; }
  const Tally& First(Traits any) const;
  int64_t Count(Traits any) const;
  std::string Place(Traits any) const;
  std::string Show(Traits any) const;
  bool is_text() const;
  Traits missing_traits() const;

  size_t position_;
  std::string name_;
  std::optional<std::vector<std::string>> known_labels_;
  bool takes_new_labels_;
  Traits traits_ = 0;
  std::vector<Tally> tallies_;  // In the order of their lines.
  int fewest_digits_ = std::numeric_limits<int>::max();
  int most_padded_digits_ = 0;
  absl::flat_hash_map<std::string, int64_t> codes_;
};

}  // namespace gradport::client
