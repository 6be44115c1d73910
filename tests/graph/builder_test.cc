#include "core/graph/builder.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/graph/error.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

using testing::HasSubstr;

class Builder : public testing::Test {
 protected:
  Value Array(const char* name, const Shape& shape, DType dtype = DType::kFloat64) {
    return Input(graph, name, {dtype, shape}, false);
  }

  template <typename Build>
  static std::string Refusal(Build build) {
    return std::string(Catching(build).status().message());
  }

  Graph graph;
};

TEST_F(Builder, EqualExpressionsAreOneNode) {
  const Value x = Array("x", {3});
  EXPECT_EQ(Exp(x) * 2.0, Exp(x) * 2.0);
  EXPECT_NE(x + 0.0, x + -0.0);
}

TEST_F(Builder, KeepsWhatNanWouldChange) {
  const Value x = Array("x", {3});
  EXPECT_EQ(x * 1.0, x);
  EXPECT_FALSE(UniformConstant(x * 0.0));
  EXPECT_FALSE(UniformConstant(x - x));
  EXPECT_TRUE(IsUniform(Chain(x, FullLike(x, 0)), 0));
}

TEST_F(Builder, WorksBeforeItRepeats) {
  const Value wide = Exp(BroadcastTo(Array("x", {3}), {1000, 3}));
  EXPECT_EQ(ToString({Sum(wide, {1})}),
            "%0 = input x : float64[3]\n"
            "%1 = exp(%0) : float64[3]\n"
            "%2 = sum{0}(%1) : float64[]\n"
            "%3 = view[](%2) : float64[1000]\n"
            "return %3\n");
}

TEST_F(Builder, ViewsCompose) {
  const Value a = Array("A", {4, 6});
  EXPECT_EQ(Transpose(Transpose(a, {1, 0}), {1, 0}), a);
  EXPECT_EQ(Slice(Slice(a, 1, 5, 6, -1), 1, 1, 2, 2), Slice(a, 1, 4, 2, -2));
}

TEST_F(Builder, Promotes) {
  const Value single = Array("f", {2}, DType::kFloat32), count = Array("n", {2}, DType::kInt32);
  EXPECT_EQ((single * 0.5).dtype(), DType::kFloat32);
  EXPECT_EQ((single * Cast(count, DType::kInt64)).dtype(), DType::kFloat32);
  EXPECT_EQ((count * count).dtype(), DType::kInt64);
  EXPECT_EQ((count / count).dtype(), DType::kFloat64);
  EXPECT_EQ(Apply("maximum", count, 0).dtype(), DType::kInt32);
  EXPECT_EQ(Apply("maximum", count, Integer(graph, int64_t{1} << 40)).dtype(), DType::kInt64);
}

TEST_F(Builder, EmptyReductionsGiveTheirIdentity) {
  const Value none = Array("none", {0, 2});
  EXPECT_TRUE(IsUniform(Sum(none, {0}), 0));
  EXPECT_TRUE(IsUniform(Reduce(ReduceOp::kProd, none, {0}), 1));
  EXPECT_TRUE(
      IsUniform(Reduce(ReduceOp::kMax, none, {0}), -std::numeric_limits<double>::infinity()));
}

TEST_F(Builder, RefusalsNameTheirCause) {
  const Value a = Array("A", {4, 6});
  EXPECT_THAT(Refusal([&] { return a + Array("v", {4}); }), HasSubstr("[4, 6] and [4]"));
  EXPECT_THAT(Refusal([&] { return Slice(a, 0, 2, 3); }), HasSubstr("outside axis 0"));
  EXPECT_THAT(Refusal([&] { return Gather(a, {a}); }), HasSubstr("must be integers"));
  EXPECT_THAT(Refusal([&] {
                return BroadcastTo(a, {int64_t{1} << 60, 4, 6});
              }),
              HasSubstr("2^56 elements"));
  const Value huge = Integer(graph, int64_t{1} << 62);
  EXPECT_THAT(Refusal([&] { return huge + huge; }), HasSubstr("overflows int64"));
}

}  // namespace
}  // namespace gradport
