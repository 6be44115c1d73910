// The models that formulas become, in the reference interpreter.

#include <cmath>
#include <numbers>

#include "tests/formula/fixture.h"

namespace gradport::formula {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;

class TextTest : public FormulaTest {
 protected:
  TextTest() {
    table_.AddNumbers("y", {3, 0, 1, 4, 2, 7, 0, 5});
    table_.AddNumbers("x", {1, 2, 3, 4, 5, 6, 7, 9});
    table_.AddNumbers("id", {30, 10, 20, 30, 10, 20, 30, 10}, DType::kInt64);
    table_.AddNumbers("sick", {1, 0, 0, 1, 1, 1, 0, 1}, DType::kBool);
    table_.AddText("region", {0, 0, 1, 1, 2, 2, 0, 1}, {"east", "north", "west"});
    table_.AddText("sex", {0, 1, 0, 1, 0, 0, 1, 0}, {"F", "M"});
  }
};

TEST_F(TextTest, IsTidy) {
  ASSERT_TRUE(Load({"y ~ region + sex:x + offset(log(x)) + (x | id)", "poisson"}));
  EXPECT_EQ(written_.text, R"(# y ~ region + sex:x + offset(log(x)) + (x | id)
# Family poisson, with the log link.
# Fit it with --integrate z_id
data id, region, sex, x, y
factor_id = factor(id)
log_x = log(x)

# Coefficients
param Intercept
param b_region[levels(region) - 1]
param b_sex_x[levels(sex)]

# Effects for each id: (Intercept), x
# tau_id and L_id are for centred and scaled columns.
param tau_id[2] <lower=0>, L_id[2, 2] <cholesky_corr>, z_id[levels(factor_id), 2]
z_id ~ std_normal()
root_id = [[1, -1.71], [0, 0.37]] @ diag(tau_id) @ L_id
output u_id = z_id @ root_id.T
output sd_id = norm(root_id, axis=1)
output correlation_id = root_id @ root_id.T / outer(sd_id, sd_id)

output link = (Intercept
  + with_reference(b_region)[region]
  + b_sex_x[sex] * x
  + log_x
  + u_id[factor_id, 0]
  + u_id[factor_id, 1] * x)
output response = exp(link)

# Likelihood
y ~ poisson_log(link)
)");
  EXPECT_THAT(Names(), ElementsAre("(Intercept)", "regionnorth", "regionwest", "sexF:x", "sexM:x"));
  EXPECT_THAT(Names("group_sd"), ElementsAre("id:(Intercept)", "id:x"));
  EXPECT_THAT(Names("group_correlation"), ElementsAre("id:(Intercept),x"));
  EXPECT_THAT(written_.integrate, ElementsAre("z_id"));
  EXPECT_THAT(written_.priors, ElementsAre());
}

TEST_F(TextTest, LeavesOutAliasedColumnsAndAbsentLevels) {
  table_.AddText("region", {1, 1, 2, 2, 4, 4, 1, 2}, {"absent", "east", "north", "unused", "west"});
  ASSERT_TRUE(Load({"y ~ region * sex + x + I(2 * x)"}));
  EXPECT_THAT(Names(), ElementsAre("(Intercept)", "regionnorth", "regionwest", "sexM", "x",
                                   "regionnorth:sexM"));
  EXPECT_THAT(written_.aliased, ElementsAre("I(2 * x)", "regionwest:sexM"));
  EXPECT_THAT(Column("regionwest"), ElementsAre(0, 0, 0, 0, 1, 1, 0, 0));
  EXPECT_THAT(Column("regionnorth:sexM"), ElementsAre(0, 0, 0, 1, 0, 0, 0, 0));
}

TEST_F(TextTest, RowsWithNoWeightDetermineNothing) {
  table_.AddNumbers("w", {1, 1, 1, 1, 0, 0, 1, 1});
  ASSERT_TRUE(Load({.formula = "y ~ region", .case_weights = "w"}));
  EXPECT_THAT(written_.aliased, ElementsAre("regionwest"));
}

TEST_F(TextTest, GroupEffectsTakeFactorsAndNesting) {
  ASSERT_TRUE(Load({.formula = "y ~ x + (0 + sex | region) + (sick || region/id)", .reml = true}));
  EXPECT_THAT(Names("group_sd"),
              ElementsAre("region:sexF", "region:sexM", "id:region:sickFALSE", "id:region:sickTRUE",
                          "region:sickFALSE", "region:sickTRUE"));
  EXPECT_EQ(written_.integrate.size(), 5);
  const Numbers link =
      At(Output("link"),
         {{"tau_region", {1, 10}}, {"L_region", {1, 0, 0, 1}}, {"z_region", {1, 2, 3, 4, 5, 6}}});
  EXPECT_THAT(link, Pointwise(DoubleNear(1e-12), Numbers{2.3, 46, 6.9, 92, 11.5, 11.5, 46, 6.9}));
}

TEST_F(TextTest, WarnsOfEffectsThatShareAnIntercept) {
  for (const char* formula : {"y ~ (sex + sick || id)", "y ~ (x | id) + (sex | id)"}) {
    ASSERT_TRUE(Load({formula}));
    EXPECT_THAT(written_.warnings, testing::Contains(HasSubstr("both include an intercept")));
  }
}

TEST_F(TextTest, LeavesOutAGroupInterceptThatOtherEffectsInclude) {
  for (const auto& [formula, deviations] : std::vector<std::pair<std::string, Strings>>{
           {"y ~ (sex || id)", {"id:sexF", "id:sexM"}},
           {"y ~ (1 | id) + (x | id)", {"id:(Intercept)", "id:x"}},
           {"y ~ (1 | id) + (x || id)", {"id:(Intercept)", "id:x"}}}) {
    ASSERT_TRUE(Load({formula}));
    EXPECT_EQ(Names("group_sd"), deviations) << formula;
    EXPECT_THAT(written_.warnings, ElementsAre(HasSubstr("intercept for each id is left out")));
  }
  for (const char* formula :
       {"y ~ (x || id)", "y ~ (1 | id) + (0 + sex:x | id)", "y ~ (1 | id) + (0 + sex | region)"}) {
    ASSERT_TRUE(Load({formula}));
    EXPECT_EQ(Names("group_sd")[0], "id:(Intercept)") << formula;
    EXPECT_THAT(written_.warnings, testing::IsEmpty());
  }
}

TEST_F(TextTest, MatricesKeepTheNamesOfTheirColumns) {
  table_.AddNumbers("y", {1, 2, 4});
  table_.Add("X", HostArray::FromDoubles({DType::kFloat64, {3, 2}}, {1, 5, 2, 3, 3, 8}),
             {.columns = {{"age"}, {""}}});
  ASSERT_TRUE(Load({"y ~ X"}));
  EXPECT_THAT(Names(), ElementsAre("(Intercept)", "Xage", "X2"));
  EXPECT_THAT(Column("X2"), ElementsAre(5, 3, 8));
}

TEST_F(TextTest, WhatIsLearnedStaysForNewRows) {
  ASSERT_TRUE(Load({"y ~ poly(x, 2) + ns(log(x), 2) + I(scale(x) > 0) + I((x - mean(x))^3)"}));
  std::map<std::string, Numbers> ones;
  for (const std::string& name : Names()) ones[name] = {1};
  const Numbers fitted = At(Output("link"), ones);
  table_.AddNumbers("x", {9, 6});
  table_.AddNumbers("y", {0, 0});
  model_ = table_.Build(written_.text).value();
  EXPECT_THAT(At(Output("link"), ones), ElementsAre(fitted[7], fitted[5]));
}

TEST_F(TextTest, NamesAndLabelsOfAnyTextStayText) {
  const std::string trap = "\"\ntarget += 1 # `'\\\r";
  table_.AddText("a`\ntarget += 1", {0, 1, 2, 0, 1, 2, 0, 0}, {"", trap, "é $0"});
  table_.AddNumbers("link", {1, 2, 3, 4, 5, 6, 7, 9});
  table_.AddNumbers("b_link", {1, 0, 0, 0, 0, 0, 0, 2});
  table_.AddNumbers("$1 data", {0, 0, 0, 0, 0, 0, 0, 0});
  table_.AddNumbers("None", {0, 1, 1, 0, 0, 0, 0, 0});
  const std::string column = "`a\\`\ntarget += 1`", label = R"('"\ntarget += 1 # `\'\\\r')";
  ASSERT_TRUE(Load({"`$1 data` ~ relevel(" + column + ", " + label + ") + link:I(" + column +
                    " == " + label + ") + b_link + link + poly(None, 1, raw = TRUE)"}));
  EXPECT_EQ(written_.link_output, "link_1");
  EXPECT_THAT(Names()[2], testing::EndsWith(")é $0"));
  EXPECT_THAT(Column(Names()[1]), ElementsAre(1, 0, 0, 1, 0, 0, 1, 1));
  EXPECT_THAT(Column(Names()[5]), ElementsAre(0, 1, 1, 0, 0, 0, 0, 0));
  EXPECT_THAT(Column(Names().back()), ElementsAre(0, 2, 0, 0, 5, 0, 0, 0));
  EXPECT_NEAR(At(model_.result, {{"sigma", {1}}})[0], -4 * std::log(2 * std::numbers::pi), 1e-12);

  ASSERT_TRUE(Load({"y ~ (" + column + " | id) + (1 | " + column + ")"}));
  EXPECT_EQ(model_.terms.size(), 3);
}

TEST_F(TextTest, CoefficientsHaveDistinctNames) {
  table_.AddNumbers("sexM", {1, 2, 3, 4, 5, 6, 7, 9});
  ASSERT_TRUE(Load({"y ~ sex + sexM"}));
  EXPECT_THAT(Names(), ElementsAre("(Intercept)", "sexM", "sexM.1"));
}

TEST_F(TextTest, PriorsAreScaledToTheData) {
  table_.AddNumbers("y", {90, 110, 90, 110, 90, 110, 90, 110});
  ASSERT_TRUE(Load({.formula = "y ~ x + sex + (x | id) + (1 | region)", .priors = true}));
  EXPECT_THAT(
      written_.priors,
      ElementsAre(
          "x ~ normal(0, 9.4)", "sex ~ normal(0, 25)",
          "(Intercept), at the means ~ normal(100, 25)",
          "standard deviations, with centred and scaled columns, for id ~ student_t(3, 0, 2.5)",
          "correlations for id ~ lkj_corr_cholesky(1)",
          "the standard deviation of region:(Intercept) ~ student_t(3, 0, 25)",

          "sigma ~ exponential(0.1)"));
  EXPECT_THAT(written_.text, HasSubstr("at_means = b_x * 4.62\n"));
  EXPECT_THAT(written_.integrate, ElementsAre());
}

TEST_F(TextTest, EveryFamilyGivesEachParameterAPrior) {
  table_.AddNumbers("share", {0.1, 0.5, 0.2, 0.9, 0.3, 0.4, 0.8, 0.6});
  for (Request request : std::vector<Request>{
           {"y ~ 0 + region + bs(x)", "student"},
           {"sex ~ 1", "binomial", "cauchit"},
           {"cbind(y, id) ~ x", "binomial"},
           {"y ~ x", "nbinom2", "", "x", "~ sex + (1 | id)", "~ x"},
           {"y ~ sex", "gamma", "inverse", "", "~ 1"},
           {"share ~ x", "beta"},
           {"region ~ x + (1 | id)", "ordinal"},
           {"ordered(id) ~ 1", "ordinal", "probit"},
           {"Surv(y, sick) ~ x + strata(sex)"},
       }) {
    request.priors = true;
    ASSERT_TRUE(Load(request)) << request.formula;
    const auto parameters =
        std::ranges::count(model_.variables, Role::kParam, &gradport::Variable::role);
    EXPECT_EQ(model_.terms.size(), parameters + 1) << written_.text;
  }
}

TEST_F(TextTest, DispersionIsOfTheLogarithmOfSigma) {
  ASSERT_TRUE(Load({.formula = "y ~ 0", .dispersion = "~ 0 + x"}));
  const Numbers terms = At(model_.terms[0].value, {{"disp~x", {0.5}}});
  EXPECT_NEAR(terms[3], -2 - 8 * std::exp(-4) - std::log(2 * std::numbers::pi) / 2, 1e-14);
}

TEST_F(TextTest, ZeroInflationMixesInZeros) {
  ASSERT_TRUE(Load({.formula = "y ~ offset(0 * x)", .family = "poisson", .zero_inflation = "~ 1"}));
  const Numbers terms = At(model_.terms[0].value, {});
  EXPECT_THAT(
      (Numbers{terms[1], terms[2]}),
      Pointwise(DoubleNear(1e-14), Numbers{std::log((1 + std::exp(-1)) / 2), -1 - std::log(2)}));
  EXPECT_EQ(At(Output("response"), {})[0], 0.5);
}

TEST_F(TextTest, RefusesDataThatDoesNotFit) {
  table_.AddText("same", Numbers(8), {"only"});
  table_.AddNumbers("short", {1, 2});
  table_.AddText("stray", {0, 1, 2, 0, 0, 0, 0, 0}, {"a", "b"});
  for (const auto& [request, cause] : std::vector<std::pair<Request, std::string>>{
           {{"region ~ x"}, "region: expected numbers, but found labels such as \"east\""},
           {{"region ~ x", "binomial"},
            "needs two labels, but the rows in use have east, north, west"},
           {{"y ~ x", "binomial"},
            "or cbind(successes, failures), but row 1 of those in use has 3"},
           {{"cbind(y, x - y) ~ 1", "binomial"}, "x - y: cbind takes whole numbers from 0"},
           {{"x/2 ~ y", "poisson"}, "has 0.5"},
           {{"y ~ x", "gamma"}, "above 0, but row 2"},
           {{"Surv(x, sick + 1) ~ y"}, "an event must be 0 or 1"},
           {{"y ~ same"}, "every row in use has \"only\""},
           {{"y ~ (1 | same)"}, "two groups"},
           {{"x ~ log(y)"}, "log(y): this must be finite, but is infinite in row 2"},
           {{"y ~ log(region)"}, "expected numbers"},
           {{"y ~ I(sex == 'm')"}, "the labels are F, M"},
           {{"y ~ I(x == 'a')"}, "a string can only be compared with a column of text"},
           {{"y ~ relevel(factor(id), 20)"}, "ref is a label in quotes"},
           {{"y ~ factor(sex, levels = 'F')"}, "the levels lack \"M\""},
           {{"y ~ cut(x, c(2, 5, 9))"}, "1 lies in none of the intervals"},
           {{"y ~ poly(id, 3)"}, "less than the number of different values"},
           {{"y ~ bs(x, knots = 12)"}, "from 1 to 9"},
           {{"y ~ ns(x, df = id)"}, "the same for all rows"},
           {{"y ~ ns(x, degree = 2)"}, "there is no parameter degree"},
           {{"y ~ sqr(x)"}, "did you mean sqrt?"},
           {{"y ~ s(x)"}, "bs(x, df)"},
           {{"y ~ ar1(x | id)"}, "(x | g) or (x || g)"},
           {{"y ~ is.na(x)"}, "rows with a missing value are dropped"},
           {{"y ~ I(2)"}, "a value for each row"},
           {{"y ~ short"}, "has 2 rows, but y has 8"},
           {{"y ~ stray"}, "has the code 2, and no label"},
           {{"y ~ x", "", "", "region"}, "expected numbers"},
       }) {
    EXPECT_THAT(Refusal(request), HasSubstr(cause)) << request.formula;
  }
  EXPECT_THAT(Refusal({"y ~ x"}, {.text_bytes = {50, "--max-text-bytes"}}),
              HasSubstr("--max-text-bytes"));
}

TEST_F(FormulaTest, AFactorOfManyLevelsMakesAShortText) {
  Numbers ids(200'000), x(ids.size());
  for (size_t i = 0; i < ids.size(); ++i) ids[i] = 7 * (i % 100'000), x[i] = std::sqrt(ids[i]);
  table_.AddNumbers("id", ids, DType::kInt64);
  table_.AddNumbers("x", x);
  table_.AddNumbers("y", x);
  written_ = table_.Write({"y ~ x + factor(id)"}).value();
  EXPECT_LT(written_.text.size(), 600);
  EXPECT_EQ(Names().size(), 100'000);
  EXPECT_THAT(written_.aliased, ElementsAre("factor(id)699993"));
}

}  // namespace
}  // namespace gradport::formula
