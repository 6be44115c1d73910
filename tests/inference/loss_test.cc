// What a fit minimises, beside the same function written out.
#include "core/inference/loss.h"

#include <gtest/gtest.h>

#include "core/inference/minimize.h"
#include "tests/inference/host_objective.h"

namespace gradport::inference {
namespace {

// Its last two variables count only as a direction. It fails where the first is negative.
Dual TargetWithDirection(const Duals& x) {
  return Log(x[0]) - x[0] + (3 * x[1] + 4 * x[2]) * Pow(Square(x[1]) + Square(x[2]), -0.5);
}

TEST(Loss, IsTheSignedTargetPlusThePenalty) {
  const HostObjective target = ObjectiveOf(TargetWithDirection);
  const std::vector<Vector> xs = {Eigen::Vector3d(2, 0.5, -1.5), Eigen::Vector3d(-1, 1, 1),
                                  Eigen::Vector3d(0.1, 3, 2)};
  const Vector direction = Eigen::Vector3d(1, -2, 0.5);
  for (const bool minimize : {false, true}) {
    const Loss loss(target, minimize, {{.offset = 1, .size = 2}});
    const HostObjective written = ObjectiveOf([&](const Duals& x) {
      return (minimize ? 1 : -1) * TargetWithDirection(x) +
             Square(Square(x[1]) + Square(x[2]) - 1) / 2;
    });
    EXPECT_EQ(loss.Evaluate(xs[1]).value().failure, "outside the domain");
    for (const int k : {0, 2}) {
      const Point point = loss.Evaluate(xs[k]).value();
      const Point expected = written.evaluate(xs[k]).value();
      EXPECT_FALSE(point.failed());
      EXPECT_NEAR(point.value, expected.value, 1e-12);
      EXPECT_LT((point.gradient - expected.gradient).norm(), 1e-12);
      const Vector product = loss.HessianTimes(xs[k], direction).value();
      EXPECT_LT((product - written.hessian_times(xs[k], direction)).norm(), 1e-12);
    }
  }
}

TEST(Loss, ThePenaltyDeterminesTheLengthOfADirection) {
  const HostObjective target = ObjectiveOf(TargetWithDirection);
  const Vector start = Eigen::Vector3d(2, 1, 1);
  const Solution unpenalized = Minimize(Loss(target, false, {}), start).value();
  EXPECT_NE(unpenalized.outcome, Outcome::kConverged);
  EXPECT_EQ(unpenalized.suspects, (std::vector<int64_t>{1, 2}));

  const Loss loss(target, false, {{.offset = 1, .size = 2}});
  const Solution found = Minimize(loss, start).value();
  EXPECT_EQ(found.outcome, Outcome::kConverged);
  EXPECT_LT((found.point.x - Eigen::Vector3d(1, 0.6, 0.8)).norm(), 1e-9);
  EXPECT_NEAR(loss.ToTarget(found.point.value), 4, 1e-12);
}

}  // namespace
}  // namespace gradport::inference
