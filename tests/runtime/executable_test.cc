// The executable's own promises, and graphs that outgrow the planner's budgets.

#include "core/runtime/executable.h"

#include <gmock/gmock.h>

#include <limits>
#include <thread>

#include "absl/strings/str_cat.h"
#include "tests/runtime/agreement.h"
#include "tests/support/test_device.h"

namespace gradport {
namespace {

using testing::Contains;
using testing::HasSubstr;

// The logistic model of the fusion tests, whose program is then already built.
class CompiledLogistic : public testing::Test {
 protected:
  void SetUp() override {
    const std::vector<Value> results = p.WithGradient(Logistic(p, 20'011, 64));
    for (const char* name : {"X", "y"})
      data[name] = Upload(TestDevice(), p.arrays[name].view()).value();
    signature = {{{p.params()[0]}}, {{results[0]}, {results[1]}}};
    executable = Executable::Compile(TestDevice(), signature, data).value();
  }

  std::string Gradient() const {
    return std::get<HostArray>(executable->Run({p.arrays.at("beta").view()}).value()[1]).bytes;
  }

  Problem p;
  DataArrays data;
  Signature signature;
  std::unique_ptr<Executable> executable;
};

TEST_F(CompiledLogistic, ConcurrentRunsGiveTheSameBits) {
  const std::string first = Gradient();
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int k = 0; k < 4; ++k) {
    threads.emplace_back([&] {
      for (int run = 0; run < 10; ++run) EXPECT_EQ(Gradient(), first);
    });
  }
}

TEST_F(CompiledLogistic, ANanInOneRunChangesNoBitsOfTheNext) {
  const std::string first = Gradient();
  HostArray spoiled = p.arrays["beta"];
  spoiled.mutable_elements<double>()[0] = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THAT(std::get<HostArray>(executable->Run({spoiled.view()}).value()[0]).DoubleAt(0),
              testing::IsNan());
  EXPECT_EQ(Gradient(), first);
}

TEST_F(CompiledLogistic, SteadyRunsAllocateAndBuildNothing) {
  Gradient();
  const DeviceUsage before = TestDevice().usage();
  Gradient();
  EXPECT_EQ(TestDevice().usage().bytes, before.bytes);
  EXPECT_EQ(TestDevice().usage().programs_built, before.programs_built);
}

TEST_F(CompiledLogistic, WrongArraysAreRefused) {
  const HostArray shorter = HostArray::Zeros({DType::kFloat64, {63}});
  EXPECT_THAT(std::string(executable->Run({shorter.view()}).status().message()),
              HasSubstr("float64[63], not float64[64]"));
  EXPECT_TRUE(absl::IsInvalidArgument(executable->Run({}).status()));
  data["X"] = data["y"];
  EXPECT_THAT(std::string(Executable::Compile(TestDevice(), signature, data).status().message()),
              HasSubstr("X is int32[20011]"));
}

class Budgets : public BothSchedules {
 protected:
  Problem p;
};
using SlowBudgets = Budgets;
INSTANTIATE_FOR_BOTH_SCHEDULES(Budgets);
INSTANTIATE_FOR_BOTH_SCHEDULES(SlowBudgets);

TEST_P(Budgets, TenThousandNodesPlanInPieces) {
  Value x = p.Data("X", {100});
  const Value a = p.Param("a", {});
  for (int k = 0; k < 5000; ++k) x = x * a + 0.5;
  const Explanation explanation = ExplainOnDevice({Total(x)}, p.arrays, Options()).value();
  EXPECT_THAT(explanation.notes, Contains(HasSubstr("too long for one kernel")));
  EXPECT_LT(explanation.kernels.size(), 20);
}

TEST_P(Budgets, WhatALongReversePassNeedsIsStoredByFewKernels) {
  Value x = p.Data("X", {100});
  const Value a = p.Param("a", {});
  for (int k = 0; k < 500; ++k) x = x * a + 0.5;
  EXPECT_LT(ExplainOnDevice(p.WithGradient(Total(x)), p.arrays, Options()).value().kernels.size(),
            30);
}

TEST_P(SlowBudgets, ALongChainAndItsGradient) {
  Value x = p.Data("X", {100});
  const Value a = p.Param("a", {}, 0.98, 0.99);
  for (int k = 0; k < 500; ++k) x = x * a + 0.5;
  ExpectAgreement(p.WithGradient(Total(x)), p, Options());
}

TEST_P(SlowBudgets, ManyFunctionsAreCalledAndNotCopied) {
  Value x = p.Data("X", {100});
  const Value a = p.Param("a", {});
  for (int k = 0; k < 40; ++k) x = Softplus(x * a) + Apply("tanh", x);
  const std::string source = ExpectAgreement(p.WithGradient(Total(x)), p, Options()).source;
  EXPECT_THAT(source, testing::ContainsRegex("= tanh_of_double8?\\("));
}

TEST_P(SlowBudgets, MoreArraysThanAKernelHasArguments) {
  Value sum = p.Data("X", {50});
  for (int k = 0; k < 150; ++k)
    sum = sum + p.Data(absl::StrCat("x", k), {50}) * p.Param(absl::StrCat("b", k), {});
  ExpectAgreement(p.WithGradient(Total(sum * sum)), p, Options());
}

TEST(SlowSizes, MoreThanTwoToThe31Elements) {
  Problem p;
  constexpr int64_t kRows = 65'537, kColumns = 32'769;
  const Shape shape = {kRows, kColumns};
  const Value position =
      Iota(p.graph, shape, 0) * Integer(p.graph, kColumns) + Iota(p.graph, shape, 1);
  const std::vector<HostArray> totals =
      RunOnDevice({Total(position), Reduce(ReduceOp::kMax, position, {0, 1})}, {}).value().values;
  constexpr int64_t kCount = kRows * kColumns;
  EXPECT_EQ(totals[0].IntegerAt(0), kCount * ((kCount - 1) / 2));
  EXPECT_EQ(totals[1].IntegerAt(0), kCount - 1);
}

TEST_P(Budgets, MatrixTimesVectorIsOneProgramHoweverItIsWritten) {
  const Value a = p.Data("A", {300, 40}), v = p.Param("v", {40});
  const Value column = Reshape(v, {40, 1});
  EXPECT_EQ(ExplainOnDevice({Sum(a * v, {1})}, p.arrays, Options()).value().source,
            ExplainOnDevice({Reshape(Dot(a, column), {300})}, p.arrays, Options()).value().source);
}

}  // namespace
}  // namespace gradport
