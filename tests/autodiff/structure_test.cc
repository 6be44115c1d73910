// Bands of structural zeros, in values and in their derivatives.
#include "core/graph/structure.h"

#include "core/graph/linear_algebra.h"
#include "tests/autodiff/fixture.h"

namespace gradport {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::IsNan;
using testing::UnorderedElementsAre;

constexpr Bound kLower = {.axis = 1, .limit = 0};
constexpr Bound kUpper = {.axis = 0, .limit = 1};

Band BandOf(Value value) { return InferBands({value})[value]; }

class Structure : public GraphTest {
 protected:
  Value a_ = Param({5, 5});
  Value lower_ = LowerTriangle(a_);
  Value upper_ = UpperTriangle(a_);
};

TEST_F(Structure, PassesThroughElementwiseOperations) {
  EXPECT_THAT(BandOf(Sqrt(Abs(lower_ * a_)) / 2 - Cholesky(a_)), ElementsAre(kLower));
  EXPECT_THAT(BandOf(lower_ * upper_), UnorderedElementsAre(kLower, kUpper));
  EXPECT_THAT(BandOf(lower_ + LowerTriangle(a_, 2)), ElementsAre(Bound{1, 0, 2}));
  EXPECT_THAT(BandOf(lower_ + upper_), IsEmpty());
  EXPECT_THAT(BandOf(Exp(lower_)), IsEmpty());
}

TEST_F(Structure, PassesThroughViews) {
  EXPECT_THAT(BandOf(TransposeMatrices(lower_)), ElementsAre(kUpper));
  EXPECT_THAT(BandOf(Reversed(Reversed(lower_, 0), 1)), ElementsAre(kUpper));
  EXPECT_THAT(BandOf(Reversed(lower_, 0)), IsEmpty());
  EXPECT_THAT(BandOf(Slice(lower_, 0, 2, 3)), ElementsAre(Bound{1, 0, 2}));
  EXPECT_THAT(BandOf(BroadcastTo(lower_, {3, 5, 5})), ElementsAre(Bound{2, 1, 0}));
  EXPECT_THAT(BandOf(Embed(Param({5}), {5, 5}, {{.axis = 0}, {.axis = 0}})),
              UnorderedElementsAre(kLower, kUpper));
}

TEST_F(Structure, PassesThroughProducts) {
  const Value product = MatMul(lower_, LowerTriangle(a_, -1));
  EXPECT_THAT(BandOf(product), ElementsAre(Bound{1, 0, -1}));
  EXPECT_THAT(BandOf(product->operands[0]),
              UnorderedElementsAre(kLower, Bound{2, 1, -1}, Bound{2, 0, -1}));
  EXPECT_THAT(BandOf(MatMul(lower_, upper_)), IsEmpty());
}

TEST_F(Structure, SurvivesInAdjoints) {
  EXPECT_THAT(BandOf(Gradient(Exp(MatMul(lower_, Data({5}))), {a_})[0]), ElementsAre(kLower));
  EXPECT_THAT(BandOf(Gradient(Cholesky(a_), {a_})[0]), ElementsAre(kLower));
}

TEST_F(Structure, OnlyStructuralZerosAnnihilate) {
  const Value matrix = Reshape(Vector({2, 0, 1, 1}), {2, 2});
  const Value vector = Vector({3, kNan});
  EXPECT_THAT(Evaluate(MatMul(LowerTriangle(matrix), vector)), ElementsAre(6, IsNan()));
  EXPECT_THAT(Evaluate(MatMul(matrix, vector)), ElementsAre(IsNan(), IsNan()));
}

}  // namespace
}  // namespace gradport
