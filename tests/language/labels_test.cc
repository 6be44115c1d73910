#include "core/language/labels.h"

#include <random>

#include "core/language/quoting.h"
#include "tests/language/fixture.h"

namespace gradport {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class LabelsTest : public ModelTest {
 protected:
  LabelsTest() {
    options_.legends = &legends_;
    Text("race", {"asian", "black", "white"}, {2, 0, 2, 1});
    Data("dose", {4}, {20, 5, 10, 5}, DType::kInt64);
  }

  void Text(const std::string& name, std::vector<std::string> labels,
            const std::vector<double>& codes) {
    Data(name, {std::ssize(codes)}, codes, DType::kInt64);
    legends_[name].labels = std::move(labels);
  }

  // Later builds are over new rows.
  void Fit(const std::string& text) { options_.facts.of_model = Built(text).facts.of_model; }

  Legends legends_;
};

TEST_F(LabelsTest, AStringStandsForItsCode) {
  Data("X", {2, 2}, {1, 2, 3, 4});
  legends_["X"].columns = {{"age"}, {"log income"}};
  Argument("a", {3}, {10, 20, 30});
  ExpectResults({
      {R"(race == "white")", "[True, False, True, False]"},
      {"'black' != race", "[True, True, True, False]"},
      {R"(race[:2, None] == ["asian", "white"])", "[[False, True], [True, False]]"},
      {R"(factor(race, reference="white") == "asian")", "[False, True, False, False]"},
      {R"(def is(g) = g == "black"; is(race))", "[False, False, False, True]"},
      {R"(data race; param a[levels(race)]; a["white"] - a["asian"])", "20."},
      {R"(data race; param a[levels(race)]; a[["black", "asian"]])", "[20., 10]"},
      {R"(X[:, "log income"])", "[2., 4]"},
  });
  ExpectErrors({
      {R"(race == "White")", R"(no label "White"; the labels are "asian", "black", "white")"},
      {R"(dose == "5")", "dose is not data that holds text"},
      {R"(race < "white")", "a string can only be compared"},
      {R"(exp("race"))", "Backticks quote a name"},
      {R"("white")", "a string can only be compared"},
      {R"(a["white"])", "this axis has no labels"},
      {R"(data "race"; race)", "found a string"},
      {R"(race == "white)", "\" is never closed"},
      {R"(race == "white\)", "\" is never closed"},
      {R"(race == "\q")", "the escapes are"},
      {R"(race == "\xe9")", "the escapes are"},
      {"````", "a name cannot be empty"},
  });
}

TEST_F(LabelsTest, FactorsTakeAnOrder) {
  ExpectResults({
      {R"(int(factor(race, reference="white")))", "[0, 1, 0, 2]"},
      {"int(factor(dose, reference=10))", "[2, 1, 0, 1]"},
      {"int(factor(dose / 2, reference=5))", "[2, 1, 0, 1]"},
      {R"(int(factor(race, levels=["white", "black", "asian"])))", "[0, 2, 0, 1]"},
      {"int(factor(dose, levels=[20, 10, 5], reference=5))", "[1, 0, 2, 0]"},
      {"int(factor([0., -0., -1.]))", "[1, 1, 0]"},
      {"int(interaction(race, factor(dose)))", "[3, 0, 2, 1]"},
      {"levels(interaction(race, race))", "3"},
  });
  ExpectErrors({
      {"factor(dose, reference=7)", "no row has the reference 7"},
      {R"(factor(race, reference="red"))", "the labels are"},
      {R"(factor(race, levels=["white", "black"]))", R"(levels lacks "asian")"},
      {"factor(dose, levels=[5, 5, 10, 20])", "an ID twice"},
      {"interaction(race, dose / 2)", "write factor(x)"},
      {"interaction(race, dose[:2])", "must be the same"},
  });
}

TEST_F(LabelsTest, PairsAreNamedAndStayAsFitted) {
  const std::string text = "int(interaction(race, factor(dose)))";
  Fit(text);
  const FlatGraph flat = Parse(text).value();
  EXPECT_THAT(Labels(flat, &legends_, options_.facts.of_model).OfCodes(*flat.result - 1),
              ElementsAre("asian:5", "black:5", "white:10", "white:20"));

  Text("race", {"asian", "black", "white"}, {2, 1});
  Data("dose", {2}, {20, 5});
  EXPECT_THAT(Result(text).elements<int64_t>(), ElementsAre(3, 1));
  Data("dose", {2}, {20, 10});
  EXPECT_THAT(Error(text), HasSubstr(R"(element 1 is "black" with "10", an ID that the model)"));
  Data("dose", {2}, {20, 7});
  EXPECT_THAT(Error(text), HasSubstr("element 1 is 7, an ID that the model lacks"));
  options_.defer_unseen_ids = true;
  EXPECT_THAT(Result(text).elements<int64_t>(), ElementsAre(3, -1));
  EXPECT_THAT(Error(text), HasSubstr(R"(the fit has not seen "black" with a new ID)"));
}

TEST_F(LabelsTest, AParametersLabelNeedsNoDataOnNewRows) {
  Argument("a", {3}, {10, 20, 30});
  const std::string text = R"(data race; param a[levels(race)]; output top = a["white"])";
  Fit(text);
  options_.data.clear();
  legends_.clear();
  options_.only_outputs = {"top"};
  EXPECT_EQ(Run(Built(text).outputs[0].value).DoubleAt(0), 30);
}

TEST_F(LabelsTest, ManyRowsAreCodedByATable) {
  constexpr int kRows = 1 << 16;
  std::vector<double> year(kRows), site(kRows);
  for (int i = 0; i < kRows; ++i)
    std::tie(year[i], site[i]) = std::pair(2010 - i % 3 * 5, -(i % 2));
  Data("year", {kRows}, year);
  Data("site", {kRows}, site, DType::kInt32);
  const BuiltModel model = Built("factor(year, reference=2005)");
  EXPECT_EQ(model.result->kind, Kind::kGather);
  ExpectResults({{"int(factor(year, reference=2005))[-6:]", "[0, 1, 2, 0, 1, 2]"},
                 {"int(interaction(factor(year), site))[:6]", "[5, 2, 1, 4, 3, 0]"}});
}

TEST_F(LabelsTest, AnyTextCanBeQuoted) {
  const std::vector<std::string> pieces = {"a",  "7", " ", ".", "`",    "\"", "'", "\\", "\n",
                                           "\r", "#", ";", "é", "\x7f", "—",  "~", "x",  {'\0'}};
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    std::string any;
    for (int k = random() % 6; k >= 0; --k) any += pieces[random() % pieces.size()];
    Text(any, {"other", any}, {1, 0, 1});
    const std::string name = QuoteName(any), label = QuoteString(any);
    const std::string text =
        absl::StrCat("data ", name, "  # ", name, label, "\nsum(", name, " == ", label, ")");
    ASSERT_EQ(Error(text), "") << text;
    EXPECT_EQ(Number(text), 2) << text;
  }
  EXPECT_EQ(QuoteName("age"), "age");
  EXPECT_EQ(QuoteName("a\\b c"), "`a\\b c`");
}

TEST_F(LabelsTest, HabitsFromRGetAHint) {
  ExpectErrors({
      {"plogis(dose)", "for R's plogis write sigmoid(x)"},
      {"qlogis(dose)", "write logit(p)"},
      {"pnorm(dose)", "write Phi(x)"},
      {"ppois(dose, 1)", "poisson_cdf(y, lambda)"},
      {"dnorm(dose)", "normal_lpdf(y, mu, sigma), which is the log density"},
      {"dose ~ dpois(1)", "y ~ poisson(...)"},
      {"ifelse(dose > 5, 1, 0)", "write where(condition, a, b)"},
      {"is.na(dose)", "write isnan(x)"},
      {"dose * TRUE", "write True"},
      {"data dose; dose * Inf", "write inf"},
      {"data dose\nmu <- dose\nmu", "For R's <- write ="},
      {"dose %*% dose", "For R's %*% write @"},
      {"y ~ x + (1 | g)", "looks like a formula"},
      {"y ~ 1", "looks like a formula"},
      {"y ~ I(x^2)", "looks like a formula"},
      {"cbind(a, b) ~ log(x) + z", "looks like a formula"},
  });
  for (const char* text : {"dose ~ norml(0, 1)", "(dose > 1) & ~x +", "foo(1)  # y ~ x"})
    EXPECT_THAT(Error(text), testing::Not(HasSubstr("formula"))) << text;
}

}  // namespace
}  // namespace gradport
