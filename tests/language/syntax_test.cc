#include <random>

#include "absl/strings/str_join.h"
#include "core/library/function.h"
#include "tests/language/fixture.h"

namespace gradport {
namespace {

using testing::HasSubstr;
using Syntax = ModelTest;

std::string Repeated(const std::string& text, int times) {
  return absl::StrJoin(std::vector(times, text), "");
}

TEST_F(Syntax, PrecedenceIsPythons) {
  EXPECT_EQ(Number("1 + 2 * 3"), 7);
  EXPECT_EQ(Number("-2 ** 2"), -4);
  EXPECT_EQ(Number("2 ** 3 ** 2"), 512);
  EXPECT_EQ(Number("2 ** -1"), 0.5);
  EXPECT_EQ(Number("7 - 2 - 1"), 4);
  EXPECT_EQ(Number("-7 // 2"), -4);
  EXPECT_EQ(Number("-7 % 3"), 2);
  EXPECT_EQ(Number("True | True & False"), 1);
  EXPECT_EQ(Number("~(1 + 1 < 3)"), 0);
  EXPECT_EQ(Number("1_000 + .5 + 2. + 25e-2"), 1002.75);
}

TEST_F(Syntax, TakesTextAsEditorsSaveIt) {
  EXPECT_EQ(Number("\xEF\xBB\xBF# note\r\na = (1 +  # one\r\n\t2); b = a\r\n\r\nb * 2\r\n"), 6);
  EXPECT_EQ(Number("a = 1 # one\rb = 2\ra + b"), 3);
}

TEST_F(Syntax, AnyNameCanBeAVariable) {
  for (const char* name : {"Sepal.Length", "target", "data", "beta", "pi", "σ"})
    Data(name, {}, {2});
  EXPECT_EQ(Number("`Sepal.Length` * target * data * σ * `pi` * beta(beta, 1)"), 16);
  EXPECT_EQ(Number("data pi, target\ntarget += pi + target"), 4);
}

TEST_F(Syntax, DefinitionsSeeEarlierNames) {
  EXPECT_EQ(Number("a = 10; def f(x, y) = a * x + y; def g(a) = f(a, a) + f(1, 0); g(g(1))"), 241);
  EXPECT_EQ(Number("def unused() = missing; def same(x) = x; same(3)"), 3);
}

TEST_F(Syntax, AnErrorShowsItsPlace) {
  EXPECT_EQ(Error("param beta\nα = 1 + betta  \r\n"),
            "line 2, column 9: unknown name betta; did you mean beta?\n"
            "  α = 1 + betta\n"
            "          ^");
  const std::string padding = Repeated("1 + ", 5000);
  const std::string error = Error(padding + "$" + padding);
  EXPECT_LT(error.size(), 250);
  EXPECT_THAT(error, HasSubstr("...\n" + std::string(55, ' ') + "^"));
  EXPECT_EQ(error.find('$') - error.find('\n') - 1, 55);
}

TEST_F(Syntax, MistakesGetAdvice) {
  ExpectErrors({
      {"", "computes nothing"},
      {"x > 0 & y < 1", "parentheses"},
      {"1 & 2", "parentheses"},
      {"x > 0 and y", "write &"},
      {"x ^ 2", "**"},
      {"2x", "not a number"},
      {"1 − 2", "column 3: unexpected character"},
      {"99999999999999999999", "64 bits"},
      {"sum(x", "( is never closed"},
      {"1 +\n2", "the end of the line"},
      {"Sepal.Length", "`Sepal.Length`"},
      {"sofplus(1)", "did you mean softplus?"},
      {"y ~ norml(0, 1)", "did you mean normal?"},
      {"y ~ normal(0)", "sigma is missing"},
      {"normal(0, 1)", "_lpdf"},
      {"sum(x, 1)", "need their name"},
      {"sum(x, axes=1)", "no parameter axes"},
      {"a = 1; a = 2", "assigned once"},
      {"a = a + 1", "used before"},
      {"b = a; data c", "unknown name a"},
      {"def f(x) = f(x)", "unknown function f"},
      {"def f(x) = x; f(1, 2)", "takes 1"},
      {"1; 2", "last statement"},
      {"target += 1; 2", "not used"},
      {"for i", "no loops"},
      {"for (i in 1:3) { target += i }", "write for i in range(n)"},
      {"for i in range(3) { state s = 0; s = s + 1 }", "with state and next"},
      {"for i in range(3) { state s = [0, 0]; next s[0] = 1 }", "a state is set whole"},
      {"if (x > 0) { target += x }", "write where("},
      {"if x { target += x }", "write where("},
      {"x ~ HalfNormal(1)", "declare the parameter <lower=0>"},
      {"normal_rng(0, 1)", "--predictive"},
      {"data { int N; }", "has no blocks"},
      {"param real<lower=0> s", "name comes first"},
      {"param <lower=0> s", "name comes first"},
      {"vector[3] b;", "name comes first"},
      {"x ~ normal(0, 1) T[0, ]", "truncated_normal"},
      {"x ~ normal(0, 1) // a prior", "comments start with #"},
      {"param a <lowr=0>; a", "unknown constraint lowr"},
      {"param a <lower=0, offset=1>; a", "takes bounds, or"},
  });
}

TEST_F(Syntax, NothingRecursesOrExpandsWithoutBound) {
  std::string doubling = "def f0(x) = x + x\n";
  std::string lists = "a0 = [1]\n";
  for (int k = 1; k < 60; ++k) {
    absl::StrAppend(&doubling, "def f", k, "(x) = f", k - 1, "(f", k - 1, "(x))\n");
    absl::StrAppend(&lists, "a", k, " = [a", k - 1, ", a", k - 1, "]\n");
  }
  for (const auto& [text, flag] : {
           std::pair(Repeated("(", 50000) + "1" + Repeated(")", 50000), "--max-nesting"),
           std::pair(Repeated("-", 50000) + "1", "--max-nesting"),
           std::pair(Repeated("2**", 50000) + "1", "--max-nesting"),
           std::pair(doubling + "f59(1)", "--max-nodes"),
       }) {
    const absl::Status refusal = TryBuild(text).status();
    EXPECT_TRUE(absl::IsResourceExhausted(refusal));
    EXPECT_THAT(std::string(refusal.message()), HasSubstr(flag));
  }
  ExpectErrors({
      {lists + "a59", "lists nest"},
      {Repeated("a", 1000), "at most 256 bytes"},
      {"zeros([2**0, 1])", "one integer"},
      {"zeros([4000000000, 4000000000])", "too many"},
  });
  EXPECT_EQ(Number(Repeated("1 + ", 20000) + "0"), 20000);
}

TEST(FlatGraphs, MalformedOnesNameTheNode) {
  const auto error = [](const FlatNode& node, int result = 1) {
    const FlatGraph graph{.nodes = {{.op = "param", .name = "a"}, node}, .result = result};
    return std::string(Build(graph, {}).status().message());
  };
  EXPECT_EQ(error({.op = "exp", .args = {0}}), "");
  EXPECT_THAT(error({.op = "exp", .args = {0}}, 2), HasSubstr("refers to node 2"));
  EXPECT_THAT(error({.op = "exp", .args = {1}}), HasSubstr("node 1 (exp): it refers to node 1"));
  EXPECT_THAT(error({.op = "exp", .args = {-1}}), HasSubstr("not an earlier node"));
  EXPECT_THAT(error({.op = "sum", .args = {0}, .keywords = {{"axis", 9}}}), HasSubstr("node 9"));
  EXPECT_THAT(error({.op = "expp", .args = {0}}), HasSubstr("did you mean exp"));
  EXPECT_THAT(error({.op = "matmul", .args = {0, 0}}), HasSubstr("node 1 (matmul): cannot"));
  EXPECT_THAT(error({.op = "slice", .args = {0}}), HasSubstr("too few"));
  EXPECT_THAT(error({.op = "none"}), HasSubstr("expected an array"));
  EXPECT_THAT(error({.op = "literal"}), HasSubstr("no value"));
  EXPECT_THAT(error({.op = "data"}), HasSubstr("needs a name"));
  EXPECT_THAT(error({.op = "data", .name = "a"}), HasSubstr("declared twice"));
  const auto short_array = std::make_shared<const HostArray>(HostArray{{DType::kInt32, {3}}, "x"});
  EXPECT_THAT(error({.op = "literal", .literal = short_array}), HasSubstr("do not fit"));
}

// Arguments of every wrong kind must be refused, or give a graph that runs.
TEST_F(Syntax, EveryFunctionSurvivesAnyArguments) {
  const std::vector<std::string> pool = {"x",    "x",    "A",  "A",      "S",     "g", "g",
                                         "E",    "T",    "1",  "2",      "-1",    "0", "0.5",
                                         "True", "None", "[]", "[x, x]", "[2, 3]"};
  Argument("x", {3}, {0.2, 0.3, 0.5});
  Argument("A", {2, 3}, {1, 2, 3, 4, 5, 6}, DType::kFloat32);
  Data("S", {3, 3}, {2, 1, 0, 1, 2, 0, 0, 0, 1});
  Data("g", {3}, {1, 0, 1}, DType::kInt32);
  Data("E", {0, 0}, {});
  Data("T", {2, 1, 1}, {1, 0}, DType::kBool);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed,cert-*)
  for (const FunctionGroup& group : Library()) {
    for (const Function& function : group.functions) {
      const std::string name = function.names.substr(0, function.names.find(','));
      const size_t most = std::ranges::count(function.parameters, ',') + 1;
      for (int trial = 0; trial < 60; ++trial) {
        std::vector<std::string> arguments(trial % 2 == 0 ? most : 1 + random() % most);
        for (std::string& argument : arguments) argument = pool[random() % pool.size()];
        const std::string text = absl::StrCat(name, "(", absl::StrJoin(arguments, ", "), ")");
        EXPECT_NO_THROW(Error(text)) << text;
      }
    }
  }
}

}  // namespace
}  // namespace gradport
