#include "core/plan/pieces.h"

#include <algorithm>

#include "core/plan/cost_model.h"

namespace gradport {

std::optional<Cells> Cells::Refined(absl::Span<const int32_t> codes, int64_t levels) const {
  const int64_t rows = std::ssize(cell_of_row_);
  if (levels > rows / std::ssize(sizes_) ||
      std::ranges::any_of(codes, [&](int32_t code) { return code < 0 || code >= levels; }))
    return {};
  Cells refined = *this;
  std::vector<int32_t> combinations(sizes_.size() * levels);  // Their rows, and then their cells.
  for (int64_t row = 0; row < rows; ++row) {
    int32_t& cell = refined.cell_of_row_[row];
    ++combinations[cell = static_cast<int32_t>(cell * levels + codes[row])];
  }
  refined.sizes_.clear();
  for (int32_t& combination : combinations) {
    if (combination == 0) continue;
    refined.sizes_.push_back(combination);
    combination = static_cast<int32_t>(refined.sizes_.size() - 1);
  }
  for (int32_t& cell : refined.cell_of_row_) cell = combinations[cell];
  return refined;
}

int64_t Cells::BestSteps(int64_t longest) const {
  for (int64_t steps = longest; steps > 1; steps /= 2) {
    int64_t padded = 0;
    for (int64_t size : sizes_) padded += RoundUp(size, steps);
    if (static_cast<double>(padded) <= kMostPadded * static_cast<double>(cell_of_row_.size()))
      return steps;
  }
  return 0;
}

Pieces Cells::Cut(int64_t steps) const {
  std::vector<int64_t> next;  // For each cell, where its next row goes.
  int64_t count = 0;
  for (int64_t size : sizes_) {
    next.push_back(count * steps);
    count += CeilDiv(size, steps);
  }
  Pieces pieces{HostArray::Zeros({DType::kInt32, {count, steps}}),
                HostArray::Zeros({DType::kInt32, {count}})};
  const absl::Span<int32_t> rows = pieces.rows.mutable_elements<int32_t>();
  const absl::Span<int32_t> lengths = pieces.lengths.mutable_elements<int32_t>();
  for (int32_t row = 0; row < cell_of_row_.size(); ++row) rows[next[cell_of_row_[row]]++] = row;
  std::ranges::fill(lengths, steps);
  for (int64_t end : next) {
    if (end % steps != 0) lengths[end / steps] = static_cast<int32_t>(end % steps);
    std::fill(rows.begin() + end, rows.begin() + RoundUp(end, steps), rows[end - 1]);
  }
  return pieces;
}

}  // namespace gradport
