// In the columns' own order, an intercept would make the factor of X'X dense. So the factoring
// takes the columns that meet few others first, and yields combinations that vanish. The aliased
// columns are the last of each, once the combinations are mixed so that no two end alike.

#include "core/formula/aliasing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <queue>

#include "absl/container/flat_hash_map.h"
#include "core/base/interrupt.h"
#include "core/graph/error.h"

namespace gradport::formula {
namespace {

constexpr double kTolerance = 1e-7;
// These allow some 2,500 columns that all meet, or millions that meet few: about ten seconds.
constexpr int64_t kMaxEntries = 8'000'000;
constexpr int64_t kMaxSteps = 3'000'000'000;

// About 32 digits, as the sum of two doubles, since products of columns square their condition.
struct Wide {
  double high = 0, low = 0;
};

Wide operator+(Wide a, Wide b) {
  const double sum = a.high + b.high, part = sum - a.high;
  const double rest = (a.high - (sum - part)) + (b.high - part) + a.low + b.low;
  const double high = sum + rest;
  return {high, rest - (high - sum)};
}
Wide operator-(Wide a, Wide b) { return a + Wide{-b.high, -b.low}; }
Wide operator*(Wide a, Wide b) {
  const double product = a.high * b.high;
  return {product, std::fma(a.high, b.high, -product) + a.high * b.low + a.low * b.high};
}
Wide operator/(Wide a, Wide b) {
  const Wide first = {a.high / b.high};
  return first + Wide{(a - first * b).high / b.high};
}

struct Item {
  int32_t index = 0;
  Wide value;
};
using Items = std::vector<Item>;

// Counts work, and lets the caller cancel it.
class Budget {
 public:
  void Work(int64_t steps) {
    constexpr int kStepsBetweenChecksLog = 20;
    const int64_t before = std::exchange(steps_, steps_ + steps);
    if (before >> kStepsBetweenChecksLog != steps_ >> kStepsBetweenChecksLog)
      ThrowIfError(InterruptScope::Check());
  }
  void Keep(int64_t entries) { entries_ += entries; }
  bool spent() const { return steps_ > kMaxSteps || entries_ > kMaxEntries; }

 private:
  int64_t steps_ = 0;
  int64_t entries_ = 0;
};

// X'X, of every `stride`th row.
class Products {
 public:
  Products(int64_t rows, int64_t stride, int32_t columns, RowReader read)
      : squares_(columns), dense_(columns <= kMostDense ? columns * columns : 0) {
    Budget budget;
    std::vector<Entry> entries;
    for (int64_t row = 0; row < rows; row += stride) {
      entries.clear();
      read(row, entries);
      std::erase_if(entries, [](const Entry& entry) { return entry.value == 0; });
      for (size_t i = 0; i < entries.size(); ++i) {
        const auto [column, value] = entries[i];
        squares_[column] = squares_[column] + Wide{value} * Wide{value};
        budget.Work(i + 1);
        for (size_t j = 0; j < i && complete(); ++j) {
          Wide& sum = At(std::minmax(column, entries[j].column));
          sum = sum + Wide{value} * Wide{entries[j].value};
        }
      }
    }
    for (int32_t k = 0; k < std::ssize(dense_); ++k) {
      if (dense_[k].high != 0) sparse_[{k / columns, k % columns}] = dense_[k];
    }
  }

  using Pair = std::pair<int32_t, int32_t>;
  bool complete() const { return sparse_.size() <= kMaxEntries; }
  const std::vector<Wide>& squares() const { return squares_; }
  const absl::flat_hash_map<Pair, Wide>& others() const { return sparse_; }

 private:
  static constexpr int32_t kMostDense = 1024;

  Wide& At(Pair pair) {
    return dense_.empty() ? sparse_[pair] : dense_[pair.first * squares_.size() + pair.second];
  }

  std::vector<Wide> squares_;
  std::vector<Wide> dense_;
  absl::flat_hash_map<Pair, Wide> sparse_;
};

// L D L' of the products, a row of L at a time. Indices are places in the order of elimination.
class Search {
 public:
  explicit Search(const Products& products)
      : squares_(products.squares()),
        order_(squares_.size()),
        rows_(order_.size()),
        columns_(order_.size()),
        pivots_(order_.size()),
        pending_(order_.size()),
        queued_(order_.size()) {
    std::vector<int32_t> neighbours(order_.size()), place(order_.size());
    for (const auto& [pair, sum] : products.others())
      ++neighbours[pair.first], ++neighbours[pair.second];
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::stable_sort(order_, {}, [&](int32_t column) { return neighbours[column]; });
    for (int32_t k = 0; k < std::ssize(order_); ++k) place[order_[k]] = k;
    for (const auto& [pair, sum] : products.others()) {
      const auto [earlier, later] = std::minmax(place[pair.first], place[pair.second]);
      rows_[later].push_back({earlier, sum});
    }
  }

  // False if it gives up, which leaves `aliased` as it was.
  bool Mark(std::vector<bool>& aliased) {
    for (int32_t k = 0; k < std::ssize(order_) && !budget_.spent(); ++k) {
      if (squares_[order_[k]].high != 0) Eliminate(k);
    }
    if (budget_.spent()) return false;
    for (const auto& [last, combination] : vanishing_) aliased[last] = true;
    return true;
  }

 private:
  // Solves with L, or with L' if `backwards`. An element whose part in the solution has a squared
  // length of at most `least` counts as 0.
  Items Solve(const Items& given, bool backwards, double least) {
    const int sign = backwards ? 1 : -1;
    std::priority_queue<int32_t> queue;
    const auto add = [&](int32_t index, Wide value) {
      pending_[index] = pending_[index] + value;
      if (!std::exchange(queued_[index], 1)) queue.push(sign * index);
    };
    for (const auto& [index, value] : given) add(index, value);
    Items solution;
    while (!queue.empty()) {
      const int32_t index = sign * queue.top();
      queue.pop();
      queued_[index] = 0;
      const Wide value = std::exchange(pending_[index], {});
      if (value.high * value.high * pivots_[index].high <= least) continue;
      solution.push_back({index, value});
      const Items& others = (backwards ? rows_ : columns_)[index];
      const Wide negated = Wide() - value;
      for (const auto& [other, factor] : others) add(other, factor * negated);
      budget_.Work(std::ssize(others) + 1);
    }
    return solution;
  }

  void Eliminate(int32_t k) {
    Items row = Solve(std::exchange(rows_[k], {}), /*backwards=*/false, 0);
    Wide pivot = squares_[order_[k]];
    const double least = kTolerance * kTolerance * pivot.high;
    for (auto& [index, value] : row) {
      const Wide factor = value / pivots_[index];
      pivot = pivot - factor * value;
      value = factor;
    }
    if (pivot.high < least) {
      std::map<int32_t, double> combination = {{order_[k], -1}};
      for (const auto& [index, value] : Solve(row, /*backwards=*/true, least))
        combination[order_[index]] = value.high;
      return AddVanishing(std::move(combination));
    }
    for (const auto& [index, factor] : row) columns_[index].push_back({k, factor});
    budget_.Keep(std::ssize(row));
    pivots_[k] = pivot;
    rows_[k] = std::move(row);
  }

  // It has a column that no earlier one has, so something always remains of it.
  void AddVanishing(std::map<int32_t, double> combination) {
    constexpr int kStepsOfSearch = 16;
    while (!budget_.spent()) {
      const auto [last, last_value] = *combination.rbegin();
      const auto [other, is_new] = vanishing_.try_emplace(last);
      if (is_new) {
        for (const auto& [column, value] : combination)
          other->second.push_back({column, value / last_value});
        return budget_.Keep(std::ssize(combination));
      }
      for (const auto& [column, value] : other->second) {
        const double old = combination[column], rest = old - last_value * value;
        combination[column] = rest;
        if (column == last || std::abs(rest) <= kTolerance * std::abs(old))
          combination.erase(column);
      }
      budget_.Work(kStepsOfSearch * std::ssize(other->second));
    }
  }

  const std::vector<Wide>& squares_;
  std::vector<int32_t> order_;
  std::vector<Items> rows_;  // Of L, and of the products where L has not come yet.
  std::vector<Items> columns_;
  std::vector<Wide> pivots_;  // 0 for a column that the others make.
  std::vector<Wide> pending_;
  std::vector<uint8_t> queued_;
  absl::flat_hash_map<int32_t, std::vector<Entry>> vanishing_;  // By their last columns.
  Budget budget_;
};

}  // namespace

Aliasing FindAliased(int64_t rows, int32_t columns, RowReader read) {
  // Columns that differ in some of the rows differ in all, so a sample mostly settles it.
  constexpr int64_t kGrowth = 16;
  for (int64_t sample = 1024 + 4 * int64_t{columns};; sample *= kGrowth) {
    // An odd stride is less apt to keep step with a balanced design.
    const int64_t stride = rows / sample < kGrowth / 2 ? 1 : (rows / sample) | 1;
    const Products products(rows, stride, columns, read);
    Aliasing found;
    for (const Wide square : products.squares()) found.aliased.push_back(square.high == 0);
    const auto none = [&] { return std::ranges::count(found.aliased, true) == 0; };
    if (stride > 1 && !none()) continue;
    found.complete = products.complete() && Search(products).Mark(found.aliased);
    if (stride == 1 || none()) return found;
  }
}

}  // namespace gradport::formula
