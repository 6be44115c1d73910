// Products inside a pass over the rows, on tensor cores or on their imitation.

#include <gmock/gmock.h>

#include <limits>

#include "core/plan/cost_model.h"
#include "tests/runtime/agreement.h"

namespace gradport {
namespace {

constexpr int64_t kTensorRows = kLeastTensorRows + 5;

void ExpectOnTensorCores(const std::vector<Value>& roots, const Problem& p) {
  const Explanation explanation = ExpectAgreement(
      roots, p, {.plan = {.schedule = Schedule::kGpu, .imitate_tensor_cores = true}});
  EXPECT_THAT(explanation.source, testing::HasSubstr("= tensor_step_"));
  EXPECT_EQ(explanation.passes.at("X"), 1);
}

TEST(TensorCores, TakeSidesThatAreNoMultiples) {
  Problem p;
  const Value eta = Dot(p.Data("X", {kTensorRows, 21}), p.Param("W", {21, 13}));
  ExpectOnTensorCores(p.WithGradient(Total(eta * eta)), p);
}

TEST(SlowTensorCores, ServeASumAlongThePoints) {
  Problem p;
  ExpectOnTensorCores(p.WithGradient(Softmax(p, kTensorRows, 45, 30)), p);
}

TEST(SlowTensorCores, KeepZeroTimesInfinityAtZeroInDerivativesAlone) {
  Problem p;
  const Value x = p.Data("X", {kTensorRows, 24});
  p.arrays.at("X").mutable_elements<double>()[24 * 70 + 3] =
      std::numeric_limits<double>::infinity();
  const Value eta = Dot(x, p.Param("W", {24, 16}));
  const std::vector<Value> roots =
      p.WithGradient(Total(Where(Apply("isfinite", eta), eta * eta, 0.0)));
  ExpectOnTensorCores(roots, p);
}

}  // namespace
}  // namespace gradport
