// Whole models take one pass over their data, and give the interpreter's numbers.

#include <gmock/gmock.h>

#include "tests/runtime/agreement.h"

namespace gradport {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Fusion : public BothSchedules {
 protected:
  void ExpectOnePass(Value target) {
    const Explanation explanation = ExpectAgreement(p.WithGradient(target), p, Options());
    EXPECT_THAT(explanation.passes, Contains(std::pair<std::string, int>{"X", 1}));
  }

  static Explanation Plan(Problem& problem, Value target) {
    return ExplainOnDevice(problem.WithGradient(target), problem.arrays, Options()).value();
  }

  Problem p;
};
INSTANTIATE_FOR_BOTH_SCHEDULES(Fusion);

TEST_P(Fusion, Logistic) { ExpectOnePass(Logistic(p, 1031, 64)); }
TEST_P(Fusion, PoissonWithCrossedGroups) { ExpectOnePass(CrossedPoisson(p, 5003, 8, 50, 1200)); }
TEST_P(Fusion, Softmax) { ExpectOnePass(Softmax(p, 1031, 32, 8)); }
TEST_P(Fusion, Mixture) { ExpectOnePass(Mixture(p, 1031, 3)); }
TEST_P(Fusion, TwoLinearPredictors) { ExpectOnePass(TwoPredictors(p, 1031, 5)); }
TEST_P(Fusion, FunctionOfASum) { ExpectOnePass(LogResidualSquares(p, 1031, 5)); }

TEST_P(Fusion, OnePassWhateverTheShape) {
  for (const Shape& shape :
       {Shape{1, 1}, {5, 3}, {7, 7}, {64, 64}, {100, 200}, {33, 1}, {3000, 257}, {700, 2000}}) {
    Problem problem;
    EXPECT_EQ(Plan(problem, Logistic(problem, shape[0], shape[1])).passes.at("X"), 1)
        << ToString(shape);
  }
}

TEST_P(Fusion, StoresNothingAsLongAsTheData) {
  constexpr int64_t kRows = 400'000;
  EXPECT_LT(Plan(p, Logistic(p, kRows, 4)).arena_bytes, kRows);
}

TEST_P(Fusion, SaysWhyASecondPassIsNeeded) {
  const Value eta = LinearPredictor(p, 1000, 4);
  const Explanation explanation = Plan(p, Total(Exp(eta - Total(eta) / 1000.0)));
  EXPECT_EQ(explanation.passes.at("X"), 2);
  EXPECT_THAT(explanation.kernels.at(1).reason, HasSubstr("needs all of the partial sum"));
}

TEST_P(Fusion, AMaximumIsFoundAgainInItsArray) {
  const Value eta = Exp(LinearPredictor(p, 1031, 67));
  const Explanation explanation =
      ExpectAgreement(p.WithGradient(Reduce(ReduceOp::kMax, eta, {0})), p, Options());
  EXPECT_THAT(explanation.notes, Contains(HasSubstr("searched for its extreme")));
}

TEST_P(Fusion, MaximaThatCannotBeMissedStoreNothing) {
  const Value z = Dot(p.Data("X", {1031, 9}), p.Param("W", {9, 5}));
  const Explanation of_rows = Plan(p, Total(Reduce(ReduceOp::kMax, z, {1})));
  EXPECT_EQ(of_rows.passes.at("X"), 1);
  EXPECT_THAT(of_rows.notes, testing::IsEmpty());
  const Value gaps = Abs(p.Data("y", {1031}) - p.Param("center", {}));
  EXPECT_THAT(Plan(p, Reduce(ReduceOp::kMax, gaps, {0})).notes, testing::IsEmpty());
}

TEST_P(Fusion, OtherRowCountsGiveTheSameProgram) {
  Problem longer;
  EXPECT_EQ(Plan(p, Softmax(p, 1000, 5, 3) / Extent(p.graph, 1000)).source,
            Plan(longer, Softmax(longer, 200'003, 5, 3) / Extent(longer.graph, 200'003)).source);
}

TEST_P(Fusion, CostlyFunctionsOfDataAreComputedOnce) {
  constexpr int64_t kRows = 40'000;
  const Value target = Total(Exp(Log(p.Data("X", {kRows}, 1, 2)) * p.Param("b", {})));
  const Explanation explanation = ExpectAgreement(p.WithGradient(target), p, Options());
  EXPECT_THAT(explanation.source, testing::Not(HasSubstr("log(")));
  EXPECT_EQ(explanation.derived_bytes, kRows * 8);
}

}  // namespace
}  // namespace gradport
