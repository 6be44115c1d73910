// Ties, NaN, extreme magnitudes and bad arguments.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "tests/matrix_engine/fixture.h"

namespace gradport {
namespace {

using testing::DoubleEq;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

using Edges = Expressions;

TEST_F(Edges, NormSurvivesSquaresThatDoNot) {
  for (const double unit : {1e-300, 1e-170, 1.0, 1e170, 1e300}) {
    SetVector("x", {3 * unit, 0, -4 * unit});
    EXPECT_THAT(Values("norm(x)"), ElementsAre(DoubleEq(5 * unit)));
    EXPECT_THAT(Slopes("norm(x)", "x"), ElementsAre(DoubleEq(0.6), 0, DoubleEq(-0.8)));
  }
  Set("x", MakeArray({2, 2}, {3e30, 4e30, 3e-30, 4e-30}, DType::kFloat32));
  EXPECT_TRUE(
      ArraysNear(Array("norm(x, axis=1)"), MakeArray({2}, {5e30, 5e-30}, DType::kFloat32), {1e-6}));
}

TEST_F(Edges, NormAndStdAreFlatAtZero) {
  SetVector("x", {0, 0, 0});
  EXPECT_THAT(Slopes("norm(x) + std(x + 2) + sum(x)", "x"), Each(1));
}

TEST_F(Edges, VarianceIgnoresALargeMean) {
  SetVector("x", {1e9 + 1, 1e9 + 2, 1e9 + 3});
  EXPECT_THAT(Values("std(x, ddof=1)"), ElementsAre(1));
}

TEST_F(Edges, ExtremesTreatNanAsNumPyDoes) {
  SetVector("x", {3, kNan, 5, 5, kNan});
  EXPECT_THAT(Values("[nanmax(x), nanmin(x), argmax(x), argmin(x), argmax(x[2:4])]"),
              ElementsAre(5, 3, 1, 1, 0));
  EXPECT_THAT(Slopes("nanmax(x)", "x"), ElementsAre(0, 0, 0.5, 0.5, 0));
  EXPECT_THAT(Values("nanmax(x[1::3])"), ElementsAre(-kInf));
  EXPECT_THAT(Values("argmax([[1, 2], [7, 3]])"), ElementsAre(2));
  EXPECT_THAT(Failure("argmax(x[:0])"), HasSubstr("nothing to choose from"));
}

TEST_F(Edges, RunningProductsWithZerosHaveSlopes) {
  SetVector("x", {2, 0, 3});
  EXPECT_THAT(Slopes("cumprod(x)", "x"), ElementsAre(1, 8, 0));
  SetVector("x", {2, 0, 3, 1, 1, 1, 1, 0, 1});
  EXPECT_THAT(Slopes("cumprod(x)", "x"), ElementsAre(1, 32, 0, 0, 0, 0, 0, 0, 0));
}

TEST_F(Edges, RunningIntegersNeverWrapSilently) {
  EXPECT_THAT(Values("cumprod(arange(1, 21))[-1] == 2432902008176640000"), ElementsAre(1));
  EXPECT_EQ(Failure("cumprod(arange(1, 21))"), "");
  EXPECT_THAT(Failure("cumprod(arange(1, 22))"), HasSubstr("must fit in int64"));
  EXPECT_THAT(Failure("cumsum(full([10], 1000000000000000000))"), HasSubstr("must fit in int64"));
}

TEST_F(Edges, GroupExtremesShareTiesAndPassNan) {
  SetVector("x", {0.1, 0.1, 0.1, -1, kNan, 2, -kInf, kInf});
  const HostArray codes = MakeArray({8}, {0, 0, 0, 0, 1, 1, 2, 3}, DType::kInt32);
  for (const bool data : {false, true}) {
    data ? SetData("g", codes) : Set("g", codes);
    EXPECT_THAT(Values("segment_max(x, g, 40)[:5]"), ElementsAre(0.1, IsNan(), -kInf, kInf, -kInf));
    EXPECT_THAT(Slopes("3 * segment_max(x, g, 40)[0]", "x"), ElementsAre(1, 1, 1, 0, 0, 0, 0, 0));
    EXPECT_THAT(Values("segment_logsumexp(x, g, 40)[2:5]"), ElementsAre(-kInf, kInf, -kInf));
    EXPECT_THAT(Slopes("segment_logsumexp(x, g, 40)[2]", "x"), Each(0));
    EXPECT_THAT(Failure("segment_max(x, g + 37, 40)"), HasSubstr("group code"));
  }
}

TEST_F(Edges, LongGroupsAreReducedInPieces) {
  SetData("g", RandomArray({DType::kInt64, {5000}}, random_, 0, 1.01));
  Set("x", RandomArray({DType::kFloat64, {5000}}, random_, 700, 900));
  EXPECT_EQ(Values("segment_max(x, g, 20)"),
            Values("[max(where(g == arange(20)[:, None], x, -inf), axis=1)]"));
  EXPECT_THAT(Values("segment_logsumexp(x, g, 20)[0]"),
              ElementsAre(DoubleEq(Values("logsumexp(where(g == 0, x, -inf))")[0])));
}

TEST_F(Edges, SortingIsStableAndNeedsData) {
  SetData("t", MakeArray({5}, {2, kNan, 1, 2, -kInf}));
  EXPECT_THAT(Values("argsort(t)"), ElementsAre(4, 2, 0, 3, 1));
  EXPECT_THAT(Values("argsort([[3, 1], [2, 4]], axis=0)"), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(Values("searchsorted(t[argsort(t)], t)"), ElementsAre(2, 4, 1, 2, 0));
  EXPECT_THAT(Values("searchsorted(t[argsort(t)], 2, right=True)"), ElementsAre(4));
  EXPECT_THAT(Failure("searchsorted(t, 1)"), HasSubstr("ascending order, but element 2"));
  SetVector("x", {1, 2});
  EXPECT_THAT(Failure("argsort(x)"), HasSubstr("must depend on data alone"));
}

TEST_F(Edges, DiagonalsMayBeOffset) {
  EXPECT_THAT(Values("diag([1, 2], -1)"), ElementsAre(0, 0, 0, 1, 0, 0, 0, 2, 0));
  EXPECT_THAT(Values("diag([[1, 2, 3], [4, 5, 6]], 1)"), ElementsAre(2, 6));
  EXPECT_THAT(Values("diag([[1, 2, 3], [4, 5, 6]], -9223372036854775807)"), ElementsAre());
  EXPECT_THAT(Values("eye(2, 3, 1)"), ElementsAre(0, 1, 0, 0, 0, 1));
  EXPECT_THAT(Values("tril(ones([2, 2]), -1) + 2 * triu(ones([2, 2]), 1)"),
              ElementsAre(0, 2, 1, 0));
}

TEST_F(Edges, TrianglesNeverReadTheOtherSide) {
  Set("A", MakeArray({2, 2}, {4, kNan, 2, 5}));
  EXPECT_THAT(Values("tril(A) @ [1, nan]"), ElementsAre(4, IsNan()));
  EXPECT_THAT(Slopes("2 * log(diag(cholesky(A)))", "A"), ElementsAre(0.3125, 0, -0.25, 0.25));
  EXPECT_THAT(Values("solve_triangular(A.T, [2, 1], trans=True, unit_diagonal=True)"),
              ElementsAre(2, -3));
  EXPECT_EQ(Failure("cholesky(A)"), "");
}

TEST_F(Edges, LogDeterminantHasTheInverseForItsGradient) {
  Set("A", MakeArray({2, 2}, {4, 2, 2, 5}));
  EXPECT_THAT(Slopes("logdet(A)", "A"), ElementsAre(0.3125, -0.125, -0.125, 0.25));
}

TEST_F(Edges, BadMatricesAreNamed) {
  Set("A", MakeArray({2, 2}, {1, 3, 3, 2}));
  EXPECT_THAT(Failure("cholesky(A)"), HasSubstr("positive definite, with every pivot above 0: -7"));
  EXPECT_THAT(Failure("solve([[4, 1], [2, 5]], [1, 1])"), HasSubstr("must be symmetric"));
  EXPECT_THAT(Failure("solve_triangular(A - eye(2), [1, 1])"), HasSubstr("must not be 0"));
  EXPECT_THAT(Failure("logdet(A[:1])"), HasSubstr("square matrix, not shape [1, 2]"));
  EXPECT_THAT(Failure("solve(A, [1, 2, 3])"), HasSubstr("shape [2, 2] against [3]"));
  EXPECT_THAT(Failure("matrix_power(A, -1)"), HasSubstr("cannot be negative"));
}

TEST_F(Edges, SolvesBroadcastLeadingAxes) {
  EXPECT_THAT(Values("solve([4 * eye(2), 16 * eye(2)], [16, 32])"), ElementsAre(4, 8, 1, 2));
  EXPECT_THAT(Values("solve_triangular([eye(2), 2 * eye(2)], [[2], [4]])"),
              ElementsAre(2, 4, 1, 2));
}

}  // namespace
}  // namespace gradport
