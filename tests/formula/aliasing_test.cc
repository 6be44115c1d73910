#include "core/formula/aliasing.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <random>

#include "core/base/interrupt.h"
#include "core/graph/error.h"

namespace gradport::formula {
namespace {

using Matrix = std::vector<std::vector<double>>;
using Entries = std::vector<Entry>;
using testing::ElementsAre;

std::vector<int> Marked(const std::vector<bool>& marks) {
  std::vector<int> positions;
  for (int k = 0; k < marks.size(); ++k) {
    if (marks[k]) positions.push_back(k);
  }
  return positions;
}

std::vector<int> AliasedIn(const Matrix& columns) {
  const auto read = [&](int64_t row, Entries& entries) {
    for (int k = 0; k < columns.size(); ++k) entries.push_back({k, columns[k][row]});
  };
  return Marked(FindAliased(std::ssize(columns[0]), std::ssize(columns), read).aliased);
}

// The rule itself, by Gram and Schmidt.
std::vector<int> AliasedByDefinition(const Matrix& columns) {
  const auto dot = [](const auto& a, const auto& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  Matrix basis;
  std::vector<bool> aliased;
  for (std::vector<double> rest : columns) {
    const double square = dot(rest, rest);
    for (const std::vector<double>& earlier : basis) {
      const double share = dot(rest, earlier) / dot(earlier, earlier);
      for (size_t i = 0; i < rest.size(); ++i) rest[i] -= share * earlier[i];
    }
    aliased.push_back(dot(rest, rest) <= 1e-14 * square);
    if (!aliased.back()) basis.push_back(rest);
  }
  return Marked(aliased);
}

TEST(Aliasing, FollowsTheOrderOfTheColumns) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const size_t rows = 5 + random() % 25;
    Matrix columns(2 + random() % 25, std::vector<double>(rows));
    for (size_t k = 0; k < columns.size(); ++k) {
      const int kind = random() % 4;
      const double scale = std::pow(10, random() % 7) / 1000;
      const size_t a = random() % (k + 1), b = random() % (k + 1);
      for (size_t i = 0; i < rows; ++i) {
        columns[k][i] = kind == 0   ? columns[a][i] - 2 * columns[b][i]
                        : kind == 1 ? columns[a][i] * scale
                                    : random() % (kind == 2 ? 2 : 9) == 0;
      }
    }
    EXPECT_EQ(AliasedIn(columns), AliasedByDefinition(columns)) << trial;
  }
}

TEST(Aliasing, TellsUncentredPowersFromTheirCombinations) {
  Matrix columns(5);
  for (int year = 1990; year <= 2020; ++year) {
    const double x = year + 0.1;
    const double row[] = {1, x, x * x, (x - 2000) * (x - 2000), std::pow(x - 2000, 3)};
    for (int k = 0; k < 5; ++k) columns[k].push_back(row[k]);
  }
  EXPECT_THAT(AliasedIn(columns), ElementsAre(3));
}

TEST(Aliasing, ReadsASampleUnlessOneRowMatters) {
  constexpr int64_t kRows = 100'000;
  int64_t reads = 0;
  const auto plain = [&](int64_t row, Entries& entries) {
    ++reads;
    entries = {{0, 1}, {1, static_cast<double>(row % 7)}};
  };
  EXPECT_THAT(Marked(FindAliased(kRows, 2, plain).aliased), ElementsAre());
  EXPECT_LT(reads, kRows / 50);
  const auto rare = [](int64_t row, Entries& entries) {
    entries = {{0, 1}, {1, 1.0 + (row == 1)}};
  };
  EXPECT_THAT(Marked(FindAliased(kRows, 2, rare).aliased), ElementsAre());
}

TEST(Aliasing, TakesAHundredThousandLevelsWithinOthers) {
  // An intercept, 100 schools, and 1,000 classes in each. The first of both has no column.
  const auto read = [](int64_t row, Entries& entries) {
    const int32_t room = row / 2, school = room / 1000;
    entries = {{0, 1}, {school, school > 0 ? 1.0 : 0}, {99 + room, room > 0 ? 1.0 : 0}};
  };
  std::vector<int> last_classes;
  for (int school = 1; school < 100; ++school) last_classes.push_back(99 + 1000 * school + 999);
  const Aliasing found = FindAliased(200'000, 99 + 100'000, read);
  EXPECT_TRUE(found.complete);
  EXPECT_EQ(Marked(found.aliased), last_classes);
}

TEST(Aliasing, CanBeCancelled) {
  const InterruptScope scope([] { return absl::CancelledError(); });
  const auto read = [](int64_t, Entries& entries) { entries = {{0, 1}, {1, 1}}; };
  EXPECT_TRUE(
      absl::IsCancelled(Catching([&] { return FindAliased(1'000'000, 2, read); }).status()));
}

TEST(SlowAliasing, GivesUpOnManyColumnsThatAllMeet) {
  const auto read = [](int64_t, Entries& entries) {
    for (int32_t column = 1; column < 5000; ++column) entries.push_back({column, 1});
  };
  const Aliasing found = FindAliased(1, 5000, read);
  EXPECT_FALSE(found.complete);
  EXPECT_THAT(Marked(found.aliased), ElementsAre(0));
}

}  // namespace
}  // namespace gradport::formula
