// Products, triangles, factorisations and scans, at sizes just past their tiles and chunks.

#include <gmock/gmock.h>

#include <limits>

#include "core/graph/linear_algebra.h"
#include "core/plan/cost_model.h"
#include "tests/runtime/agreement.h"
#include "tests/support/test_device.h"

namespace gradport {
namespace {

using testing::Contains;
using testing::Field;
using testing::HasSubstr;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

auto Computing(const std::string& what) {
  return Contains(Field(&Explanation::Kernel::computes, HasSubstr(what)));
}

class Blocks : public BothSchedules {
 protected:
  // Positive definite in its lower triangle, and NaN above, where nothing may read.
  Value Covariance(const std::string& name, Shape shape) {
    const int64_t n = shape.back();
    const Value input = p.Param(name, shape, -1, 1);
    const absl::Span<double> entries = p.arrays[name].mutable_elements<double>();
    for (int64_t e = 0; e < entries.size(); ++e) {
      const int64_t row = e / n % n, column = e % n;
      entries[e] = column > row ? kNan : entries[e] + (column == row ? static_cast<double>(n) : 0);
    }
    return input;
  }

  Problem p;
};
using SlowBlocks = Blocks;
INSTANTIATE_FOR_BOTH_SCHEDULES(Blocks);
INSTANTIATE_FOR_BOTH_SCHEDULES(SlowBlocks);

TEST_P(Blocks, ProductWithElementwiseEnds) {
  const Value a = p.Data("A", {131, 67}) * p.Param("s", {67});
  const Value result =
      Exp(Dot(a, TransposeMatrices(p.Data("B", {70, 67}))) + p.Param("bias", {70}));
  const Explanation explanation = ExpectAgreement({result}, p, Options());
  EXPECT_THAT(explanation.kernels, testing::ElementsAre(Field(&Explanation::Kernel::computes,
                                                              HasSubstr("tiled product"))));
}

TEST_P(SlowBlocks, ProductInEveryOrder) {
  const Value a = p.Data("A", {259, 133}), b = p.Data("B", {133, 261});
  const Value at = TransposeMatrices(p.Data("At", {133, 259})),
              bt = TransposeMatrices(p.Data("Bt", {261, 133}));
  ExpectAgreement({Dot(a, b), Dot(at, b), Dot(a, bt), Dot(at, bt)}, p, Options());
  ExpectAgreement({Dot(Cast(a, DType::kFloat32), Cast(b, DType::kFloat32))}, p, Options(), 1e-5);
}

TEST_P(SlowBlocks, TileSuitsTheProduct) {
  const int64_t rows = 64 * TestDevice().info().compute_units - 1;
  const auto expect = [&](const ProductTile& gpu_tile, Value result) {
    const ProductTile& tile = GetParam() == Schedule::kGpu ? gpu_tile : kCpuTile;
    EXPECT_THAT(ExpectAgreement({result}, p, Options()).kernels,
                testing::ElementsAre(Field(&Explanation::Kernel::groups,
                                           tile.CountIn(result.shape()[0], result.shape()[1]))));
  };
  const Value a = p.Data("A", {rows, 19}), b = p.Data("B", {19, 255});
  expect(kLargeTile, Dot(a * p.Param("s", {}), b) - p.Data("C", {rows, 255}));
  expect(kMediumTile, Dot(a, b + p.Param("D", {19, 255})));
  expect(kSmallTile, Dot(p.Data("E", {63, 93}), p.Data("F", {93, 31})));
}

TEST_P(SlowBlocks, AProductAcrossRowsFeedsAnother) {
  const Value inner =
      Dot(TransposeMatrices(Apply("expm1", p.Param("x", {97, 65}))), p.Data("D", {97, 8}));
  ExpectAgreement(p.WithGradient(Total(Apply("sin", 0.14 * inner + p.Data("C", {65, 8})))), p,
                  Options());
}

TEST_P(SlowBlocks, LongInnerAxisIsSplit) {
  const Value x = p.Data("X", {3001, 47});
  const Explanation explanation =
      ExpectAgreement({Dot(TransposeMatrices(x), x) + 1.0}, p, Options());
  EXPECT_THAT(explanation.kernels.at(1).reason, HasSubstr("partial sum"));
}

TEST_P(SlowBlocks, ZeroAdjointsSurviveNanInAProduct) {
  const Value x = p.Data("X", {70, 65});
  p.arrays["X"].mutable_elements<double>()[3] = kNan;
  const Value z = Dot(x, p.Param("W", {65, 66}));
  const std::vector<Value> results = p.WithGradient(Total(Where(Equal(z, z), z * z, 0.0)));
  EXPECT_THAT(reference::InterpretAsDoubles(results[1], p.arrays),
              testing::Each(testing::Not(testing::IsNan())));
  ExpectAgreement(results, p, Options());
}

TEST_P(Blocks, TrianglesSkipTheirZerosAndAnnihilate) {
  const Value a = p.Data("A", {301, 301}), v = p.Data("v", {301}), w = p.Data("w", {301});
  p.arrays["v"].mutable_elements<double>()[200] = kNan;
  const Value band = UpperTriangle(LowerTriangle(a, 5), -40);
  ExpectAgreement({Dot(LowerTriangle(a), v), Dot(UpperTriangle(a, 3), v), Dot(band, w),
                   Total(LowerTriangle(a, -1))},
                  p, Options());
}

TEST_P(SlowBlocks, TriangularProducts) {
  const Value a = p.Data("A", {150, 150}), b = p.Data("B", {150, 150});
  p.arrays["B"].mutable_elements<double>()[150 * 100 + 7] = kNan;
  const Explanation explanation =
      ExpectAgreement({Dot(LowerTriangle(a), b), Dot(UpperTriangle(a), LowerTriangle(a)),
                       LowerTriangle(Dot(a, TransposeMatrices(a)))},
                      p, Options());
  EXPECT_THAT(explanation.kernels, Computing("skipping structural zeros"));
}

TEST_P(Blocks, CholeskyAndSolve) {
  const Value factor = Cholesky(Covariance("A", {131, 131}));
  ExpectAgreement({factor, TriangularSolve(factor, p.Data("B", {131, 17}))}, p, Options());
}

TEST_P(SlowBlocks, SolvesAndTheirGradients) {
  const Value lower = Covariance("L", {2, 70, 70}), b = p.Param("B", {2, 70, 3});
  const Value x = TriangularSolve(Cholesky(lower), b, {.transposed = true}) +
                  TriangularSolve(0.01 * lower, b, {.unit_diagonal = true});
  ExpectAgreement(p.WithGradient(Total(x * x)), p, Options());
}

TEST_P(SlowBlocks, SolvesKeepLeadingZerosOnlyInTheChainRule) {
  const Value lower = Covariance("L", {200, 200}), b = p.Data("B", {200, 150});
  p.arrays["L"].mutable_elements<double>()[130 * 200 + 90] = kNan;
  const Value clean = Covariance("M", {200, 200});
  for (const bool transposed : {false, true}) {
    const SolveInfo chain{.transposed = transposed, .chain = true};
    const auto triangle = transposed ? UpperTriangle : LowerTriangle;
    const Explanation explanation =
        ExpectAgreement({TriangularSolve(lower, triangle(b, 0), chain),
                         TriangularSolve(clean, triangle(b, 37), chain),
                         TriangularSolve(clean, triangle(b, -70), chain),
                         TriangularSolve(lower, triangle(b, 0), {.transposed = transposed})},
                        p, Options());
    EXPECT_THAT(explanation.kernels, Computing("skipping structural zeros"));
  }
}

TEST_P(Blocks, FailedPivotSpoilsTheRestOfTheDiagonal) {
  const Value factor = Cholesky(Covariance("A", {131, 131}));
  p.arrays["A"].mutable_elements<double>()[70 * 131 + 70] = -1;
  ExpectAgreement({View(factor, {131}, {{0}, {0}})}, p, Options());
}

TEST_P(Blocks, Scans) {
  const Value a = p.Data("a", {1031, 2}, 0.9, 1.0), b = p.Data("b", {1031, 2});
  p.arrays["a"].mutable_elements<double>()[0] = kNan;
  ExpectAgreement({Scan(a, b)}, p, Options());
}

TEST_P(SlowBlocks, LongScans) {
  constexpr int64_t kRows = 70'001;
  const Value b = p.Param("b", {kRows});
  std::vector<Value> results = p.WithGradient(Total(Exp(Scan(p.Param("a", {}, 0.5, 0.9), b))));
  results.push_back(LogScan(Reversed(b, 0)));
  results.push_back(Scan(Integer(p.graph, 1), p.Codes("counts", kRows, 1000)));
  results.push_back(Scan(p.Data("growth", {kRows}, 1e200, 2e200), b - b));
  ExpectAgreement(results, p, Options());
}

}  // namespace
}  // namespace gradport
