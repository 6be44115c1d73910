#include "core/cholesky/triangle.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gradport::cholesky {

Lists PositionsByKey(absl::Span<const int32_t> keys, int64_t count) {
  Lists lists{std::vector<int32_t>(count + 1), std::vector<int32_t>(keys.size())};
  for (const int32_t key : keys) ++lists.start[key + 1];
  std::partial_sum(lists.start.begin(), lists.start.end(), lists.start.begin());
  std::vector<int32_t> next = lists.start;
  for (int32_t k = 0; k < keys.size(); ++k) lists.items[next[keys[k]]++] = k;
  return lists;
}

Triangle TriangleOf(const Pattern& pattern, absl::Span<const int32_t> order) {
  const auto size = static_cast<int32_t>(order.size());
  std::vector<int32_t> place(size);
  for (int32_t k = 0; k < size; ++k) place[order[k]] = k;
  std::vector<int32_t> rows(pattern.rows.size()), columns(rows.size());
  for (size_t k = 0; k < rows.size(); ++k)
    std::tie(columns[k], rows[k]) = std::minmax(place[pattern.rows[k]], place[pattern.columns[k]]);
  const Lists terms = PositionsByKey(columns, size);

  Triangle triangle{.slot = std::move(columns)};
  std::vector<std::pair<int32_t, int32_t>> sorted;
  for (int32_t column = 0; column < size; ++column) {
    sorted.clear();
    for (const int32_t term : terms[column]) {
      if (rows[term] != column) sorted.emplace_back(rows[term], term);
    }
    std::ranges::sort(sorted);
    int32_t last = column;
    for (const auto& [row, term] : sorted) {
      if (std::exchange(last, row) != row) triangle.below.items.push_back(row);
      triangle.slot[term] = size + static_cast<int32_t>(triangle.below.items.size()) - 1;
    }
    triangle.below.Close();
  }
  return triangle;
}

}  // namespace gradport::cholesky
