// The library's functions that formulas rest on.

#include <cmath>

#include "core/autodiff/autodiff.h"
#include "tests/language/fixture.h"

namespace gradport {
namespace {

using RegressionFunctions = ModelTest;

TEST_F(RegressionFunctions, TablesOfCoefficientsGetZeros) {
  ExpectResults({
      {"with_reference([1.0, 2])", "[0.0, 1, 2]"},
      {"with_reference([[1.0, 2]])", "[[0.0, 0, 0], [0, 1, 2]]"},
      {"with_reference([[1.0, 2]], axis=0)", "[[0.0, 0], [1, 2]]"},
      {"place([1.0, 2], [2, 2], at=[1, 2])", "[[0.0, 1], [2, 0]]"},
      {"place([1.0, 2], 3, skip=[1])", "[1.0, 0, 2]"},
      {"place([1.0, 2], 2, skip=[])", "[1.0, 2]"},
  });
  ExpectErrors({
      {"with_reference(1)", "b"},
      {"place([1, 2], 3)", "either at or skip"},
      {"place([1, 2], 3, at=[1, 1])", "must ascend"},
      {"place([1, 2], 3, at=[1, 3])", "stay below 3"},
      {"place([1, 2], 4, skip=[0])", "2 elements for 3 positions"},
      {"place([1], [100000, 100000], at=[0])", "at most"},
  });
}

TEST_F(RegressionFunctions, BasesHaveTheirKnownForms) {
  Data("x", {5}, {-1, 0, 0.25, 1, 3});
  ExpectResults({
      // With no knots inside, B-splines are Bernstein's polynomials.
      {"bspline(x, [0, 1])", "stack([3 * x * (1 - x)**2, 3 * x**2 * (1 - x), x**3], axis=1)"},
      {"bspline(x, [-1, 1, 3], degree=1)", "[[0.0, 0], [0.5, 0], [0.625, 0], [1, 0], [0, 1]]"},
      {"sum(bspline(x, [0, 0.25, 0.25, 2], intercept=True), axis=1)", "ones(5)"},
      {"orthogonal_poly(x, [1, 2], [2, 4, 5])",
       "stack([(x - 1) / 8, ((x - 2) * (x - 1) / 8 - 2) / 5], axis=1)"},
      // From R's ns(x, knots = 0.5, Boundary.knots = c(0, 2)).
      {"natural_spline(x, [0, 0.5, 2])",
       "[[-0.959764984287963, 0.548437133878836], [0, 0], [0.23263581353076, -0.12847046487472], "
       "[0.570141915422341, -0.0877001421460996], [-0.159764984287963, 1.94843713387884]]"},
  });
  ExpectErrors({
      {"bspline(x, [1, 0])", "must ascend"},
      {"bspline(x, [1, 1])", "more than the first"},
      {"bspline(x, [0, 1], degree=0)", "from 1 to 20"},
      {"natural_spline(x, [0, inf])", "finite"},
      {"orthogonal_poly(x, [1], [1])", "steps must be a vector"},
  });
}

class CoxPartial : public ModelTest {
 protected:
  CoxPartial() {
    Data("t", {7}, {2, 1, 2, 3, 2, 0.5, 1});
    Data("died", {7}, {1, 1, 1, 0, 0, 0, 1});
    Data("g", {7}, {5, 5, 5, 5, 5, 5, 9});
    Data("w", {7}, {1, 2, 3, 1, 1, 1, 4});
    Data("x", {7}, {0.3, -1, 2, 0.5, 1, 4, -2});
    Argument("b", {}, {0.7});
  }
};

TEST_F(CoxPartial, FollowsEfronWithinEachStratum) {
  const std::string risks = "e = b * x; r = w * exp(e); later = r[0] + r[2] + r[3] + r[4]; ";
  ExpectResults({
      {"sum(cox_partial(t, died, b * x + 900, strata=g, weights=w))",
       risks +
           "e[0] + 2 * e[1] + 3 * e[2] - 2 * log(later + r[1]) - 2 * log(later) - 2 * log(later "
           "- (r[0] + r[2]) / 2) - 4 * log(4)"},
      {"sum(cox_partial(t, died, 0))", "-log(6 * 5 * 4 * 3)"},
      // A row with no weight is no tie.
      {"sum(cox_partial(t, died, 0, weights=[0, 1, 1, 1, 1, 1, 0]))", "-log(4 * 3)"},
  });
  ExpectErrors({
      {"cox_partial(t, died + 1, x)", "event must be 0 or 1, but element 0 is 2"},
      {"cox_partial(t, died[1:], x)", "one number a row"},
      {"cox_partial(t * b, died, x)", "data alone"},
      {"cox_partial(t, died, x, weights=x)", "at least 0"},
  });
}

TEST_F(CoxPartial, HasScoreResidualsForSlopes) {
  // From R: residuals(coxph(Surv(t, died) ~ x, init = 0.7, iter.max = 0), "score").
  const std::vector<double> residuals = {-0.469461451125334, -1.95986334594513, -0.594085617336009,
                                         0.471048753357383,  0.17021800769261,  0,
                                         -3.00509879773997};
  for (int row = 0; row < 7; ++row) {
    const BuiltModel model = Built(absl::StrCat("cox_partial(t, died, b * x)[", row, "]"));
    const Value b = std::ranges::find(model.variables, "b", &Variable::name)->input;
    const Value slope = Vjp({model.result}, {FullLike(model.result, 1)}, {b})[0];
    EXPECT_NEAR(Run(slope).DoubleAt(0), residuals[row], 1e-12) << row;
  }
}

}  // namespace
}  // namespace gradport
