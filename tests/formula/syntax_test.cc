// From the text of a formula to its terms and columns, with no data.

#include <gmock/gmock.h>

#include "absl/strings/str_join.h"
#include "core/formula/formula.h"
#include "core/formula/terms.h"

namespace gradport::formula {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

std::string Spell(const Terms& terms) {
  std::string text = terms.intercept ? "1" : "0";
  const auto spell = [](std::string* out, const ExprPtr& expr) { *out += Deparse(*expr); };
  for (const Term& term : terms.terms) text += " + " + absl::StrJoin(term, ":", spell);
  return text;
}

std::string Expansion(const std::string& right) {
  const std::vector<std::string> header = {"y", "a", "b", "my c"};
  const Predictor predictor = Expand(ParseSides("y ~ " + right, header, {}), header, {});
  std::string text = Spell(predictor.fixed);
  for (const GroupTerm& group : predictor.groups)
    text += " + (" + Spell(group.effects) + " | " + group.group + ")";
  return text;
}

std::string Fault(const Request& request, const ModelLimits& limits = {}) {
  return std::string(ColumnsInUse(request, limits).status().message());
}

TEST(Terms, AreMultipliedOutInTheOrderOfR) {
  for (const auto& [written, expanded] : Cases{
           {"a * b * c", "1 + a + b + c + a:b + a:c + b:c + a:b:c"},
           {"b:a + a + a:b", "1 + a + b:a"},
           {"(a + b + c)^2 - a:c", "1 + a + b + c + a:b + b:c"},
           {"a / b / c", "1 + a + a:b + a:b:c"},
           {"(a + b) / c", "1 + a + b + a:b:c"},
           {"c %in% (a + b) - 1", "0 + c:a:b"},
           {"-1 + a + 1", "1 + a"},
           {"0 + a - (b + 0)", "1 + a"},
           {"y + offset(b) + a:a", "1 + a"},
           {". - a", "1 + b + `my c`"},
           {".^2 - `my c`:.", "1 + a + b + a:b"},
           {"(a | g) + (1 | a:b)", "1 + (1 + a | g) + (1 | a:b)"},
           {"(a + b || g)", "1 + (1 | g) + (0 + a | g) + (0 + b | g)"},
           {"(0 + a | f/g/h)", "1 + (0 + a | h:(g:f)) + (0 + a | g:f) + (0 + a | f)"},
       }) {
    EXPECT_EQ(Expansion(written), expanded) << written;
  }
}

TEST(Terms, AreSpelledAsRPrintsThem) {
  for (const auto& [written, printed] : Cases{
           {"I(a**2+b/3*-c)", "I(a^2 + b/3 * -c)"},
           {"f( a,df=5L , k=c(.5,1e5,100,0.0001,1/3))",
            "f(a, df = 5, k = c(0.5, 1e+05, 100, 1e-04, 1/3))"},
           {R"(I(g=='it\'s "x"'&!`a`%in%1:3))", R"(I(g == "it's \"x\"" & !a %in% 1:3))"},
           {"`a b\\`\n` + `1st` + `if` + Sepal.Length + größe",
            "`a b\\`\\n` + `1st` + `if` + Sepal.Length + größe"},
           {"splines::ns(a,3) + (a>=0.30000000000000004)", "splines::ns(a, 3) + a >= 0.3"},
       }) {
    EXPECT_EQ(Expansion(written), "1 + " + printed) << written;
  }
}

TEST(ColumnsInUse, AreThoseOfTheTermsThatRemain) {
  const Columns columns =
      ColumnsInUse(
          {.formula = "y ~ . - id + I(pi * T) + offset(log(t)) + (1 | g) - g - w - d - t - z",
           .family = "nbinom2",
           .case_weights = "w",
           .zero_inflation = "z",
           .dispersion = "~ d",
           .header = {"id", "y", "T", "t", "g", "w", "z", "d"}})
          .value();
  EXPECT_THAT(columns.all, ElementsAre("y", "T", "t", "g", "z", "d", "w"));
  EXPECT_THAT(columns.predictors, ElementsAre("T", "t", "g", "z"));
}

TEST(ColumnsInUse, RefusesBadSyntaxAndNamesTheCause) {
  for (const auto& [formula, cause] : Cases{
           {"", "column 1: expected a term"},
           {"y", "expected an operator or ~"},
           {"~ x", "needs a response"},
           {"y ~ x +", "column 8: expected a term"},
           {"y ~ my var", "backticks quote a name"},
           {"y ~ log(x", "expected an operator, a comma or )"},
           {"y ~ x ~ z", "the end of the formula"},
           {"y ~ `x", "never closed"},
           {"y ~ ``", "cannot be empty"},
           {"y ~ I(x == '\\q')", "no known escape"},
           {"y ~ I(x * 1e999)", "out of range"},
           {"y ~ 2 * x", "write I(...)"},
           {"y ~ x^0.5", "whole number"},
           {"y ~ x | g", "in parentheses"},
           {"y ~ x * (1 | g)", "cannot be part of an interaction"},
           {"y ~ (0 | g)", "no effect before the bar"},
           {"y ~ (1 | a + b)", "g1:g2 or g1/g2"},
           {"y ~ ((1 | a) | b)", "other group effects"},
           {"y ~ .", "none are known"},
           {"y ~ strata(g)", "only the family cox"},
           {"cbind(a, b) ~ x", "only the family binomial"},
           {"Surv(a, b, c) ~ x", "delayed entry"},
       }) {
    EXPECT_THAT(Fault({formula}), HasSubstr(cause)) << formula;
  }
}

TEST(ColumnsInUse, RefusesOptionsThatDoNotFit) {
  EXPECT_THAT(Fault({"y ~ x", "logistic"}), HasSubstr("the families are gaussian, binomial"));
  EXPECT_THAT(Fault({"y ~ x", "poisson", "logit"}), HasSubstr("its links are log, identity"));
  EXPECT_THAT(Fault({"y ~ x", "cox"}), HasSubstr("Surv(time, event)"));
  EXPECT_THAT(Fault({.formula = "y ~ x", .zero_inflation = "~ 1"}), HasSubstr("no zero inflation"));
  EXPECT_THAT(Fault({.formula = "y ~ x", .family = "poisson", .dispersion = "~ 1"}),
              HasSubstr("no dispersion"));
  EXPECT_THAT(Fault({.formula = "y ~ x", .dispersion = "y ~ x"}),
              HasSubstr("of the dispersion: there can be no left side"));
  EXPECT_THAT(Fault({.formula = "y ~ x", .reml = true, .priors = true}), HasSubstr("REML"));
  EXPECT_THAT(Fault({.formula = "y ~ agee", .header = {"y", "age"}}),
              HasSubstr("no column agee; did you mean age?"));
}

TEST(ColumnsInUse, KeepsToTheLimits) {
  const auto repeated = [](const std::string& piece, int times) {
    std::string text;
    for (int k = 0; k < times; ++k) text += piece == "x" ? absl::StrCat("+ x", k) : piece;
    return text;
  };
  for (const char* piece : {"(", "-", "!", "f(", "a^"})
    EXPECT_THAT(Fault({"y ~ " + repeated(piece, 100'000) + "x"}), HasSubstr("--max-nesting"));
  EXPECT_THAT(Fault({"y ~ (" + repeated("x", 40) + ")^40"}), HasSubstr("--max-nodes"));
  EXPECT_THAT(Fault({"y ~ " + repeated("x", 200)}, {.nodes = {100, "--max-nodes"}}),
              HasSubstr("--max-nodes"));
  EXPECT_THAT(Fault({"y ~ x" + repeated(" ", 1 << 22)}), HasSubstr("--max-text-bytes"));
  EXPECT_THAT(Fault({"y ~ " + repeated("a", 300)}), HasSubstr("at most 256 bytes"));
  EXPECT_EQ(ColumnsInUse({"y ~ " + repeated("x", 5000)}).value().predictors.size(), 5000);
}

}  // namespace
}  // namespace gradport::formula
