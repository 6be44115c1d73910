// Every strategy for a scatter-add gives the same sums, and says that it was used.

#include <gmock/gmock.h>

#include "tests/runtime/agreement.h"

namespace gradport {
namespace {

using enum ScatterStrategy;
using testing::Contains;
using testing::HasSubstr;

class Scatter : public BothSchedules {
 protected:
  static std::string NameOf(ScatterStrategy strategy) {
    if (strategy == kSortedSegments) return "sorted segments";
    if (strategy == kGlobalAtomics) return "atomics in global memory";
    return strategy == kLocalAtomics && GetParam() == Schedule::kGpu ? "atomics in local memory"
                                                                     : "private copies";
  }

  void ExpectEveryStrategy(const std::vector<Value>& scatters) {
    for (ScatterStrategy strategy :
         {kPrivateCopies, kSortedSegments, kLocalAtomics, kGlobalAtomics}) {
      SCOPED_TRACE(NameOf(strategy));
      const Explanation explanation = ExpectAgreement(scatters, p, Options(strategy));
      EXPECT_THAT(explanation.notes, Contains(HasSubstr(NameOf(strategy))));
      EXPECT_EQ(explanation.repeatable, NameOf(strategy).find("atomics") == std::string::npos);
    }
  }

  std::string Chosen(int64_t slots, bool fixed) {
    Problem problem;
    const Value sums = ScatterAdd(problem.Param("v", {20'000}),
                                  {problem.Codes("g", 20'000, slots, fixed)}, {slots});
    return ExplainOnDevice({sums}, problem.arrays, Options()).value().notes.at(0);
  }

  Problem p;
};
using SlowScatter = Scatter;
INSTANTIATE_FOR_BOTH_SCHEDULES(Scatter);
INSTANTIATE_FOR_BOTH_SCHEDULES(SlowScatter);

TEST_P(Scatter, AMillionCopiesOfOneIndex) {
  constexpr int64_t kRows = 1'000'003;
  const Value index = p.Codes("g", kRows, 37);
  std::ranges::fill(p.arrays["g"].mutable_elements<int32_t>().first(1'000'000), 11);
  ExpectEveryStrategy({ScatterAdd(p.Param("v", {kRows}, 0, 1), {index}, {37})});
}

TEST_P(SlowScatter, RowsPairsAndIntegers) {
  const Value g = p.Codes("g", 1031, 13), h = p.Codes("h", 1031, 7);
  ExpectEveryStrategy({ScatterAdd(p.Param("rows", {1031, 3}), {g}, {14, 3}),
                       ScatterAdd(p.Param("pairs", {1031}), {g, h}, {13, 7}),
                       ScatterAdd(h, {g}, {13})});
}

TEST_P(SlowScatter, IndicesOutOfRangeStayInBounds) {
  const Value wild = (p.Codes("g", 1031, 9) - 4) * Integer(p.graph, int64_t{1} << 60);
  ExpectEveryStrategy({ScatterAdd(Gather(p.Param("v", {5}), {wild}), {wild}, {5})});
}

TEST_P(Scatter, AScalarIndex) {
  const Value index = Reshape(p.Codes("k", 1, 5), {});
  ExpectAgreement(p.WithGradient(Exp(Gather(p.Param("v", {5}), {index}))), p, Options());
}

TEST_P(Scatter, TheChoiceFollowsTheTargetAndTheIndices) {
  const bool gpu = GetParam() == Schedule::kGpu;
  EXPECT_THAT(Chosen(5, true), HasSubstr("private copies"));
  EXPECT_THAT(Chosen(500, true), HasSubstr(gpu ? "sorted segments" : "private copies"));
  EXPECT_THAT(Chosen(500, false), HasSubstr(gpu ? "atomics in local memory" : "private copies"));
  EXPECT_THAT(Chosen(500'000, true), HasSubstr("sorted segments"));
  EXPECT_THAT(Chosen(500'000, false), HasSubstr("atomics in global memory"));
}

}  // namespace
}  // namespace gradport
