// Derivatives at the points where finite differences say nothing: zeros, ties, NaN and edges.
#include "core/graph/error.h"
#include "tests/autodiff/fixture.h"

namespace gradport {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Conventions : public GraphTest {
 protected:
  Value Element(Value x, int64_t i) { return Total(Slice(x, 0, i, 1)); }
  Value Partial(Value y, Value x, int64_t i) { return Element(Gradient(y, {x})[0], i); }
};

TEST_F(Conventions, UntakenBranchNeverSpoilsADerivative) {
  const Value x = Vector({-2, 0, 4});
  const Value y = Where(Less(1, x), Sqrt(x), 3 * x);
  EXPECT_THAT(Slopes(y, x), ElementsAre(3, 3, 0.25));
  const Value first = Gradient(y, {x})[0];
  EXPECT_THAT(Slopes(first, x), ElementsAre(0, 0, -1.0 / 32));
  EXPECT_THAT(Slopes(Gradient(first, {x})[0], x), ElementsAre(0, 0, 3.0 / 256));
}

TEST_F(Conventions, MaskedMissingRowNeverSpoilsAProduct) {
  const Value design = Bind(MakeArray({2, 2}, {1, 2, kNan, kInf}), true);
  const Value beta = Vector({1, 1});
  const Value eta = MatMul(design, beta);
  const Value y = Where(Vector({1, 0}, DType::kBool), eta * eta, 0);
  EXPECT_THAT(Slopes(y, beta), ElementsAre(6, 12));
  EXPECT_THAT(Slopes(Partial(y, beta, 1), beta), ElementsAre(4, 8));
}

TEST_F(Conventions, AZeroAdjointStillHasADerivative) {
  const Value x = Vector({0, 1});
  const Value y = Element(x, 0) * Log(Element(x, 1));
  EXPECT_THAT(Slopes(Partial(y, x, 1), x), ElementsAre(1, 0));
}

TEST_F(Conventions, TiesShareEqually) {
  const Value x = Vector({2, 7, 7, 2, 2, 2});
  EXPECT_THAT(Slopes(Reduce(ReduceOp::kMax, x, {0}), x), ElementsAre(0, 0.5, 0.5, 0, 0, 0));
  EXPECT_THAT(Slopes(Reduce(ReduceOp::kMin, x, {0}), x), ElementsAre(0.25, 0, 0, 0.25, 0.25, 0.25));
}

TEST_F(Conventions, ANanMaximumPassesItsAdjointToTheNan) {
  const Value x = Vector({3, kNan, 5});
  EXPECT_THAT(Slopes(Reduce(ReduceOp::kMax, x, {0}), x), ElementsAre(0, 1, 0));
}

TEST_F(Conventions, ProductWithZerosIsRightAtEveryOrder) {
  // Long enough for three levels of groups.
  std::vector<double> values(70, 1);
  values[5] = -3;
  values[0] = values[9] = values[69] = 0;
  const Value x = Vector(values);
  const Value y = Reduce(ReduceOp::kProd, x, {0});
  EXPECT_THAT(Slopes(y, x), Each(0));
  EXPECT_THAT(Slopes(Partial(y, x, 0), x), Each(0));
  std::vector<double> third(70, 0);
  third[9] = -3;
  EXPECT_EQ(Slopes(Partial(Partial(y, x, 0), x, 69), x), third);
}

TEST_F(Conventions, ProductHasSlopesWhereItUnderflowsOrIsInfinite) {
  const Value tiny = Vector({1e-200, 2e-200});
  EXPECT_THAT(Slopes(Reduce(ReduceOp::kProd, tiny, {0}), tiny), ElementsAre(2e-200, 1e-200));
  const Value huge = Vector({kInf, 2});
  EXPECT_THAT(Slopes(Reduce(ReduceOp::kProd, huge, {0}), huge), ElementsAre(2, kInf));
}

TEST_F(Conventions, EmptyReductionsHaveNoSlope) {
  const Value x = Vector({1, 2});
  const Value none = BroadcastTo(x, {0, 2});
  for (const ReduceOp op : {ReduceOp::kSum, ReduceOp::kProd, ReduceOp::kMax, ReduceOp::kMin}) {
    EXPECT_THAT(Slopes(Reduce(op, none, {0}), x), ElementsAre(0, 0));
  }
}

TEST_F(Conventions, IntegersAndStoppedValuesCarryNoDerivative) {
  const Value x = Vector({2.5, -1.5});
  EXPECT_THAT(Slopes(x * Cast(x, DType::kInt64), x), ElementsAre(2, -1));
  EXPECT_THAT(Slopes(x * StopGradient(x), x), ElementsAre(2.5, -1.5));
  const Value n = Vector({3, 4}, DType::kInt32);
  const Value adjoint = Gradient(x * n, {n})[0];
  EXPECT_EQ(adjoint.type(), n.type());
  EXPECT_TRUE(IsUniform(adjoint, 0));
}

TEST_F(Conventions, DerivativesKeepTheTypeOfTheirValue) {
  const Value x = Vector({2, 3}, DType::kFloat32);
  const Value y = x * Vector({0.5, 0.25});
  EXPECT_EQ(Gradient(y, {x})[0].type(), x.type());
  EXPECT_EQ(Jvp({y}, {x}, {x})[0].type(), y.type());
  EXPECT_THAT(Slopes(y, x), ElementsAre(0.5, 0.25));
}

TEST_F(Conventions, ACheckPassesOnlyItsValue) {
  const Value x = Vector({2, 3});
  const Value y = Check(x * x, Less(0, x), Exp(x), CheckInfo::Scope::kPoint, "x must be positive");
  EXPECT_THAT(Slopes(y, x), ElementsAre(4, 6));
}

TEST_F(Conventions, RepeatedOutputsAdd) {
  const Value x = Vector({2, 3});
  EXPECT_THAT(Evaluate(Vjp({x, x}, {x, FullLike(x, 1)}, {x})[0]), ElementsAre(3, 4));
}

TEST_F(Conventions, AnInnerNodeMayBeAnInput) {
  const Value x = Vector({2, 3});
  const Value square = x * x;
  EXPECT_THAT(Slopes(square * x, square), ElementsAre(2, 3));
}

TEST_F(Conventions, AWrongSeedIsRefusedWithBothTypes) {
  const Value x = Param({2});
  const auto result = Catching([&] { return Vjp({x}, {Param({3})}, {x}); });
  EXPECT_THAT(std::string(result.status().message()),
              HasSubstr("must be float64[2], but is float64[3]"));
}

}  // namespace
}  // namespace gradport
