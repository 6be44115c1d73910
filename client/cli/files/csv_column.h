// Decides what a column holds, from all of its cells.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "client/cli/files/cell.h"
#include "client/cli/files/contents.h"

namespace gradport::client {

// Which decimal marks some columns use beyond doubt.
struct MarksSeen {
  bool point = false;
  bool comma = false;
};

// Takes every cell once in Survey, then Settle, and then converts cells with Value.
class Column {
 public:
  Column(size_t position, std::string name) : position_(position), name_(std::move(name)) {}

  size_t position() const { return position_; }
  const std::string& name() const { return name_; }

  // Before Survey: makes it a text column with just these labels, in this order.
  void FixLabels(const std::vector<std::string>& labels);
  void Survey(absl::string_view text, int64_t line);
  void AddMarks(MarksSeen& seen) const;
  // An error if the column could be read in more than one way.
  absl::Status Settle(char delimiter, MarksSeen seen);

  DType dtype() const;
  bool is_text() const { return is_text_; }
  // Numbers among labels keep their spelling, which Survey does not store. If this is true, give
  // AddLabel every cell before AssignCodes.
  bool lacks_labels() const;
  void AddLabel(absl::string_view text);
  std::vector<std::string> AssignCodes();

  // As a number or a code, in both `integer` and `real`.
  Cell Value(absl::string_view text) const;
  // Where cells are missing, or nothing.
  std::string DescribeMissing() const;

 private:
  struct Tally {
    int64_t count = 0;
    int64_t line = 0;  // Of the first.
    std::string text;

    void Add(absl::string_view cell, int64_t cell_line);
  };
  struct MarkTally {
    Tally all;
    bool certain = false;
  };

  int64_t count(Cell::Kind kind) const { return kinds_[kind].count; }
  absl::Status Refuse(const Tally& tally, absl::string_view why) const;
  absl::Status CheckMarks(char delimiter, MarksSeen seen) const;

  size_t position_;
  std::string name_;
  std::array<Tally, Cell::kText + 1> kinds_;
  Tally numbers_;
  MarkTally points_;
  MarkTally commas_;
  bool is_text_ = false;
  std::optional<std::vector<std::string>> fixed_labels_;
  Tally unseen_;
  absl::flat_hash_map<std::string, int64_t> codes_;
};

}  // namespace gradport::client
