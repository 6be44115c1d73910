// The Hessian that the analysis finds, against the dense one. The reference interpreter runs both.
#include "core/laplace/structure.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/language/build.h"
#include "core/language/parser.h"
#include "core/laplace/dependence.h"
#include "core/model/checks.h"
#include "tests/laplace/dense.h"
#include "tests/reference/interpreter.h"
#include "tests/support/arrays.h"

namespace gradport::laplace {
namespace {

using reference::InterpretAsDoubles;
using testing::HasSubstr;

constexpr int64_t kRows = 60;

// A model of 60 rows, all of whose parameters are effects, at random values. `g` has 6 levels, `h`
// has 4 and crosses it, and `s` has 3 and holds it.
class Case {
 public:
  explicit Case(const std::string& text) {
    std::mt19937_64 random(1);
    const auto codes = [&](const char* name, int64_t size, auto code) {
      Numbers numbers(size);
      for (int k = 0; k < size; ++k) numbers[k] = code(k);
      arrays_[name] = MakeArray({size}, numbers, DType::kInt32);
    };
    codes("g", kRows, [](int k) { return k * k % 7 + k % 2; });
    codes("s", kRows, [](int k) { return (k * k % 7 + k % 2) / 2; });
    codes("h", kRows, [](int k) { return k / 3 % 4; });
    codes("n", kRows, [](int k) { return k % 3; });
    codes("above", 6, [](int k) { return k / 2; });
    for (const auto& [name, shape] : std::map<std::string, Shape>{
             {"x", {kRows}}, {"y", {kRows}}, {"X", {kRows, 3}}, {"Y", {6, 4}}, {"M", {3, 3}}})
      arrays_[name] = RandomArray({DType::kFloat64, shape}, random);

    BuildOptions options = {.flat = true, .evaluate = [&](Value value) { return Evaluate(value); }};
    for (const auto& [name, array] : arrays_) options.data[name] = array.type;
    built_ =
        Build(Parse("data g, s, h, n, above, x, y, X, Y, M; " + text).value(), options).value();
    target = WithoutChecks({built_.result + built_.log_jacobian})[0];
    for (const Variable& variable : built_.variables) {
      if (variable.role != Role::kParam) continue;
      effects.push_back(variable.input);
      arrays_[variable.name] = RandomArray(variable.input.type(), random);
    }
  }

  Structure Analyze(int64_t most_terms = 1 << 20) {
    Tables tables([&](Value value) { return Evaluate(value); });
    return StructureOf(target, {}, effects, tables, most_terms);
  }

  Numbers At(absl::Span<const Value> values) const {
    return InterpretAsDoubles(Flattened(target.graph(), values), arrays_);
  }

  Dense MinusHessian() {
    Graph& graph = target.graph();
    const Value unit = Input(graph, "unit", Flattened(graph, effects).type(), false);
    const std::vector<Value> column =
        Jvp(Vjp({target}, {Scalar(graph, -1)}, effects), effects, Unflattened(unit, effects));
    Dense matrix;
    for (int64_t k = 0; k < unit.elements(); ++k) {
      (arrays_["unit"] = HostArray::Zeros(unit.type())).mutable_elements<double>()[k] = 1;
      matrix.push_back(At(column));
    }
    return matrix;
  }

  Value target;
  std::vector<Value> effects;

 private:
  HostArray Evaluate(Value value) const { return reference::Interpret({value}, arrays_).values[0]; }

  reference::Arrays arrays_;
  BuiltModel built_;
};

struct Form {
  std::string text;
  int64_t most_terms;
  bool scalar = false;  // Each group has one effect.
};

TEST(StructureTest, EveryFormHasItsHessianInFewTerms) {
  const std::string one = "param u[6]; u ~ normal(0, 2); ";
  const std::string three = "param u[6, 3]; u ~ normal(0, 2); ";
  const std::vector<Form> forms = {
      {one + "n ~ poisson_log(x + u[g])", 12, true},
      {one + "n ~ neg_binomial_2_log(x + (0.7 * u)[g], 1.5)", 12, true},
      {one + "target += y * student_t_lpdf(x, 3, u[g] * y, 0.3)", 12, true},
      {one + "target += where(y > 0, log_mix(0.3, x * u[g], -exp(u[g])), 0) + 2 * u[g]", 12, true},
      {"param u[6] <lower=0>; u ~ gamma(2, 3); n ~ poisson(u[g] * exp(x))", 18, true},
      {"param u; y ~ cauchy(u, 1)", 1, true},
      {one + "target += logaddexp(segment_sum(-(y - u[g]) ** 2, g), segment_sum(x * u[g], g))", 40},
      {three + "n ~ poisson_log(u[g, 0] + u[g, 1] * x + u[g, 2] * y)", 18 + 36},
      {three + "n ~ poisson_log(sum(u[g] * X, axis=1))", 18 + 54},
      {three + "b = (u @ (M * [1, 2, 3]).T)[g]; y ~ normal(b[:, 0] + b[:, 1] * x, exp(b[:, 2]))",
       18 + 54},
      {three + "n ~ categorical_logit(u[g] * X)", 18 + 54},
      {three + "y ~ logistic(u[g, n], 1)", 18 + 60},
      {three + "X ~ logistic(u[g], 1)", 18 + 18},
      {"param u[3, 6]; u ~ normal(0, 1); y ~ logistic(sum((M @ u).T[g] * X, axis=1), 1)", 18 + 54},
      {"param u[6, 3]; u ~ multi_normal([1, 0, 2], M @ M.T + eye(3)); y ~ logistic(u[g, 1], 1)",
       54 + 6},
      {"param u[18]; u ~ normal(0, 1); y ~ logistic(sum(reshape(u, [6, 3])[g] * X, axis=1), 1)",
       18 + 540},
      {one + "param v[6]; b = stack([u, u + v], axis=1); y ~ logistic(sum(b[g] * X[:, 1:], "
             "axis=1), 1)",
       6 + 18},
      {one + "param v[3]; n ~ poisson_log(u[g] + v[s])", 6 + 18},
      {one + "param v[3]; n ~ poisson_log((u + v[above])[g])", 6 + 18},
      {"param u[6], v[3]; u ~ normal(v[above], 1); n ~ poisson_log(u[g])", 6 + 6 + 3 + 6},
      {one + "param v[4]; n ~ poisson_log(u[g] + v[h])", 6 + 6 + 4 + 60},
      {one + "param v[4]; y ~ normal(u[g] * v[h], 1)", 6 + 6 + 4 + 60},
      {one + "param v[4]; Y ~ logistic(u[:, None] - v, 1)", 6 + 6 + 4 + 24},
      {one + "y ~ logistic(u[g] - u[h], 1)", 6 + 6 + 6 + 60},
      {one + "param b[3], c; n ~ poisson_log(c + X @ b + u[g])", 6 + 6 + 18 + 6 + 9 + 3 + 1},
      {one + "param b[3]; y ~ logistic(u[g] + concatenate([[0], b])[h], 1)", 6 + 6 + 3 + 60},
      {one + "param b[3]; y ~ logistic(u[g] + cumsum(b)[n], 1)", 6 + 6 + 18 + 9},
      {one +
           "param b[3]; y ~ logistic(u[g] + solve_triangular(M + 3 * eye(3), b, lower=True)[n], 1)",
       6 + 6 + 18 + 9},
      {"param u[60]; u[1:] ~ normal(0.8 * u[:-1], 1); n ~ poisson_log(u)", 60 + 3 * 59},
      {"param u[60]; u[2:] - 2 * u[1:-1] + u[:-2] ~ logistic(0, 1); y ~ normal(flip(u), 1)",
       60 + 6 * 58},
      {"param u[60]; u ~ normal(0, 1); Y[:, 0] ~ logistic(segment_sum(x * u, g), 1)", 60 + 6 * 289},
      {one + "y ~ logistic((u - mean(u))[g], 1)", 6 + 36},
      {one + "target += x + u[g] - logcumsumexp(x + u[g])", 6 + 36},
      {one + "target += -logsumexp(u[g] * x) - u[2] ** 4", 6 + 36 + 1},
  };
  for (const auto& [text, most_terms, scalar] : forms) {
    SCOPED_TRACE(text);
    Case model(text);
    const absl::StatusOr<Structure> structure = Catching([&] { return model.Analyze(); });
    EXPECT_TRUE(structure.ok()) << structure.status();
    if (!structure.ok()) continue;
    const double target = model.At({model.target})[0];
    EXPECT_NEAR(model.At({structure->target})[0], target, 1e-11);
    const Numbers values = model.At(structure->blocks);
    ASSERT_EQ(values.size(), structure->pattern.rows.size());
    EXPECT_LE(values.size(), most_terms);
    const Dense found = DenseOf(structure->pattern, values), expected = model.MinusHessian();
    double worst = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      for (size_t j = 0; j < found.size(); ++j) worst += std::abs(found[i][j] - expected[i][j]);
    }
    EXPECT_LT(worst, 1e-9);

    if (!scalar) continue;
    ASSERT_EQ(structure->shares.size(), 1);
    Graph& graph = model.target.graph();
    const Value sum = Sum(structure->shares[0], AllAxes(model.effects[0].rank()));
    EXPECT_THAT(
        model.At(Vjp({sum}, {Scalar(graph, 1)}, model.effects)),
        testing::Pointwise(testing::DoubleNear(1e-11),
                           model.At(Vjp({model.target}, {Scalar(graph, 1)}, model.effects))));
  }
}

TEST(StructureTest, TwoEffectsInARowHaveNoShares) {
  EXPECT_THAT(Case("param u[6], v[4]; target += -exp(u[g]) - exp(v[h])").Analyze().shares,
              testing::IsEmpty());
}

TEST(StructureTest, RefusalsNameTheParameter) {
  const auto fault = [](const std::string& text, int64_t most_terms) {
    return std::string(Catching([&] { return Case(text).Analyze(most_terms); }).status().message());
  };
  EXPECT_THAT(fault("param u[6], v[2]; u ~ normal(0, 1); target += v", 100),
              HasSubstr("`v` cannot be integrated out: the target has no curvature"));
  EXPECT_THAT(fault("param u[60]; y ~ normal(cumsum(u), 1)", 1000),
              HasSubstr("the Hessian in `u` has more than 1000 entries"));
}

TEST(StructureTest, KinksAreRefusedOrWarnedOf) {
  const auto check = [](const std::string& text) {
    const Case model("param v[6], u[6]; v ~ normal(0, 1)\n" + text);
    return Catching([&] { return CheckSmooth(model.target, model.effects); });
  };
  EXPECT_THAT(check("u ~ double_exponential(0, 1)").status().message(),
              HasSubstr("line 2: `u` cannot be integrated out: the target has a kink"));
  EXPECT_THAT(check("y ~ normal(relu(u[g]), 1)").value(),
              testing::ElementsAre(HasSubstr("a kink in `u`")));
  for (const char* smooth :
       {"target += -where(abs(u) < 1, u * u / 2, abs(u) - 0.5)", "y ~ student_t(4, u[g], 1)",
        "n ~ neg_binomial_2_log(u[g], 2)", "y ~ normal(abs(x) * u[g], 1)",
        "target += logaddexp(u, v) + log_diff_exp(u + 5, v) + normal_lcdf(u, 0, 1)"})
    EXPECT_THAT(check(smooth).value(), testing::IsEmpty()) << smooth;
}

}  // namespace
}  // namespace gradport::laplace
