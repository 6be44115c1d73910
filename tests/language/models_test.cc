#include <Eigen/LU>
#include <cmath>
#include <numbers>

#include "tests/language/fixture.h"
#include "tests/support/derivatives.h"

namespace gradport {
namespace {

using testing::ElementsAre;

class Models : public ModelTest {
 protected:
  Models() {
    Data("visits", {3}, {0, 2, 5}, DType::kInt64);
    Data("age", {3}, {0.1, 0.2, 0.3});
    Data("clinic", {3}, {70, 30, 70}, DType::kInt32);
    Argument("beta", {}, {2});
    Argument("z", {2}, {-1, 0.5});
    Argument("tau", {}, {0.4});
  }

  static constexpr char kClinics[] = R"(
      data visits, age, clinic
      g = factor(clinic)
      param beta, z[levels(g)]
      param tau <lower=0>
      eta = age * beta + tau * z[g]
      z ~ normal(0, 1)
      tau ~ exponential(1)
      visits ~ poisson_log(eta)
      output expected = exp(eta))";
};

TEST_F(Models, TheTargetSumsEveryTermWithItsConstants) {
  const BuiltModel model = Built(kClinics);
  const double prior = -0.625 - std::log(2 * std::numbers::pi) - 0.4;
  const double likelihood = 5 * 0.8 - std::exp(0.4) - 1 - std::exp(0.8) - std::log(2 * 120);
  EXPECT_NEAR(Run(model.result).DoubleAt(0), prior + likelihood, 1e-13);
  EXPECT_EQ(model.terms.size(), 3);

  std::vector<Value> parameters;
  for (const Variable& variable : model.variables) {
    if (variable.differentiated) parameters.push_back(variable.input);
  }
  ASSERT_EQ(parameters.size(), 3);
  EXPECT_TRUE(DerivativesAgree({model.result}, parameters, arrays_));
}

TEST_F(Models, DataIsEvaluatedOnce) {
  options_.facts = Built(kClinics).facts;
  Built(kClinics);
  EXPECT_EQ(evaluations_, 1);
}

TEST_F(Models, PredictionKeepsSizesAndCodes) {
  options_.facts.of_model = Built(kClinics).facts.of_model;
  options_.only_outputs = {{"expected"}};
  options_.data.clear();
  Data("age", {1}, {1});
  Data("clinic", {1}, {70});
  EXPECT_DOUBLE_EQ(Run(Built(kClinics).outputs[0].value).DoubleAt(0), std::exp(2.2));
  Data("clinic", {1}, {50});
  ExpectErrors({{kClinics, "element 0 is 50"}});
}

TEST_F(Models, WhatIsDifferentiated) {
  Argument("n", {}, {3}, DType::kInt64);
  const auto differentiated = [&] {
    std::vector<std::string> names;
    for (const Variable& variable : Built("n * tau * tau * age").variables) {
      if (variable.differentiated) names.push_back(variable.name);
    }
    return names;
  };
  EXPECT_THAT(differentiated(), ElementsAre("tau"));
  options_.wrt = {{"n"}};
  EXPECT_THAT(differentiated(), ElementsAre("n"));
  EXPECT_EQ(Built("n").variables[0].input.dtype(), DType::kFloat64);
  ExpectErrors({{"tau", "cannot differentiate by n"}});
}

TEST_F(Models, MistakesNameTheirCause) {
  ExpectErrors({
      {"data agee; agee", "no array is supplied for agee; did you mean age?"},
      {"param z[3]; z", "declared with shape [3], but its array has shape [2]"},
      {"param z[-1]; z", "negative"},
      {"param age[3]; age", "supplied as data"},
      {"input tau; param w[int(tau)]; w", "data alone"},
      {"levels(age)", "factor(x)"},
      {"param w <simplex>; w", "needs a vector"},
      {"age[:, None] ~ normal(age, 1)", "every pair"},
      {"age ~ normal(z, 1)", "y [3], mu [2], sigma []"},
      {"age ~ normal(0, age - 0.2)", "column 7: sigma of normal must be positive and finite [0]"},
      {"visits ~ bernoulli_logit(tau)", "y of bernoulli_logit must be 0 or 1 [1] 2"},
      {"age ~ poisson_log(tau)", "whole number"},
      {"visits ~ categorical_logit(z)", "category from 0 to 1 [1] 2"},
      {"visits ~ binomial(3, tau)", "at most the number of trials, N [2] 5"},
      {"1 ~ categorical([0.5, 0.6])", "sum of theta of categorical must be 1"},
      {"z ~ multi_normal(z, [[1, 3], [3, 1]])", "positive definite"},
      {"param tau <lower=1>; tau", "tau must be at least 1 [0] 0.4"},
      {"param z[2] <positive_ordered>; z", "z must be at least 0"},
  });
}

struct ConstraintCase {
  std::string declaration;
  Shape free;
  std::string coordinates;  // Those of p that determine the rest.
};

// The transform must meet the constraint and invert, and the Jacobian must be its own.
TEST_F(Models, ConstraintsTransformFlatVectors) {
  const ConstraintCase cases[] = {
      {"p[2] <lower=1>", {2}, "p"},
      {"p[2] <upper=-1>", {2}, "p"},
      {"p[3] <lower=[-1, -inf, 0], upper=[2, 1, inf]>", {3}, "p"},
      {"p[2] <offset=3, multiplier=[2, 5]>", {2}, "p"},
      {"p[2, 3] <simplex>", {2, 2}, "p[:, :2]"},
      {"p[2, 3] <ordered>", {2, 3}, "p"},
      {"p[3] <positive_ordered>", {3}, "p"},
      {"p[4, 4] <cholesky_corr>", {6}, "p[[1, 2, 2, 3, 3, 3], [0, 0, 1, 0, 1, 2]]"},
      {"p[2, 2, 2] <cholesky_corr>", {2, 1}, "p[:, 1, 0]"},
  };
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed,cert-*)
  for (const auto& [declaration, free, coordinates] : cases) {
    SCOPED_TRACE(declaration);
    const std::string text = absl::StrCat("param ", declaration, "; ravel(", coordinates, ")");
    const HostArray point = arrays_["p"] = RandomArray({DType::kFloat64, free}, random, -2, 2);
    options_.flat = true;
    const BuiltModel flat = Built(text);
    const Variable& p = flat.variables[0];
    ASSERT_EQ(p.input.shape(), free);

    const int64_t size = Elements(free);
    Eigen::MatrixXd jacobian(size, size);
    for (int k = 0; k < size; ++k) {
      const HostArray row = Run(Gradient(Slice(flat.result, 0, k, 1), {p.input})[0]);
      jacobian.row(k) = Eigen::RowVectorXd::Map(row.elements<double>().data(), size);
    }
    EXPECT_NEAR(Run(flat.log_jacobian).DoubleAt(0), std::log(std::abs(jacobian.determinant())),
                1e-12);

    arrays_["p"] = Run(p.natural);
    options_.flat = false;
    EXPECT_EQ(Error(text), "");
    EXPECT_TRUE(ArraysNear(Run(Built(text).variables[0].unconstrained), point));
  }
}

TEST_F(Models, BoundsMayUseEarlierParameters) {
  options_.flat = true;
  EXPECT_DOUBLE_EQ(Number("param tau <lower=0>, beta <lower=tau>; beta"),
                   std::exp(0.4) + std::exp(2));
  EXPECT_DOUBLE_EQ(Number("param z[2] <unit_vector>; z[1]"), 0.5 / std::sqrt(1.25));
}

TEST_F(Models, DensitiesAreRightAtTheirEdges) {
  ExpectResults({
      {"poisson_lpmf([0, 1], 0)", "[0, -inf]"},
      {"poisson_log_lpmf([0, 1], -inf)", "[0, -inf]"},
      {"binomial_lpmf([0, 4, 1, 0], [4, 4, 4, 0], [0, 1, 1, 0.3])", "[0, 0, -inf, 0]"},
      {"binomial_logit_lpmf([0, 4], 4, [-inf, inf])", "[0., 0]"},
      {"bernoulli_logit_lpmf([0, 1], inf)", "[-inf, 0]"},
      {"neg_binomial_2_lpmf([0, 1], 0, 2)", "[0, -inf]"},
      {"neg_binomial_2_log_lpmf(0, 1000, 2)", "-2 * (1000 - log(2))"},
      {"gamma_lpdf(0, [0.5, 1, 2, 20], 3)", "[inf, log(3), -inf, -inf]"},
      {"beta_lpdf([0, 1, 0], [1, 1, 20], [1, 1, 20])", "[0, 0, -inf]"},
      {"lognormal_lpdf([0, inf], 0, 1)", "[-inf, -inf]"},
      {"uniform_lpdf([-1, 0, 2], 0, 2)", "[-inf, -log(2), -log(2)]"},
      {"weibull_cdf([-inf, -1, 0, inf], 2, 3)", "[0., 0, 0, 1]"},
      {"gamma_lccdf([-1, 0, inf], 2, 3)", "[0, 0, -inf]"},
      {"student_t_cdf([-inf, 0, inf], 3, 0, 1)", "[0, 0.5, 1]"},
      {"student_t_lpdf([-30, 1, inf], inf, 0, 2)", "normal_lpdf([-30, 1, inf], 0, 2)"},
      {"student_t_lcdf([-30, -1, 2], inf, 0, 1)", "log_ndtr([-30, -1, 2])"},
      {"student_t_lcdf(-1e200, 1, 0, 1)", "cauchy_lcdf(-1e200, 0, 1)"},
      {"gamma_cdf(0, [0.1, 0.7, 1, 20], 3)", "[0., 0, 0, 0]"},
      {"inv_gamma_cdf([-1, 0, inf], 0.7, 3)", "[0., 0, 1]"},
      {"beta_cdf([-1, 0, 1, 2], 0.7, 0.2)", "[0., 0, 1, 1]"},
      {"binomial_cdf([-1, 0, 1.5, 2, 3], 2, 0.5)", "[0, 0.25, 0.75, 1, 1]"},
      {"binomial_cdf([0, 3, 0, -1], [4, 4, 0, 0], [0, 1, 0.3, 0.3])", "[1., 0, 1, 0]"},
      {"poisson_cdf([-1, 2, 2], [1, 0, inf])", "[0., 1, 0]"},
      {"neg_binomial_2_cdf([-1, 2, 2, 0], [1, 0, inf, 0], 0.3)", "[0., 1, 0, 1]"},
      {"loglogistic_cdf([-1, 0, 2, inf], 2, 0.5)", "[0, 0, 0.5, 1]"},
      {"loglogistic_lpdf([0, 0, inf], 2, [0.5, 2, 2])", "[inf, -inf, -inf]"},
      {"von_mises_cdf([-4, 0, 4], 0, 3)", "[0, 0.5, 1]"},
      {"[gamma_p(2, inf), gamma_q(2, 0), gamma_q(2, inf), inc_beta(2, 3, 1)]", "[1., 1, 0, 1]"},
      {"log_modified_bessel_first_kind([0, 1, 1], [0, 0, inf])", "[0, -inf, inf]"},
      {"iv([-3, 3, 2], [5, -5, -50])", "[iv(3, 5), -iv(3, 5), iv(2, 50)]"},
      {"[i0(-inf), i1(-inf), i0e(inf)]", "[inf, -inf, 0]"},
      {"sum(exp(ordered_probit_lpmf([0, 1, 2], 0.3, z)))", "1."},
      {"categorical_logit_lpmf([0, 1], [-inf, 2])", "[-inf, 0]"},
      {"sum(exp(ordered_logistic_lpmf([0, 1, 2], 0.3, z)))", "1."},
      {"lchoose([5, 1e20, 3], [0, 0, 4])", "[0, 0, -inf]"},
      {"log_mix([0, 1, 0.5], [5, 1, -inf], [-2000, 9, -inf])", "[-2000, 1, -inf]"},
  });
}

}  // namespace
}  // namespace gradport
