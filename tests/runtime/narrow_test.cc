// Kernels read narrow arrays, and tables of their few values, as they read plain ones.

#include <gmock/gmock.h>

#include <limits>

#include "tests/runtime/agreement.h"

namespace gradport {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Narrow : public BothSchedules {
 protected:
  static constexpr int64_t kRows = 301;

  // Column j has whole numbers in ranges[j % count], or reals where that range is empty.
  Value Table(const std::string& name, const Shape& shape,
              const std::vector<std::pair<int, int>>& ranges, DType dtype = DType::kFloat64) {
    std::vector<double> values = ToDoubles(RandomArray({DType::kFloat64, shape}, random_, 0, 1));
    for (size_t k = 0; k < values.size(); ++k) {
      const auto [low, high] = ranges[k % shape.back() % ranges.size()];
      if (low < high) values[k] = low + std::floor(values[k] * (high - low + 1));
    }
    return p.Add(name, MakeArray(shape, values, dtype), true);
  }

  // Bits that take two words, among columns of every other form.
  Value Mixed(const std::string& name = "X") {
    std::vector<std::pair<int, int>> ranges(40, {0, 1});
    ranges[3] = ranges[9] = {0, 255};
    ranges[4] = {-128, 127};
    ranges[20] = {-32768, 32767};
    ranges[21] = {-100'000, 100'000};
    ranges[0] = {0, 0};
    return Table(name, {kRows, 40}, ranges);
  }

  Explanation Check(const std::vector<Value>& roots) {
    DeviceRunOptions options = Options();
    options.narrow = true;
    return ExpectAgreement(roots, p, options, 1e-13);
  }

  static auto IsWidened() { return Contains(HasSubstr("not narrow")); }

  Problem p;

 private:
  std::mt19937_64 random_{2};
};

TEST_P(Narrow, ARegressionReadsEachBlockOnceAndNoCopy) {
  const Value x = Mixed();
  const Value eta = Dot(x, p.Param("beta", {40}, -1e-5, 1e-5));
  const Explanation explanation =
      Check(p.WithGradient(Total(p.Codes("y", kRows, 2) * eta - Softplus(eta))));
  EXPECT_EQ(explanation.passes.at("X"), 1);
  EXPECT_LT(explanation.data_bytes, x.type().bytes() / 8);
  EXPECT_THAT(explanation.notes, Not(IsWidened()));
}

TEST_P(Narrow, SlicesColumnsAndTransposesReadTheBlocks) {
  const Value x = Mixed();
  const Value some = Dot(Slice(x, 1, 2, 9), p.Param("W", {9, 2})), one = Slice(x, 1, 20, 1);
  const Value column_sums = Dot(Transpose(x, {1, 0}), p.Param("v", {kRows}));
  std::vector<Value> roots = p.WithGradient(Total(some * one));
  roots.push_back(column_sums);
  EXPECT_THAT(Check(roots).notes, Not(IsWidened()));
}

TEST_P(Narrow, OtherUsesReadAPlainCopy) {
  const Value x = Mixed();
  const Value scaled = x * p.Param("s", {});
  EXPECT_THAT(Check({scaled, Reduce(ReduceOp::kMax, scaled, {1})}).notes, IsWidened());
}

TEST_P(Narrow, EveryFormAndRankGivesItsNumbersExactly) {
  const Value zero = p.Param("zero", {}, 0, 0);
  std::vector<Value> roots;
  for (const auto& range :
       {std::pair{0, 1}, {0, 255}, {-128, 127}, {-32768, 32767}, {0, 1 << 30}}) {
    for (const Shape& shape : {Shape{kRows}, {kRows, 5}, {7, 33}})
      roots.push_back(Table(std::to_string(roots.size()), shape, {range}) + zero);
  }
  roots.push_back(Table("cube", {kRows, 2, 3}, {{-5, 5}}, DType::kInt64) + zero);
  roots.push_back(Table("flags", {kRows, 35}, {{0, 1}}, DType::kBool) + zero);
  DeviceRunOptions options = Options();
  options.narrow = true;
  ExpectAgreement(roots, p, options, 0);
}

TEST_P(Narrow, AZeroBitTimesInfinityIsStillNan) {
  const double infinity = std::numeric_limits<double>::infinity();
  const Value beta = p.Add("beta", MakeArray({3}, {1, infinity, 2}), false);
  Check({Dot(Table("X", {kRows, 3}, {{0, 1}}), beta)});
}

TEST_P(Narrow, AResidentArgumentMayBeNarrow) {
  const Value a = p.Add("A", HostArray(p.arrays.at(Mixed()->as<InputInfo>().name)), false);
  DeviceRunOptions options = Options();
  options.narrow = true;
  options.resident_arguments = {"A"};
  ExpectAgreement({Sum(a, {0})}, p, options);
}

TEST_P(Narrow, CostlyFunctionsOfFewValuesAreTables) {
  constexpr int64_t kMany = 1 << 15;
  const Value y = Table("y", {kMany}, {{-3, 70}}), phi = p.Param("phi", {2}, 4, 5);
  const Value shifted = BroadcastInto(y, {kMany, 2}, {0}) + phi;
  const Value x = BroadcastInto(p.Data("x", {kMany}), {kMany, 2}, {0});
  const Explanation explanation = Check(p.WithGradient(Total(x * Lgamma(shifted) + Exp(x * phi))));
  EXPECT_THAT(explanation.notes, Contains(HasSubstr("tables of its values")));
  for (const Explanation::Kernel& kernel : explanation.kernels)
    EXPECT_EQ(kernel.rows == 74, kernel.loops.find("gamma(") != std::string::npos) << kernel.loops;
}

// Only at some widths do two kernels round a row's sum differently.
TEST_P(Narrow, TheLargestOfATableIsFoundAgain) {
  constexpr int64_t kMany = 1 << 15;
  const Value counts = Table("y", {kMany}, {{1, 20}});
  for (const int64_t width : {37, 100, 200}) {
    const Value y = BroadcastInto(counts, {kMany, width}, {0});
    const Value each = Sum(Exp(-y * p.Param(std::to_string(width), {width}, 0.1, 1)), {1});
    EXPECT_THAT(Check(p.WithGradient(Reduce(ReduceOp::kMax, each, {0}))).notes,
                Contains(HasSubstr("tables of its values")));
  }
}

INSTANTIATE_FOR_BOTH_SCHEDULES(Narrow);

}  // namespace
}  // namespace gradport
