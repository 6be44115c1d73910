// The form of derivative graphs, on which the planner relies.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "tests/autodiff/fixture.h"

namespace gradport {
namespace {

constexpr int64_t kRows = 11;
constexpr int64_t kColumns = 3;

bool HasRows(Value value) { return std::ranges::count(value.shape(), kRows) > 0; }

// Sweeps over the rows that `roots` need: one more than the sums across rows that a row awaits.
int Passes(absl::Span<const Value> roots) {
  absl::flat_hash_map<Value, int> awaited;
  int passes = 0;
  for (const Value node : TopologicalOrder(roots)) {
    int sums = 0;
    for (const Value operand : node->operands) {
      sums = std::max(sums, awaited.at(operand) + (HasRows(operand) && !HasRows(node) ? 1 : 0));
    }
    awaited[node] = sums;
    if (HasRows(node)) passes = std::max(passes, sums + 1);
  }
  return passes;
}

// The nodes that do arithmetic at `shape`.
std::vector<Value> MapsAt(absl::Span<const Value> roots, const Shape& shape) {
  std::vector<Value> maps = TopologicalOrder(roots);
  std::erase_if(maps,
                [&](Value node) { return node->kind != Kind::kMap || node.shape() != shape; });
  return maps;
}

bool IsProduct(Value value) { return IsMap(value, "multiply") || IsMap(value, "chain"); }

class Form : public GraphTest {
 protected:
  void ExpectOnePass(Value target, const std::vector<Value>& inputs) {
    EXPECT_TRUE(DerivativesAgree({target}, inputs, arrays_));
    std::vector<Value> directions;
    std::vector<Value> points;
    for (const Value input : inputs) {
      directions.push_back(Param(input.shape()));
      Shape shape = input.shape();
      shape.insert(shape.begin(), 2);
      points.push_back(Param(shape));
    }
    const std::vector<Value> gradient = Gradient(target, inputs);
    EXPECT_EQ(Passes(gradient), 1);
    EXPECT_EQ(Passes(Jvp(gradient, inputs, directions)), 1);
    EXPECT_EQ(Passes(Batch(gradient, inputs, points, 2)), 1);
  }

  Value x_ = Data({kRows, kColumns});
  Value beta_ = Param({kColumns});
  Value residual_ = Data({kRows}) - MatMul(x_, beta_);
  Value squares_ = Total(residual_ * residual_);
};

TEST_F(Form, AFunctionOfASumTakesOnePass) { ExpectOnePass(Log(squares_), {beta_}); }

TEST_F(Form, FunctionsOfTwoSumsTakeOnePass) {
  ExpectOnePass(Log(squares_) + Sqrt(Total(Exp(residual_))) + Total(residual_), {beta_});
}

TEST_F(Form, AScaleOutsideTheSumTakesOnePass) {
  const Value log_sigma = Param({});
  ExpectOnePass(-0.5 * squares_ * Exp(-2 * log_sigma) - 11 * log_sigma, {beta_, log_sigma});
}

TEST_F(Form, AScaleIsCarriedThroughAGather) {
  const Value effects = Param({4});
  const Value residual = residual_ - Gather(Exp(effects), {Indices({kRows}, 4)});
  ExpectOnePass(Log(Total(residual * residual)), {beta_, effects});
}

TEST_F(Form, ManyScalesAreMultipliedInEarly) {
  Value target = Log(squares_);
  for (int k = 1; k <= 8; ++k) target = target + Log(Total(Exp(0.1 * k * residual_)));
  EXPECT_TRUE(DerivativesAgree({target}, {beta_}, arrays_));
  EXPECT_EQ(MapsAt(Gradient(target, {beta_}), x_.shape()).size(), 2);
}

TEST_F(Form, ScalesKnownBeforehandShareOneProduct) {
  const Value target = squares_ * Exp(Param({})) + Total(Exp(residual_)) * Exp(Param({}));
  EXPECT_EQ(MapsAt(Gradient(target, {beta_}), x_.shape()).size(), 2);
}

TEST_F(Form, DerivativesOfMatrixProductsAreMatrixProducts) {
  const Value a = Param({5, 3});
  const Value b = Param({3, 2});
  const Value target = Total(Exp(MatMul(a, b)) * MatMul(Data({5, 3}), b));
  const std::vector<Value> gradient = Gradient(target, {a, b});
  const std::vector<Value> second = Jvp(gradient, {a, b}, {Param({5, 3}), Param({3, 2})});
  EXPECT_EQ(MapsAt(gradient, {5, 3, 2}).size(), 5);
  EXPECT_THAT(MapsAt(gradient, {5, 3, 2}), testing::Each(testing::Truly(IsProduct)));
  EXPECT_THAT(MapsAt(second, {5, 3, 2}), testing::Each(testing::Truly(IsProduct)));
}

TEST_F(Form, ABatchSharesWhatDoesNotVary) {
  const Value shared = Exp(x_);
  const Value groups = Indices({kRows}, kColumns);
  const Value target = Total(MatMul(shared, beta_) * Gather(beta_, {groups}));
  const std::vector<Value> nodes =
      TopologicalOrder(Batch(Gradient(target, {beta_}), {beta_}, {Param({2, kColumns})}, 2));
  EXPECT_THAT(nodes, testing::Contains(shared));
  for (const Value node : nodes) {
    if (node->kind != Kind::kGather && node->kind != Kind::kScatterAdd) continue;
    EXPECT_THAT(node->operands, testing::ElementsAre(testing::_, groups));
  }
}

TEST_F(Form, ABatchedCheckFailsAtItsOwnPoint) {
  const Value scale = Param({});
  const Value y =
      Check(beta_ * scale, Less(0, scale), scale, CheckInfo::Scope::kPoint, "must be positive");
  const std::vector<Value> batched = Batch({y}, {scale}, {Vector({1, 2, -3, 4})}, 4);
  const auto failures = reference::Interpret(batched, arrays_).failures;
  ASSERT_EQ(failures.size(), 1);
  EXPECT_EQ(failures[0].position, 2);
  EXPECT_EQ(failures[0].shown, -3);
}

TEST_F(Form, DeepGraphsGrowLinearly) {
  constexpr int kDepth = 20000;
  Value y = beta_;
  for (int k = 0; k < kDepth; ++k) y = Exp(y) - y;
  const int before = graph_.size();
  const std::vector<Value> gradient = Gradient(y, {beta_});
  Jvp({y}, {beta_}, {beta_});
  Batch({y}, {beta_}, {Param({2, kColumns})}, 2);
  EXPECT_GT(TopologicalOrder(gradient).size(), 2 * kDepth);
  EXPECT_LT(graph_.size() - before, 12 * kDepth);
}

}  // namespace
}  // namespace gradport
