// What models become when their rows are sharded: how they are cut, and which are refused.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "core/autodiff/autodiff.h"
#include "core/graph/error.h"
#include "core/graph/selection.h"
#include "tests/language/fixture.h"
#include "tests/shards/simulation.h"
#include "tests/support/derivatives.h"

namespace gradport::shards {
namespace {

using testing::HasSubstr;

class Sharded : public ModelTest {
 protected:
  static constexpr int64_t kRows = 211;

  Sharded() {
    const auto add = [&](const char* name, const ArrayType& type, double low, double high) {
      Data(name, type.shape, ToDoubles(RandomArray(type, random_, low, high)), type.dtype);
      names_.insert(name);
    };
    add("x", {DType::kFloat64, {kRows}}, -1, 1);
    add("y", {DType::kFloat64, {kRows}}, 0.1, 2);
    add("X", {DType::kFloat64, {kRows, 3}}, -1, 1);
    add("k", {DType::kInt32, {kRows}}, 0, 3);
    add("g", {DType::kInt32, {kRows}}, 0, 7);
    add("many", {DType::kInt32, {kRows}}, 0, 90);
    add("id", {DType::kInt64, {kRows}}, 1000, 1012);
    Data("w", {kRows}, ToDoubles(RandomArray({DType::kFloat64, {kRows}}, random_, 0, 2)));
  }

  // The target, its gradient and a Hessian-vector product, and the outputs.
  std::vector<Value> Results(const std::string& text) {
    options_.flat = true;
    model_ = Built(text);
    std::vector<Value> inputs, results = {model_.result};
    for (const Variable& variable : model_.variables) {
      if (variable.role != Role::kParam) continue;
      inputs.push_back(variable.input);
      arrays_[variable.name] = RandomArray(variable.input.type(), random_, -0.5, 0.5);
    }
    for (const NamedValue& output : model_.outputs) results.push_back(output.value);
    results = WithoutChecks(results);
    const std::vector<Value> gradient = Gradient(results[0], inputs);
    const std::vector<Value> product = Jvp(gradient, inputs, inputs);
    results.insert(results.end(), gradient.begin(), gradient.end());
    results.insert(results.end(), product.begin(), product.end());
    return results;
  }

  Sharding On(int ranks) const { return ShardingOf(arrays_, names_, ranks); }

  std::string Refusal(const std::string& text) {
    const Value target = Results(text)[0];
    const auto check = [&] {
      RefuseCrossings({target}, On(3));
      return true;
    };
    return std::string(Catching(check).status().message());
  }

  // No rank gets an array as long as the data, and the answers are those of one device.
  void ExpectToSplit(const std::string& text) {
    SCOPED_TRACE(text);
    EXPECT_EQ(Refusal(text), "");
    const std::vector<Value> results = Results(text);
    for (const int ranks : {1, 2, 5})
      EXPECT_TRUE(RanksAgree(results, On(ranks), arrays_, {1e-11, 1e-11}));
    const CutGraph graph = CutAtTotals(results, On(3));
    EXPECT_FALSE(graph.cuts.empty());
    for (const Cut& cut : graph.cuts) {
      if (cut.kind == Cut::Kind::kKept || std::ranges::count(graph.results, cut.stand_in) > 0)
        continue;
      EXPECT_EQ(std::ranges::count(cut.value.shape(), kRows), 0) << "line " << cut.value->line;
    }
  }

  std::set<int> Passes(const std::string& text) {
    std::set<int> passes;
    for (const Cut& cut : CutAtTotals(Results(text), On(3)).cuts) passes.insert(cut.pass);
    return passes;
  }

  std::mt19937_64 random_{1};
  std::set<std::string> names_;
  BuiltModel model_;
};

TEST_F(Sharded, RegressionsSplit) {
  for (const char* text : {
           "data X, y\nparam a, b[3], s <lower=0>\ny ~ normal(a + X @ b, s)\noutput m = X @ b",
           "data x, y, w\nparam b[2]\ntarget += w * gamma_lpdf(y, 2, exp(stack([x, y], axis=1) @ "
           "b))",
           "data X, k\nparam B[3, 3]\nk ~ categorical_logit(X @ B)",
           "data x, k\nparam b, c[2] <ordered>\nk ~ ordered_logistic(b * x, c)",
           "data X\nparam m[3], L[3, 3] <cholesky_corr>\nX ~ multi_normal_cholesky(m, L)",
           "data X, y\nparam b[3]\ny ~ normal(cumsum(X * b, axis=1)[:, 1], 1)",
           "data y\nparam m[2], p <lower=0, upper=1>\n"
           "target += log_mix(p, normal_lpdf(y, m[0], 1), normal_lpdf(y, m[1], 1))",
           "data y\nparam u[len(y)]\nu ~ normal(0, 1)\ny ~ normal(u + arange(len(y)) / 100, 1)",
           "data y, g, id\nparam u[levels(g)], v[levels(factor(id))]\n"
           "y ~ normal(u[g] + v[factor(id)], 1)",
       }) {
    ExpectToSplit(text);
  }
}

TEST_F(Sharded, TotalsFeedLaterPasses) {
  for (const char* text : {
           "data x, y\nparam b\ny ~ normal(b * (x - mean(x)) / std(x), 1)",
           "data x, y\nparam b\ntarget += y * log_softmax(b * x)",
           "data x, y\nparam b\ny ~ normal(max(exp(b * x)) - min(sin(b * x)), 1)",
           "data x, y, g\nparam b\ny ~ normal(b * x - segment_mean(exp(b * x), g)[g], 1)",
           "data x, y, g\nparam b\ntarget += y * (b * x - segment_logsumexp(b * x, g)[g])",
           "data x, y, many\nparam b\ntarget += y * (b * x - segment_logsumexp(b * x, many)[many])",
           "data x, y, many\nparam b\ny ~ normal(segment_max(exp(b * x), many)[many], 1)",
           "data X, y\nparam b[3]\ntarget += -sum(square(X.T @ (y - X @ b))) / len(y)",
           "data x, y\nparam b\ny ~ normal(b * prod(1 + x / 100), 1)",
       }) {
    ExpectToSplit(text);
  }
}

// The piece of an empty group reads row 0, which belongs to another.
TEST_F(Sharded, GroupsMayBeEmpty) {
  for (int shift = 1; shift < 6; ++shift) {
    Data("many", {kRows}, ToDoubles(RandomArray({DType::kInt32, {kRows}}, random_, shift, 40)),
         DType::kInt32);
    ExpectToSplit("data x, many\nparam b\ntarget += segment_logsumexp(b * x, many)[many]");
  }
}

TEST_F(Sharded, AGradientTakesOnePassAndTotalsOfDataAreTakenOnce) {
  EXPECT_THAT(Passes("data X, y\nparam b[3], s <lower=0>\ny ~ normal(X @ b, s)"),
              testing::ElementsAre(0));
  EXPECT_THAT(Passes("data x, y\nparam b\ny ~ normal(b * (x - mean(x)), 1)"),
              testing::ElementsAre(testing::Lt(0), 0));
}

TEST_F(Sharded, TheElementsOfAMaximumAreComputedOnce) {
  const CutGraph graph = CutAtTotals(Results("data x\nparam b\ntarget += max(exp(b * x))"), On(3));
  EXPECT_EQ(std::ranges::count(graph.cuts, Cut::Kind::kKept, &Cut::kind), 1);
}

TEST_F(Sharded, EachSeriesIsBroughtToOneRank) {
  for (const char* text : {
           R"(data y, id
param q <lower=0>, r <lower=0>
for i in series(id) {
  state level = 0, spread = 10
  ahead = spread + q
  y[i] ~ normal(level, sqrt(ahead + r))
  next level = level + ahead / (ahead + r) * (y[i] - level)
  next spread = ahead * r / (ahead + r)
}
output forecast = level
output latest = last(level))",
           R"(data x, y, g
param u[levels(g)], b
for i in series(g) {
  state level = u[g[i]] + x[i]
  next level = b * level + x[i] * u[g[i]]
}
y ~ normal(level, 1)
target += cumsum(last(level)))",
           R"(data y, id
param m[2], p[2] <simplex>
target += hmm_marginal(normal_lpdf(y[:, None], m, 1), stack([p, 1 - p]), p, id))",
       }) {
    ExpectToSplit(text);
  }
}

TEST_F(Sharded, WhatReadsAcrossRowsIsRefusedWithItsLine) {
  for (const char* crossing :
       {"cumsum(b * y)", "b * (y[1:] - y[:-1])", "b * y[0]", "b * y[g]", "b * y[::-1] * x",
        "exp(b * (y[:, None] - y))", "b * y[argsort(x)] * y", "b * concatenate([x, y])",
        "b * y[arange(len(y) - 1)[:, None] + arange(2)]"}) {
    const std::string text = absl::StrCat("data x, y, g\nparam b\nz = ", crossing, "\ntarget += z");
    EXPECT_THAT(Refusal(text), HasSubstr("line 3: this reads across the rows of `")) << crossing;
    EXPECT_TRUE(RanksAgree(Results(text), On(4), arrays_, {1e-11, 1e-11})) << crossing;
  }
  EXPECT_THAT(Refusal("data y\nparam b\nfor i in range(len(y)) {\n  state s = 0\n"
                      "  y[i] ~ normal(s, 1)\n  next s = b * y[i]\n}"),
              HasSubstr("Each of its series must lie on one rank"));
}

}  // namespace
}  // namespace gradport::shards
