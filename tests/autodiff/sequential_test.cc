// Scans, Cholesky factors and triangular solves: values against Eigen, then derivatives.
#include <Eigen/Cholesky>
#include <cmath>

#include "core/graph/linear_algebra.h"
#include "tests/autodiff/fixture.h"

namespace gradport {
namespace {

using testing::DoubleEq;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

class Sequential : public GraphTest {
 protected:
  // Its lower triangle is well conditioned, and is half of a positive definite matrix.
  Value Dominant(Value a) {
    const Shape& shape = a.shape();
    const Value diagonal =
        Equal(Iota(graph_, shape, a.rank() - 1), Iota(graph_, shape, a.rank() - 2));
    return a / (1.0 + static_cast<double>(shape.back())) + Where(diagonal, 2.0, 0.0);
  }

  Matrix ToMatrix(Value value) {
    return Eigen::Map<const Matrix>(Evaluate(value).data(), value.shape()[0], value.shape()[1]);
  }

  void ExpectTransformsAgree(Value y, const std::vector<Value>& inputs) {
    EXPECT_TRUE(DerivativesAgree({y}, inputs, arrays_, {.order = 3}));
    for (const Value input : inputs) {
      reference::Arrays other = arrays_;
      other[input->as<InputInfo>().name] = RandomArray(input.type(), random_);
      EXPECT_TRUE(BatchAgrees({y}, {input}, {arrays_, other, arrays_}));
    }
  }
};

TEST_F(Sequential, CholeskyMatchesEigen) {
  for (const int64_t n : {0, 1, 2, 7, 33}) {
    const Value a = Dominant(Param({n, n}));
    const Matrix expected = ToMatrix(a).llt().matrixL();
    EXPECT_LE((ToMatrix(Cholesky(a)) - expected).norm(), 1e-14) << n;
  }
}

TEST_F(Sequential, SolvesMatchEigen) {
  for (const int64_t n : {0, 1, 2, 7, 33}) {
    const Value a = Dominant(Param({n, n}));
    const Value b = Param({n, 3});
    for (const bool unit : {false, true}) {
      Matrix lower = ToMatrix(a).triangularView<Eigen::Lower>();
      if (unit) lower.diagonal().setOnes();
      for (const bool transposed : {false, true}) {
        const Matrix x = ToMatrix(TriangularSolve(a, b, {transposed, unit}));
        if (transposed) lower.transposeInPlace();
        EXPECT_LE((lower * x - ToMatrix(b)).norm(), 1e-13) << n << unit << transposed;
      }
    }
  }
}

TEST_F(Sequential, ScansFollowTheirRecurrences) {
  EXPECT_THAT(Evaluate(Scan(Vector({kNan, 2, 0, -1}), Vector({1, 2, 3, 4}))),
              ElementsAre(1, 4, 3, 1));
  EXPECT_THAT(Evaluate(LogScan(Vector({-kInf, -kInf, 800, 800}))),
              ElementsAre(-kInf, -kInf, 800, DoubleEq(800 + std::log(2))));
}

TEST_F(Sequential, MatricesDifferentiateAndBatch) {
  for (const Shape& shape : {Shape{0, 0}, Shape{1, 1}, Shape{5, 5}, Shape{2, 3, 3}}) {
    SCOPED_TRACE(ToString(shape));
    const Value a = Param(shape);
    const Value b = Param({shape.back(), 2});
    ExpectTransformsAgree(Cholesky(Dominant(a)), {a});
    for (const int flags : {0, 1, 2, 3}) {
      ExpectTransformsAgree(TriangularSolve(Dominant(a), b, {flags % 2 == 1, flags >= 2}), {a, b});
    }
  }
}

TEST_F(Sequential, ScansDifferentiateAndBatch) {
  for (const Shape& shape : {Shape{0}, Shape{1}, Shape{2}, Shape{7, 3}}) {
    SCOPED_TRACE(ToString(shape));
    const Value a = Param(shape);
    const Value b = Param(shape);
    const Value constant = Param({});
    ExpectTransformsAgree(Scan(a, b), {a, b});
    ExpectTransformsAgree(Scan(constant, b), {constant, b});
    ExpectTransformsAgree(LogScan(b), {b});
  }
}

TEST_F(Sequential, TheOtherTriangleIsNeverRead) {
  const Value x = Vector({4, kNan, 2, 5});
  const Value a = Reshape(x, {2, 2});
  const Value pivots = View(Cholesky(a), {2}, {{.axis = 0}, {.axis = 0}});
  EXPECT_THAT(Slopes(2 * Log(pivots), x), ElementsAre(0.3125, 0, -0.25, 0.25));
  const Value b = Reshape(Vector({2, 1}), {2, 1});
  EXPECT_THAT(Slopes(TriangularSolve(a, b, {.unit_diagonal = true}), x), ElementsAre(0, 0, -2, 0));
}

TEST_F(Sequential, AFailedFactorThatIsNotSelectedSpoilsNothing) {
  const Value x = Vector({1, 3, 3, 2});
  const Value factor = Cholesky(Reshape(x, {2, 2}));
  EXPECT_THAT(Evaluate(factor), ElementsAre(1, 0, 3, IsNan()));
  EXPECT_THAT(Slopes(Where(Vector({0}, DType::kBool), factor, 0), x), Each(0));
}

TEST_F(Sequential, LaterStepsThatAreNotSelectedSpoilNothing) {
  const Value a = Vector({0, 2, kNan});
  const Value y = Scan(a, Vector({3, 1, kNan}));
  EXPECT_THAT(Slopes(Slice(y, 0, 0, 2), a), ElementsAre(0, 3, 0));
}

TEST_F(Sequential, ALogScanOfNothingButMinusInfinityIsFlat) {
  const Value x = Vector({-kInf, -kInf, 1, -kInf});
  EXPECT_THAT(Slopes(LogScan(x), x), ElementsAre(0, 0, 2, 0));
}

}  // namespace
}  // namespace gradport
