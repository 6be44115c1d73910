// Each way of factoring, against dense linear algebra.
#include "core/cholesky/solver.h"

#include <gmock/gmock.h>

#include <functional>
#include <numeric>
#include <random>

#include "tests/laplace/dense.h"
#include "tests/support/test_device.h"

namespace gradport::cholesky {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;

// The identity, plus z z' for each row, where z is random at the unknowns that `touched` gives.
struct Matrix {
  Matrix(std::vector<Pattern::Part> parts, int rows,
         const std::function<std::vector<int>(int row, int random)>& touched)
      : pattern{std::move(parts)} {
    std::mt19937 random(1);
    std::normal_distribution<double> normal;
    for (int k = 0; k < pattern.size(); ++k) Add(k, k, 1);
    for (int row = 0; row < rows; ++row) {
      const std::vector<int> unknowns = touched(row, static_cast<int>(random() >> 1));
      Numbers z(unknowns.size());
      for (double& element : z) element = normal(random);
      for (size_t i = 0; i < z.size(); ++i) {
        for (size_t j = 0; j < z.size(); ++j) Add(unknowns[i], unknowns[j], z[i] * z[j]);
      }
    }
  }

  void Add(int row, int column, double value) {
    pattern.rows.push_back(row);
    pattern.columns.push_back(column);
    values.push_back(value);
  }

  Pattern pattern;
  Numbers values;
};

void Check(Matrix matrix, const std::string& method, Schedule schedule = Schedule::kAuto) {
  SCOPED_TRACE(method);
  const Pattern& pattern = matrix.pattern;
  const auto solver = Solver::Create(TestDevice(), pattern, {}, {schedule}).value();
  EXPECT_THAT(solver->Describe(), HasSubstr(method));
  const auto get = [&](const Vector& vector) { return solver->Get(vector).value(); };
  const auto factorize = [&](double damping) {
    return solver->Factorize(solver->Put(matrix.values).value(), damping).value();
  };
  const auto factor = factorize(0);
  Dense inverse = DenseOf(pattern, matrix.values);
  ASSERT_EQ(factor->failed_at, -1);
  EXPECT_NEAR(factor->log_determinant, Invert(inverse), 1e-9);

  Numbers b(pattern.size()), diagonal, at_terms;
  for (size_t k = 0; k < b.size(); ++k) b[k] = std::sin(k);
  const Numbers x = Times(inverse, b);
  const Factor::Solution solution = factor->Solve(solver->Put(b).value()).value();
  EXPECT_THAT(get(solution.x), Pointwise(DoubleNear(1e-11), x));
  EXPECT_NEAR(solution.product, std::inner_product(x.begin(), x.end(), b.begin(), 0.0), 1e-10);

  for (size_t k = 0; k < b.size(); ++k) diagonal.push_back(inverse[k][k]);
  for (size_t k = 0; k < matrix.values.size(); ++k)
    at_terms.push_back(inverse[pattern.rows[k]][pattern.columns[k]]);
  const Factor::Inverse found = factor->Invert().value();
  EXPECT_THAT(get(found.diagonal), Pointwise(DoubleNear(1e-12), diagonal));
  EXPECT_THAT(get(found.at_terms), Pointwise(DoubleNear(1e-12), at_terms));

  for (const int64_t unknown : {int64_t{1}, pattern.size() - 1}) {
    matrix.values[unknown] = -1e5;
    EXPECT_EQ(factorize(0)->failed_at, unknown);
    EXPECT_EQ(factorize(2)->failed_at, -1);
    matrix.values[unknown] = 1;
  }
}

Matrix Crossed(int users, int items, int rows) {
  return {{{"item", items}, {"user", 2 * users, 2}}, rows, [=](int row, int random) {
            const int user = items + 2 * (row % users);
            return std::vector{random % items, user, user + 1};
          }};
}

TEST(SolverTest, BlocksAndNestsNeedNoDenseRest) {
  Check({{{"u", 90, 3}},
         200,
         [](int, int r) {
           return std::vector{r % 30 * 3, r % 30 * 3 + 1, r % 30 * 3 + 2};
         }},
        "`u` (90) is block diagonal");
  Check({{{"b", 2}, {"school", 20}, {"class", 80}},
         300,
         [](int, int r) {
           return std::vector{0, 1, 2 + r % 80 / 4, 22 + r % 80};
         }},
        "`class` (80) is block diagonal; `school` (20) is nested, so block diagonal next; `b` (2)");
  Check(Crossed(30, 5, 200), "`item` (5) is crossed");
}

TEST(SolverTest, CrossedFactorsHaveADenseRest) {
  Check(Crossed(100, 70, 1500), "`user` (200) is block diagonal; `item` (70) is crossed");
}

TEST(SlowSolverTest, TheGpuScheduleCutsLongRowsInParts) {
  Check(Crossed(300, 18, 12000), "crossed", Schedule::kGpu);
}

TEST(SolverTest, OtherPatternsAreFactoredOnTheHost) {
  Check({{{"chain", 100}},
         99,
         [](int row, int) {
           return std::vector{row, row + 1};
         }},
        "on the host, with 99 entries below its diagonal and 99 below");
  Check({{{"field", 144}},
         131,
         [](int row, int) {
           return std::vector{row, row + 1, row + 12};
         }},
        "sparse Cholesky");
}

TEST(SolverTest, TooLargeARestIsRefused) {
  ModelLimits limits;
  limits.operations.most = 28'000;
  const auto solver = Solver::Create(TestDevice(), Crossed(100, 70, 1500).pattern, limits, {});
  EXPECT_THAT(solver.status().message(),
              testing::AllOf(HasSubstr("`item` needs a dense matrix of 70 effects"),
                             HasSubstr("The limit is 30, the cube root of --max-operations")));
}

}  // namespace
}  // namespace gradport::cholesky
