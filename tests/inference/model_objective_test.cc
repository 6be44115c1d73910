// A model behind the objective's interface, on the device.
#include "core/inference/model_objective.h"

#include <gmock/gmock.h>

#include <cmath>

#include "core/inference/bounded_variables.h"
#include "core/inference/element_names.h"
#include "core/inference/start.h"
#include "core/language/parser.h"
#include "tests/support/test_device.h"

namespace gradport::inference {
namespace {

TEST(ModelObjective, GivesTheNumbersAtAPointOrItsFailure) {
  const std::shared_ptr<Model> model =
      Model::Create(Parse("input c; param a, b; target += log(a) + c * a * b * b").value(),
                    {.device = &TestDevice()})
          .value();
  const HostArray c = HostArray::FromDoubles({DType::kFloat64, {}}, {3});
  const ModelObjective objective = ModelObjective::Create(*model, {{"c", c.view()}}).value();
  const std::vector<Vector> xs = {Eigen::Vector2d(1, 2), Eigen::Vector2d(-1, 2),
                                  Eigen::Vector2d(0.5, -4)};

  EXPECT_THAT(objective.Evaluate(xs[1]).value().failure,
              testing::HasSubstr("the target must be a number"));
  for (const int k : {0, 2}) {
    const double a = xs[k][0];
    const double b = xs[k][1];
    const Point point = objective.Evaluate(xs[k]).value();
    EXPECT_FALSE(point.failed());
    EXPECT_EQ(point.x, xs[k]);
    EXPECT_NEAR(point.value, std::log(a) + 3 * a * b * b, 1e-13);
    EXPECT_LT((point.gradient - Eigen::Vector2d(1 / a + 3 * b * b, 6 * a * b)).norm(), 1e-13);
  }
  const Vector product = objective.HessianTimes(xs[0], Eigen::Vector2d(1, 0)).value();
  EXPECT_LT((product - Eigen::Vector2d(-1, 12)).norm(), 1e-13);
}

TEST(BoundsOf, EachReflectionReversesTheCorrelationsOfOneEffect) {
  const std::shared_ptr<Model> model =
      Model::Create(Parse("param a, s <lower=0>, L[2, 4, 4] <cholesky_corr>; target += a").value(),
                    {.device = &TestDevice()})
          .value();
  const Bounds bounds = BoundsOf(*model);
  std::vector<int64_t> offsets;
  offsets.reserve(bounds.runs.size());
  for (const Bounded& run : bounds.runs) offsets.push_back(run.offset);
  EXPECT_THAT(offsets, testing::ElementsAre(1, 2, 3, 5, 8, 9, 11));

  const auto correlations = [&](const Vector& x, size_t matrix) -> Matrix {
    const HostArray both = NaturalStart(*model, ViewOf(x)).value().at("L");
    const Matrix upper = Matrix::Map(&both.elements<double>()[16 * matrix], 4, 4);
    return upper.transpose() * upper;
  };
  const Vector x = Vector::LinSpaced(14, 0.1, 1.4);
  ASSERT_EQ(bounds.reflections.size(), 8);
  for (size_t k = 0; k < 8; ++k) {
    Vector reflected = x;
    for (const int64_t variable : bounds.reflections[k]) reflected[variable] *= -1;
    Matrix expected = correlations(x, k / 4);
    expected.row(k % 4) *= -1;
    expected.col(k % 4) *= -1;
    EXPECT_LT((correlations(reflected, k / 4) - expected).norm(), 1e-13) << k;
  }
}

TEST(ElementNames, PreferGivenNamesThenLabelsThenPositions) {
  ElementNames names;
  names.AddAxis("W", {.names = {"north", "south"}});
  names.AddAxis("W", {});
  names.Override({{"W", {"", "(Intercept)"}}});
  EXPECT_EQ(names.Of("W", {2, 3}, 0), "W[north, 0]");
  EXPECT_EQ(names.Of("W", {2, 3}, 1), "(Intercept)");
  EXPECT_EQ(names.Of("W", {2, 3}, 5), "W[south, 2]");
  EXPECT_EQ(names.Of("W", {3, 2}, 5), "W[2, 1]");  // The labels are of another size.
  EXPECT_EQ(names.Of("sigma", {}, 0), "sigma");
}

}  // namespace
}  // namespace gradport::inference
