// Models with integrated parameters on the device, against closed forms and differences.
#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "core/base/status.h"
#include "core/language/parser.h"
#include "core/model/model.h"
#include "tests/laplace/dense.h"
#include "tests/support/arrays.h"
#include "tests/support/test_device.h"

namespace gradport {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using Use = Slot::Use;

constexpr int kRows = 120, kGroups = 24, kItems = 5;

struct Table {
  Table() {
    for (int k = 0; k < kRows; ++k) {
      g.push_back(k * 7 % kGroups);
      h.push_back(k * k % 11 % kItems);
      x.push_back(std::sin(k));
      y.push_back(x.back() + std::cos(3 * g.back()) + std::sin(k * k));
      n.push_back(std::floor(std::exp(y.back())));
    }
  }

  Numbers g, h, x, y, n;
};
const Table kTable;

absl::StatusOr<std::shared_ptr<Model>> Compile(const std::string& text, Integration integration) {
  BoundData data = {.device = &TestDevice(), .integration = std::move(integration)};
  const FlatGraph source = Parse("data g, h, x, y, n; " + text).value();
  const std::map<std::string, HostArray> arrays = {
      {"g", MakeArray({kRows}, kTable.g, DType::kInt32)},
      {"h", MakeArray({kRows}, kTable.h, DType::kInt32)},
      {"x", MakeArray({kRows}, kTable.x)},
      {"y", MakeArray({kRows}, kTable.y)},
      {"n", MakeArray({kRows}, kTable.n)}};
  for (const auto& [name, role] : NamesOf(source)) {
    if (arrays.contains(name))
      data.arrays[name] = Upload(TestDevice(), arrays.at(name).view()).value();
  }
  return Model::Create(source, std::move(data));
}

struct Given {
  std::string name;
  HostArray array;
  Use use = Use::kInput;
  bool batched = false;
};

absl::StatusOr<Evaluation> Ask(Model& model, Query query, const std::vector<Given>& given,
                               const RunOptions& options = {}) {
  std::vector<Argument> arguments;
  for (const auto& [name, array, use, batched] : given) {
    query.slots.push_back({use, name, array.type, /*resident=*/false, batched});
    arguments.emplace_back(array.view());
  }
  GP_ASSIGN_OR_RETURN(const auto evaluator, model.Prepare(query));
  return evaluator->Run(arguments, options);
}

Given Flat(const Numbers& numbers, Use use = Use::kInput) {
  return {"", MakeArray({std::ssize(numbers)}, numbers), use};
}

// All the results' elements, end to end.
Numbers At(Model& model, const Query& query, const std::vector<Given>& given,
           const RunOptions& options = {}) {
  const Evaluation evaluation = Ask(model, query, given, options).value();
  EXPECT_TRUE(evaluation.failures.empty()) << evaluation.failures[0].message;
  Numbers numbers;
  for (const Result& result : evaluation.results)
    std::ranges::copy(ToDoubles(std::get<HostArray>(result)), std::back_inserter(numbers));
  return numbers;
}

// Row k has the slopes of the query's results in variable k, to the fourth order.
Dense Differences(Model& model, const Query& query, const Numbers& point) {
  constexpr double kStep = 1e-3;
  Dense slopes(point.size());
  for (size_t k = 0; k < point.size(); ++k) {
    for (const auto& [steps, weight] : {std::pair(-2, 1), {-1, -8}, {1, 8}, {2, -1}}) {
      Numbers moved = point;
      moved[k] += steps * kStep;
      const Numbers results = At(model, query, {Flat(moved)});
      slopes[k].resize(results.size());
      for (size_t i = 0; i < results.size(); ++i)
        slopes[k][i] += weight * results[i] / (12 * kStep);
    }
  }
  return slopes;
}

void ExpectGradientMatchesDifferences(Model& model, const Numbers& point) {
  const Numbers gradient = At(model, {.gradient = true}, {Flat(point)});
  const Dense slopes = Differences(model, {.value = true}, point);
  for (size_t k = 0; k < point.size(); ++k) EXPECT_NEAR(gradient[k], slopes[k][0], 2e-8) << k;
}

using Kernel = std::function<double(int i, int j)>;

// The log density of y ~ N(b * x, sum of scales[k]^2 * kernels[k]), then its slopes in b and in
// each scale.
Numbers ClosedForm(double b, const Numbers& scales, const std::vector<Kernel>& kernels) {
  Dense inverse(kRows, Numbers(kRows));
  Numbers residual(kRows);
  for (int i = 0; i < kRows; ++i) {
    residual[i] = kTable.y[i] - b * kTable.x[i];
    for (int j = 0; j < kRows; ++j) {
      for (size_t k = 0; k < scales.size(); ++k)
        inverse[i][j] += scales[k] * scales[k] * kernels[k](i, j);
    }
  }
  Numbers found(2 + scales.size());
  found[0] = -(Invert(inverse) + kRows * std::log(2 * std::numbers::pi)) / 2;
  const Numbers z = Times(inverse, residual);
  for (int i = 0; i < kRows; ++i) {
    found[0] -= z[i] * residual[i] / 2;
    found[1] += z[i] * kTable.x[i];
    for (int j = 0; j < kRows; ++j) {
      for (size_t k = 0; k < scales.size(); ++k)
        found[2 + k] += scales[k] * kernels[k](i, j) * (z[i] * z[j] - inverse[i][j]);
    }
  }
  return found;
}

void ExpectClosedForm(const std::string& text, const Integration& integration,
                      const Kernel& second) {
  const auto model =
      Compile("param b, s <lower=0>, t <lower=0>, r <lower=0>;" + text, integration).value();
  const Kernel rows = [](int i, int j) { return i == j; };
  const Kernel groups = [](int i, int j) { return kTable.g[i] == kTable.g[j]; };
  for (const Numbers& scales : {Numbers{0.8, 1.3, 0.4}, Numbers{2, 0.01, 30}}) {
    const Numbers expected = ClosedForm(0.5, scales, {rows, groups, second});
    const auto named = [](const char* name, double number) {
      return Given{name, MakeArray({}, {number})};
    };
    const Numbers found =
        At(*model, {.value = true, .gradient = true},
           {named("b", 0.5), named("r", scales[2]), named("s", scales[0]), named("t", scales[1])});
    ASSERT_EQ(found.size(), expected.size());
    for (size_t k = 0; k < found.size(); ++k) EXPECT_NEAR(found[k] / expected[k], 1, 1e-10) << k;
  }
}

TEST(MarginalTest, ANormalModelHasItsClosedForm) {
  ExpectClosedForm(R"(param u[24], v[5]; u ~ normal(0, t); v ~ normal(0, 1)
                      y ~ normal(b * x + u[g] + r * v[h] * x, s))",
                   {{"u", "v"}}, [](int i, int j) {
                     return (kTable.h[i] == kTable.h[j]) * kTable.x[i] * kTable.x[j];
                   });
}

TEST(SlowMarginalTest, ARandomWalkHasItsClosedForm) {
  ExpectClosedForm(R"(param u[24], w[120]; u ~ normal(0, 1)
                      w[0] ~ normal(0, r); w[1:] ~ normal(w[:-1], r)
                      y ~ normal(b * x + t * u[g] + w, s))",
                   {{"u", "w"}}, [](int i, int j) { return std::min(i, j) + 1; });
}

// Correlated slopes, crossed with a constrained effect. Some rows have negative curvature.
class CountsTest : public testing::Test {
 protected:
  static Model& Counts() {
    static const auto* const kModel = new std::shared_ptr(Compile(R"(
        param b, z[24, 2], s[2] <lower=0>, v[5] <lower=0>, c
        z ~ normal(0, 1); v ~ gamma(4, 4)
        u = s * (z @ [[1, 0], [c, 1]])
        rate = v[h] * exp(b + u[g, 0] + u[g, 1] * x)
        target += where(n == 0, log(0.2 + 0.8 * exp(-rate)), log(0.8) + poisson_lpmf(n, rate))
        output first = u[0] * v[1])",
                                                                  {{"z", "v"}})
                                                              .value());
    return **kModel;
  }

  const Numbers point_ = {0.3, -0.2, -0.9, 0.4};
};

TEST_F(CountsTest, TheValueIsLaplacesApproximationToTheJointModel) {
  ASSERT_EQ(Counts().flat_size(), 4);
  ASSERT_EQ(Counts().integrated_size(), 53);
  const HostArray flat = Flat(point_).array;
  const auto evaluator = Counts().Prepare({.slots = {{.type = flat.type}}, .value = true}).value();
  const auto conditional = evaluator->ConditionalAt({flat.view()}, {}).value();
  const Numbers& joint = conditional->point();
  const Numbers all =
      At(Counts().joint(), {.log_jacobian = true, .value = true, .gradient = true, .hessian = true},
         {Flat(joint)});
  std::vector<int> effects(56);
  std::iota(effects.begin(), effects.end(), 0);
  std::erase_if(effects, [](int k) { return k == 0 || k == 49 || k == 50; });
  const auto hessian = [&](int64_t i, int64_t j) { return all[58 + i * 57 + j]; };
  Dense inverse;
  for (const int i : effects) {
    EXPECT_NEAR(all[1 + i], 0, 1e-11);
    inverse.emplace_back();
    for (const int j : effects) inverse.back().push_back(-hessian(i, j));
  }
  const double value = all[0] + (53 * std::log(2 * std::numbers::pi) - Invert(inverse)) / 2;
  EXPECT_NEAR(At(Counts(), {.value = true}, {Flat(point_)})[0], value - point_[1] - point_[2],
              1e-10);

  const Numbers variances = conditional->Variances().value();
  Numbers unit(57);
  unit[effects[3]] = 1;
  const Numbers column = conditional->Solve(unit).value();
  for (int k = 0; k < 53; ++k) {
    EXPECT_NEAR(variances[effects[k]], inverse[k][k], 1e-11);
    EXPECT_NEAR(column[effects[k]], inverse[k][3], 1e-11);
  }
  EXPECT_THAT(conditional->Covariances({{effects[0], effects[9]}, {0, effects[1]}}).value(),
              Pointwise(DoubleNear(1e-11), {inverse[0][9], 0.0}));
  const std::vector<Conditional::Entry> entries = conditional->Precision().value();
  EXPECT_GT(entries.size(), 53 + 24);
  for (const auto& [i, j, entry] : entries) EXPECT_NEAR(entry, -hessian(i, j), 1e-10);
}

TEST_F(CountsTest, DerivativesAgreeWithDifferences) {
  ExpectGradientMatchesDifferences(Counts(), point_);
  const Numbers direction = {1, -2, 0, 0.5};
  const Dense hessian = Differences(Counts(), {.gradient = true}, point_);
  const Numbers found =
      At(Counts(), {.hvp = true, .hessian = true}, {Flat(point_), Flat(direction, Use::kTangent)});
  for (int i = 0; i < 4; ++i) {
    EXPECT_NEAR(found[i], Times(hessian, direction)[i], 1e-5);
    for (int j = 0; j < 4; ++j) EXPECT_NEAR(found[4 + 4 * i + j], hessian[i][j], 1e-5);
  }

  // Outputs follow the modes.
  const Dense slopes = Differences(Counts(), {.outputs = {"first"}}, point_);
  const Numbers jacobian = At(Counts(), {.outputs = {"first"}, .jacobian = true}, {Flat(point_)});
  for (int k = 0; k < 8; ++k) EXPECT_NEAR(jacobian[2 + k], slopes[k % 4][k / 4], 1e-9);
}

TEST_F(CountsTest, BitsDependOnlyOnThePointAndTheStart) {
  const Query query = {.value = true, .gradient = true};
  const Numbers first = At(Counts(), query, {Flat(point_)});
  Numbers modes(53, NAN);
  At(Counts(), query, {Flat({-4, 1, 1, -2})}, {.modes = absl::MakeSpan(modes)});
  EXPECT_EQ(At(Counts(), query, {Flat(point_)}), first);
  const Numbers warm = At(Counts(), query, {Flat(point_)}, {.modes = absl::MakeSpan(modes)});
  EXPECT_THAT(warm, Pointwise(DoubleNear(1e-7), first));
  // A start that is almost right takes one pass, and the value must still be smooth to rounding.
  for (double& mode : modes) mode += 1e-9;
  EXPECT_NEAR(At(Counts(), query, {Flat(point_)}, {.modes = absl::MakeSpan(modes)})[0], warm[0],
              1e-12);

  Numbers two = {NAN, 0, 0, 0};
  two.insert(two.end(), point_.begin(), point_.end());
  const Evaluation batch =
      Ask(Counts(), query, {{"", MakeArray({2, 4}, two), Use::kInput, true}}, {.diagnose = false})
          .value();
  ASSERT_EQ(batch.failures.size(), 1);
  EXPECT_EQ(batch.failures[0].point, 0);
  EXPECT_EQ(ToDoubles(std::get<HostArray>(batch.results[0])), (Numbers{-INFINITY, first[0]}));
  EXPECT_EQ(ToDoubles(std::get<HostArray>(batch.results[1])),
            (Numbers{0, 0, 0, 0, first[1], first[2], first[3], first[4]}));
}

TEST(SlowMarginalTest, QuadratureReachesTheIntegral) {
  const std::string text =
      "param b, t <lower=0>, u[24]; u ~ normal(0, t); n ~ poisson_log(b * x + u[g])";
  const Numbers point = {0.7, 0.2};
  double integral = 0;
  for (int group = 0; group < kGroups; ++group) {
    double sum = 0;
    for (int step = -240; step <= 240; ++step) {
      const double u = 0.05 * step;
      double log_density = -std::pow(u / std::exp(point[1]), 2) / 2 - point[1];
      for (int k = 0; k < kRows; ++k) {
        const double link = point[0] * kTable.x[k] + u;
        if (kTable.g[k] == group)
          log_density +=
              kTable.n[k] * link - std::exp(link) - std::log(std::tgamma(kTable.n[k] + 1));
      }
      sum += 0.05 * std::exp(log_density) / std::sqrt(2 * std::numbers::pi);
    }
    integral += std::log(sum);
  }
  EXPECT_NEAR(At(*Compile(text, {{"u"}, 60}).value(), {.value = true}, {Flat(point)})[0], integral,
              1e-9);
  // With few nodes, their dependence on the point matters to the gradient.
  ExpectGradientMatchesDifferences(*Compile(text, {{"u"}, 2}).value(), point);
}

TEST(SlowMarginalTest, NothingNeedRemain) {
  const auto model = Compile("param b; target += -b * b * sum(x * x) / 2", {{"b"}}).value();
  const double squares =
      std::inner_product(kTable.x.begin(), kTable.x.end(), kTable.x.begin(), 0.0);
  const double expected = std::log(2 * std::numbers::pi / squares) / 2;
  const Query query = {.value = true, .gradient = true, .hessian = true};
  EXPECT_THAT(At(*model, query, {Flat({})}), Pointwise(DoubleNear(1e-13), {expected}));
  EXPECT_THAT(At(*model, query, {}), Pointwise(DoubleNear(1e-13), {expected}));
}

TEST(SlowMarginalTest, AFailedSearchNamesTheParameter) {
  const auto model = Compile(R"(
      param a, k, s <lower=0>, v[5], u[24]; v ~ normal(0, s)
      target += -a * u * u - exp(u) - k * relu(u + 0.6) + k * u / 2)",
                             {{"u", "v"}})
                         .value();
  const auto failure = [&](double a, double k, double s) {
    const Evaluation evaluation =
        Ask(*model, {.value = true},
            {{"a", MakeArray({}, {a})}, {"k", MakeArray({}, {k})}, {"s", MakeArray({}, {s})}})
            .value();
    return evaluation.failures.empty() ? "" : evaluation.failures[0].message;
  };
  EXPECT_EQ(failure(1, 0, 1), "");
  EXPECT_THAT(failure(1, 0, -1), HasSubstr("s must be"));
  EXPECT_THAT(failure(-1, 0, 1),
              HasSubstr("`u` cannot be integrated out: the target's Hessian is not"));
  EXPECT_THAT(failure(0, 0, 1), HasSubstr("`u` cannot be integrated out: the search for its mode"));
  EXPECT_THAT(failure(1, 5, 1), HasSubstr("`u` cannot be integrated out: the search for its mode"));
}

TEST(MarginalTest, RefusalsNameTheCause) {
  const std::string text = "param t, u[24]; u ~ normal(t, 1); output twice = 2 * u";
  const auto refusal = [](const std::string& source, const Integration& integration) {
    return std::string(Compile(source, integration).status().message());
  };
  EXPECT_THAT(refusal(text, {{"w"}}), HasSubstr("`w`, which is not among the parameters: t, u"));
  EXPECT_THAT(refusal(text, {{}, 5}), HasSubstr("quadrature needs parameters"));
  EXPECT_THAT(refusal(text, {{"u"}, -1}), HasSubstr("from 1 to 200 nodes"));
  EXPECT_THAT(refusal("param u, a <lower=u>; a ~ normal(0, 1)", {{"u"}}),
              HasSubstr("the bounds of `a` use `u`"));

  const auto model = Compile(text, {{"u"}}).value();
  const Given t = {"t", MakeArray({}, {1})};
  const HostArray zeros = HostArray::Zeros({DType::kFloat64, {24}});
  EXPECT_THAT(Ask(*model, {.value = true}, {t, {"u", zeros}}).status().message(),
              HasSubstr("`u` is integrated out"));
  EXPECT_THAT(Ask(*model, {.gradient = true}, {t, {"twice", zeros, Use::kSeed}}).status().message(),
              HasSubstr("no seed for an output such as `twice`"));
}

}  // namespace
}  // namespace gradport
