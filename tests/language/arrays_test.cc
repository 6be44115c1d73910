#include <numeric>

#include "core/graph/traverse.h"
#include "tests/language/fixture.h"

namespace gradport {
namespace {

using testing::HasSubstr;
using testing::Not;

class Arrays : public ModelTest {
 protected:
  Arrays() {
    Data("x", {4}, {10, 20, 30, 40});
    Data("A", {2, 3}, {1, 2, 3, 4, 5, 6});
    Data("g", {4}, {2, 0, 2, 1}, DType::kInt32);
    std::vector<double> counting(24);
    std::iota(counting.begin(), counting.end(), 0);
    Data("T", {2, 3, 4}, counting, DType::kInt64);
  }
};

TEST_F(Arrays, ListsAreRowMajorArrays) {
  EXPECT_TRUE(ArraysNear(Result("[[1, 2, 3], [4, 5, 6.]]"), arrays_["A"]));
  EXPECT_TRUE(ArraysNear(Result("[x[0], 20, 30, x[3]]"), arrays_["x"]));
  EXPECT_EQ(Result("[9007199254740993]").IntegerAt(0), 9007199254740993);
}

TEST_F(Arrays, AreMadeAsInNumPy) {
  ExpectResults({
      {"linspace(-1, 1, 5)", "[-1., -0.5, 0, 0.5, 1]"},
      {"linspace(x[0], 0, 1)", "[10.]"},
      {"len(linspace(0, 1))", "50"},
      {"linspace(0, 50, 51) == arange(51)", "arange(51) >= 0"},
      {"linspace(0.1, 1, 4)[-1] == 1", "1 == 1"},
      {"reshape(arange(6), shape(A))", "[[0, 1, 2], [3, 4, 5]]"},
      {"imag(column_stack([complex(0, x), x]))[1]", "[20., 0]"},
      {"imag(segment_mean(complex(0, x), g))", "[20., 40, 20]"},
      {"shape(complex(A, A))", "[2, 3]"},
      {"shape(T)", "[2, 3, 4]"},
      {"zeros(shape(A)[0])", "[0., 0]"},
      {"column_stack([x[:2], A])", "[[10., 1, 2, 3], [20, 4, 5, 6]]"},
      {"relu(x - 25)", "[0., 0, 5, 15]"},
      {"segment_mean(x, g)", "[20., 40, 20]"},
      {"segment_mean(A, [1, 1], 2)[1]", "[2.5, 3.5, 4.5]"},
      {"segment_max(1.5, g)", "[1.5, 1.5, 1.5]"},
  });
  ExpectErrors(
      {{"linspace(x, 1)", "must be scalars"}, {"levels(g * 100000)", "too large for 4 rows"}});
}

TEST_F(Arrays, GroupsFollowNewRowsAndFactorsDoNot) {
  for (const std::string function : {"groups", "factor"}) {
    const std::string text = "o = [3, 1, 0, 2]; segment_sum(x[o], " + function + "(id)[o])";
    options_.facts = {};
    Data("id", {4}, {7, 9, 7, 9});
    options_.facts.of_model = Built(text).facts.of_model;
    Data("id", {4}, {5, 7, 3, 5});
    if (function == "groups") {
      EXPECT_EQ(ToDoubles(Result(text)), (std::vector<double>{30, 50, 20}));
    }
    EXPECT_EQ(Error(text).empty(), function == "groups");
  }
  ExpectErrors({{"levels(groups(id))", "write factor(id)"},
                {"one_hot(groups(id)[1:])", "write factor(id)"},
                {"data id; param z[3], s; output m = (s * z)[groups(id)]", "write factor(id)"},
                {"data id; param a[3]; a[groups(id)] ~ normal(0, 1)", "write factor(id)"}});
}

TEST_F(Arrays, WhatIsLearnedFromDataIsKeptApartForCloseSizes) {
  for (const int64_t length : {1'000'001, 1'000'002}) {
    options_.arguments["v"] = {DType::kFloat64, {length}};
    const BuiltModel model = Built("zeros(sum(g) + len(v))");
    options_.facts = model.facts;
    EXPECT_EQ(model.result.elements(), 5 + length);
  }
}

TEST_F(Arrays, IndexAsInNumPy) {
  ExpectResults({
      {"x[-1]", "40."},
      {"x[1:]", "[20., 30, 40]"},
      {"x[::-1]", "[40., 30, 20, 10]"},
      {"x[-2:-100:-2]", "[30., 10]"},
      {"x[:100:3]", "[10., 40]"},
      {"x[3:1]", "[]"},
      {"x[g]", "[30., 10, 30, 20]"},
      {"x[[0, -1]]", "[10., 40]"},
      {"x[g[0]]", "30."},
      {"A[:, None, 1]", "[[2.], [5.]]"},
      {"A[..., g]", "[[3., 1, 3, 2], [6., 4, 6, 5]]"},
      {"A[[1, 0], :]", "[[4., 5, 6], [1., 2, 3]]"},
      {"A[[[0], [1]], [2, 0]]", "[[3., 1], [6., 4]]"},
      {"A[arange(2), g[:2]]", "[3., 4]"},
      {"T[:, [0, 2], [1, 3]]", "[[1, 11], [13, 23]]"},
      {"T[[0, 1], :, [1, 3]]", "[[1, 5, 9], [15, 19, 23]]"},
      {"T[1, :, [0, 3]]", "[[12, 16, 20], [15, 19, 23]]"},
      {"T[:, 1, [0, 3]]", "[[4, 7], [16, 19]]"},
      {"reshape(arange(200), [2, -1])[arange(2), g[:2]]", "[2, 100]"},
  });
}

TEST_F(Arrays, OneElementARowNeedsNoGather) {
  EXPECT_THAT(ToString({Built("A[arange(2), g[:2]]").result}), Not(HasSubstr("gather")));
}

TEST_F(Arrays, BadIndicesAndShapesAreErrors) {
  ExpectErrors({
      {"x[4]", "index 4 is out of range"},
      {"x[g - 1]", "column 2: an index must be at least 0 and less than 4 [1] -1"},
      {"A[g]", "less than 2 [0] 2"},
      {"zeros(0)[g]", "less than 0"},
      {"zeros(g[g + 2][0])", "less than 4"},
      {"x[x > 0]", "where(mask"},
      {"x[x]", "must be integers"},
      {"x[0, 0]", "too many indices"},
      {"x[::0]", "step"},
      {"A + x", "[2, 3] and [4]"},
      {"A @ x", "[2, 3] and [4]"},
      {"sum(A, axis=2)", "no axis 2"},
      {"stack([x, A])", "[4] and [2, 3]"},
      {"segment_sum(x, g, 2)", "a group code must be"},
  });
}

TEST_F(Arrays, ProductsReductionsAndShapes) {
  ExpectResults({
      {"A @ x[:3]", "[140., 320]"},
      {"x[:2] @ A", "[90., 120, 150]"},
      {"g @ g", "9"},
      {"A @ A.T", "[[14., 32], [32., 77]]"},
      {"(A @ T)[1, :, 0]", "[104., 248]"},
      {"[1, 1, 1] @ T", "[[12, 15, 18, 21], [48, 51, 54, 57]]"},
      {"zeros([2, 0]) @ zeros([0, 1])", "[[0.], [0.]]"},
      {"sum(T, axis=(0, -1))", "[60, 92, 124]"},
      {"max(A, axis=1, keepdims=True)", "[[3.], [6.]]"},
      {"mean(g)", "1.25"},
      {"logsumexp([0, -50])", "exp(-50)"},
      {"logsumexp([800, 800])", "800 + log(2)"},
      {"logsumexp([[-inf, -inf], [inf, 0]], axis=1)", "[-inf, inf]"},
      {"softmax(log(A), axis=0)[0]", "[1 / 5, 2 / 7, 3 / 9]"},
      {"stack([x, g], axis=1)[0]", "[10., 2]"},
      {"concatenate([x[:1], [1, 2]])", "[10., 1, 2]"},
      {"arange(5, -1, -2)", "[5, 3, 1]"},
      {"segment_sum(x, g)", "[20., 40, 40]"},
      {"segment_sum(A, [1, 1], 2)", "[[0., 0, 0], [5., 7, 9]]"},
      {"x @ one_hot(g)", "[20., 40, 40]"},
      {"factor([7.5, -1, 7.5, 100]) + 0", "[1, 0, 1, 2]"},
      {"[rows(A), cols(A), levels(g), levels(factor(x))]", "[2, 3, 3, 4]"},
  });
}

TEST_F(Arrays, TypesFollowTheRules) {
  Data("f", {1}, {1}, DType::kFloat32);
  EXPECT_EQ(Built("f * 2.5 + g").result.dtype(), DType::kFloat32);
  EXPECT_EQ(Built("g / 2").result.dtype(), DType::kFloat64);
  EXPECT_EQ(Number("sum((g > 0) + (g > 0))"), 6);
  options_.default_float = DType::kFloat32;
  EXPECT_EQ(Built("normal_lpdf(f, [0.5], 2) + normal_lcdf(f, 0, 1.5) + gamma_lpdf(g, 2, f)")
                .result.dtype(),
            DType::kFloat32);
}

TEST_F(Arrays, IntegersNeverWrap) {
  Data("big", {2}, {1, 0x1p62}, DType::kInt64);
  Data("wide", {1}, {2e9}, DType::kInt32);
  EXPECT_EQ(Number("wide * wide"), 4e18);
  EXPECT_THAT(ToString({Built("wide * wide + 1").result}), Not(HasSubstr("check")));
  EXPECT_EQ(Error("big + (big - 1)"), "");
  ExpectErrors({
      {"1.0 * (big + big)", "column 12: the result of integer arithmetic must fit in int64 [1]"},
      {"big * 4", "must fit"},
      {"wide * wide * wide", "must fit"},
      {"sum(stack([big, big]))", "must fit"},
      {"prod(big + 3)", "must fit"},
      {"segment_sum(big[[1, 1]], [0, 0])", "must fit"},
      {"4 // g", "divisor must not be 0 [1]"},
      {"int(1e30 * x)", "must fit"},
  });
}

}  // namespace
}  // namespace gradport
