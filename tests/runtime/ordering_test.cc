// Rows that are read in the order of their factors give the same results.

#include <gmock/gmock.h>

#include "core/graph/linear_algebra.h"
#include "core/plan/cost_model.h"
#include "tests/runtime/agreement.h"

namespace gradport {
namespace {

constexpr int64_t kOrderedRows = kLeastOrdered + 77;

class Ordered : public testing::Test {
 protected:
  // Returns how many orders it used.
  int Check(const std::vector<Value>& roots, Schedule schedule = Schedule::kGpu) {
    const Explanation explanation = ExpectAgreement(roots, p, {.plan = {schedule}, .narrow = true});
    return static_cast<int>(std::ranges::count_if(explanation.notes, [](const std::string& note) {
      return note.find("from a copy in the order") != std::string::npos;
    }));
  }

  Value Effect(const std::string& name, const Shape& shape) {
    return Gather(p.Param(name, shape), {p.Codes(name + " of row", kOrderedRows, shape[0])});
  }

  Problem p;
};

TEST_F(Ordered, SmallFactorsShareAnOrderAndRowsComeBackAsGiven) {
  const Value eta = LinearPredictor(p, kOrderedRows, 2) + Effect("a", {100}) + Effect("b", {3});
  std::vector<Value> roots = p.WithGradient(Total(p.Codes("y", kOrderedRows, 5) * eta - Exp(eta)));
  roots.push_back(eta);
  roots.push_back(
      Reduce(ReduceOp::kMin, Where(Less(eta, 0), p.Codes("k", kOrderedRows, 9) + 3, 99), {0}));
  EXPECT_EQ(Check(roots), 1);
}

TEST_F(Ordered, LightRowsAreComputedAgainForEachFactor) {
  const Value r =
      p.Codes("y", kOrderedRows, 5) - Sum(Effect("U", {900, 2}) * Effect("V", {300, 2}), {1});
  EXPECT_EQ(Check(p.WithGradient(Total(r * r))), 2);
}

TEST_F(Ordered, HeavyRowsAreNotComputedAgain) {
  EXPECT_EQ(Check(p.WithGradient(CrossedPoisson(p, kOrderedRows, 9, 300, 900))), 1);
}

TEST_F(Ordered, TheCpuOrdersOnlyForALargeTarget) {
  EXPECT_EQ(Check(p.WithGradient(Total(Exp(Effect("few", {100})))), Schedule::kCpu), 0);
  const Value wide = Total(Exp(Effect("wide", {8000, 40})));
  EXPECT_EQ(Check(p.WithGradient(wide), Schedule::kCpu), 1);
}

TEST_F(Ordered, RowsThatNeedTheirNeighboursOrAnExtremeKeepTheirOrder) {
  const Value eta = Effect("a", {100}) * p.Data("x", {kOrderedRows});
  EXPECT_EQ(Check(p.WithGradient(Total(Exp(Slice(eta, 0, 1, kOrderedRows - 1))))), 0);
  EXPECT_EQ(Check(p.WithGradient(Reduce(ReduceOp::kMax, Exp(eta), {0}))), 0);
}

TEST_F(Ordered, CodesOutOfRangeAreStillClamped) {
  const Value codes = p.Codes("g", kOrderedRows, 110) - 5;
  EXPECT_EQ(Check(p.WithGradient(Total(Exp(Gather(p.Param("a", {100}), {codes}))))), 0);
}

}  // namespace
}  // namespace gradport
