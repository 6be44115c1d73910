#include "core/cholesky/elimination.h"

#include <algorithm>
#include <iterator>
#include <numeric>

namespace gradport::cholesky {
namespace {

using Role = Elimination::Role;

constexpr int32_t kMostLevels = 64;  // Each is a launch or two in every step.
constexpr int64_t kFewColumns = 16;
constexpr int64_t kMostColumnWork = 1 << 14;  // One thread makes all of a column's updates.

// Finds the factor's columns in order. A column has its own entries, and those of each child: an
// earlier column whose first entry is in its row.
class Filler {
 public:
  Filler(const Lists& own, Elimination& out)
      : own_(own), out_(out), child_(own.size(), -1), sibling_(own.size()), work_(own.size()) {}

  // Adds the columns of `part`, unless they belong in the rest. Then no more may be added.
  Role Add(const Pattern::Part& part) {
    const int32_t first = out_.sparse;
    const bool few = first > 0 && part.size <= kFewColumns;
    const int64_t allowed =
        std::min<int64_t>(levels_ + (few ? part.size : part.width), kMostLevels);
    int32_t levels = levels_;
    for (int32_t column = first; column < first + part.size; ++column) {
      const int32_t level = work_[column] > kMostColumnWork ? kMostLevels : AddColumn(column);
      if (level >= allowed || out_.below.items.size() > kMaxTerms) {
        out_.level.resize(first);
        out_.below.start.resize(first + 1);
        out_.below.items.resize(out_.below.start.back());
        return Role::kDense;
      }
      levels = std::max(levels, level + 1);
    }
    out_.sparse += static_cast<int32_t>(part.size);
    return levels - std::exchange(levels_, levels) > part.width ? Role::kFew : Role::kBlocks;
  }

 private:
  // Returns its level.
  int32_t AddColumn(int32_t column) {
    int32_t level = 0;
    rows_.assign(own_[column].begin(), own_[column].end());
    for (int32_t child = child_[column]; child >= 0; child = sibling_[child]) {
      level = std::max(level, out_.level[child] + 1);
      merged_.clear();
      std::ranges::set_union(rows_, out_.below[child].subspan(1), std::back_inserter(merged_));
      rows_.swap(merged_);
    }
    if (!rows_.empty()) sibling_[column] = std::exchange(child_[rows_[0]], column);
    for (size_t k = 0; k < rows_.size(); ++k) work_[rows_[k]] += rows_.size() - k;
    out_.below.items.insert(out_.below.items.end(), rows_.begin(), rows_.end());
    out_.below.Close();
    return out_.level.emplace_back(level);
  }

  const Lists& own_;
  Elimination& out_;
  std::vector<int32_t> child_, sibling_;  // Linked lists, which end in -1.
  std::vector<int64_t> work_;
  int32_t levels_ = 0;
  std::vector<int32_t> rows_, merged_;
};

// The parts with the most groups come first.
void OrderParts(const Pattern& pattern, Elimination& out) {
  std::vector<int32_t> starts = {0};
  for (int part = 0; part < pattern.parts.size(); ++part) {
    starts.push_back(starts.back() + static_cast<int32_t>(pattern.parts[part].size));
    if (pattern.parts[part].size > 0) out.parts.emplace_back(part, Role::kDense);
  }
  std::ranges::stable_sort(out.parts, std::greater(), [&](const auto& entry) {
    return pattern.parts[entry.first].size / pattern.parts[entry.first].width;
  });
  for (const auto& [part, role] : out.parts) {
    for (int32_t k = starts[part]; k < starts[part + 1]; ++k) out.order.push_back(k);
  }
}

void AssignSlots(Triangle triangle, Elimination& out) {
  const int32_t size = triangle.below.size();
  std::vector<int32_t> moved(size);  // For each slot of the triangle.
  std::iota(moved.begin(), moved.end(), 0);
  for (int32_t column = 0; column < out.sparse; ++column) {
    int32_t entry = out.below.start[column];
    for (const int32_t row : triangle.below[column]) {
      while (out.below.items[entry] != row) ++entry;
      moved.push_back(size + entry);
    }
    const auto rows = out.below[column];
    const auto in_rest =
        static_cast<double>(rows.end() - std::ranges::lower_bound(rows, out.sparse));
    out.updates += in_rest * (in_rest + 1) / 2;
  }
  for (int32_t column = out.sparse; column < size; ++column) {
    for (const int32_t row : triangle.below[column]) {
      moved.push_back(size + static_cast<int32_t>(out.below.items.size() + out.rest_row.size()));
      out.rest_row.push_back(row - out.sparse);
      out.rest_column.push_back(column - out.sparse);
    }
  }
  out.slot = std::move(triangle.slot);
  for (int32_t& slot : out.slot) slot = moved[slot];
}

}  // namespace

Elimination Eliminate(const Pattern& pattern) {
  Elimination out;
  OrderParts(pattern, out);
  Triangle triangle = TriangleOf(pattern, out.order);
  Filler filler(triangle.below, out);
  for (auto& [part, role] : out.parts) {
    role = filler.Add(pattern.parts[part]);
    if (role == Role::kDense) break;
  }
  AssignSlots(std::move(triangle), out);
  return out;
}

}  // namespace gradport::cholesky
