#include "core/language/habits.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/types/span.h"
#include "core/language/quoting.h"
#include "core/library/function.h"

namespace gradport {
namespace {

using Translation = std::pair<absl::string_view, absl::string_view>;

constexpr Translation kFunctions[] = {
    {"plogis", "sigmoid(x)"},
    {"qlogis", "logit(p)"},
    {"pnorm", "Phi(x), or normal_cdf(y, mu, sigma)"},
    {"qnorm", "inv_Phi(p)"},
    {"ifelse", "where(condition, a, b)"},
    {"pmax", "maximum(a, b)"},
    {"pmin", "minimum(a, b)"},
    {"ceiling", "ceil(x)"},
    {"choose", "exp(lchoose(n, k))"},
    {"lfactorial", "lgamma(n + 1)"},
    {"length", "size(x)"},
    {"nrow", "rows(X)"},
    {"ncol", "cols(X)"},
    {"nlevels", "levels(g)"},
    {"relevel", "factor(g, reference=\"label\")"},
    {"c", "[a, b], or concatenate([a, b])"},
    {"cbind", "column_stack([a, b])"},
    {"rbind", "stack([a, b])"},
    {"rep", "full(n, x)"},
    {"seq", "arange(start, stop), which leaves out stop"},
    {"t", "X.T"},
    {"chol", "cholesky(A).T"},
    {"crossprod", "A.T @ B"},
    {"rowSums", "sum(X, axis=1)"},
    {"colSums", "sum(X, axis=0)"},
    {"rowMeans", "mean(X, axis=1)"},
    {"colMeans", "mean(X, axis=0)"},
    {"is.na", "isnan(x)"},
    {"as.factor", "factor(x)"},
    {"as.integer", "int(x)"},
    {"as.numeric", "float(x)"},
};

// R puts d before these for the density, and p for the distribution function.
constexpr Translation kDistributions[] = {
    {"norm", "normal"},      {"lnorm", "lognormal"},       {"t", "student_t"},
    {"cauchy", "cauchy"},    {"logis", "logistic"},        {"unif", "uniform"},
    {"exp", "exponential"},  {"gamma", "gamma"},           {"beta", "beta"},
    {"chisq", "chi_square"}, {"weibull", "weibull"},       {"binom", "binomial"},
    {"pois", "poisson"},     {"nbinom", "neg_binomial_2"},
};

constexpr Translation kConstants[] = {{"TRUE", "True"}, {"FALSE", "False"}, {"NULL", "None"},
                                      {"NA", "nan"},    {"NaN", "nan"},     {"Inf", "inf"}};

constexpr Translation kOperators[] = {
    {"%*%", "@"}, {"%/%", "//"}, {"%%", "%"}, {"&&", "&"}, {"||", "|"}};

absl::string_view Translate(absl::Span<const Translation> table, absl::string_view name) {
  const auto* found = std::ranges::find(table, name, &Translation::first);
  return found == table.end() ? "" : found->second;
}

std::string Advice(absl::string_view theirs, absl::string_view ours) {
  return ours.empty() ? "" : absl::StrCat("; for R's ", theirs, " write ", ours);
}

// Removes a word from the start of `text`, with the spaces around it.
absl::string_view TakeWord(absl::string_view& text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  const auto word = text.substr(0, std::ranges::find_if_not(text, IsWordByte) - text.begin());
  text = absl::StripLeadingAsciiWhitespace(text.substr(word.size()));
  return word;
}

// In a model, a ~ after an operand has the call of a distribution on its right.
bool IsFormula(absl::string_view statement) {
  const size_t tilde = statement.find('~');
  if (tilde == statement.npos) return false;
  const absl::string_view left = absl::StripAsciiWhitespace(statement.substr(0, tilde));
  absl::string_view right = absl::StripAsciiWhitespace(statement.substr(tilde + 1));
  if (left.empty() || right.empty()) return false;
  if (!IsWordByte(left.back()) && !absl::StrContains(")]`", left.back())) return false;
  const absl::string_view word = TakeWord(right);
  if (FindDensity(word) != nullptr) return false;
  if (word.empty() || !absl::StartsWith(right, "(")) return true;
  constexpr absl::string_view kTerms[] = {"I",      "poly",   "bs",  "ns",  "offset",
                                          "strata", "factor", "log", "sqrt"};
  return std::ranges::count(kTerms, word) > 0;
}

// As in half_normal, or PyMC's HalfStudentT.
bool IsHalfDistribution(absl::string_view name) {
  constexpr absl::string_view kNames[] = {"halfnormal", "halfcauchy", "halfstudentt", "halft"};
  const std::string letters = absl::AsciiStrToLower(absl::StrReplaceAll(name, {{"_", ""}}));
  return std::ranges::any_of(kNames, [&](absl::string_view known) {
    return letters == known || letters == absl::StrCat(known, "lpdf");
  });
}

// Advice for one statement, if it is written as in Stan.
absl::string_view ForStansSyntax(absl::string_view statement) {
  constexpr absl::string_view kBlocks[] = {"data",      "parameters",  "model",
                                           "functions", "transformed", "generated"};
  constexpr absl::string_view kTypes[] = {"real", "int", "vector", "matrix", "array", "simplex"};
  if (absl::StrContains(statement, '~') && absl::StrContains(statement, ") T["))
    return "For Stan's T[a, b] write y ~ truncated_normal(mu, sigma, lower=a, upper=b)";
  absl::string_view word = TakeWord(statement);
  if (word.empty() && absl::StartsWith(statement, "//")) return "Comments start with #";
  if (std::ranges::count(kBlocks, word) > 0 && absl::StrContains(statement, '{'))
    return "A model has no blocks. Write data x, y and param a, b, and then the statements";
  const bool declares = word == "data" || word == "param";
  if (declares) word = TakeWord(statement);
  const bool typed = (declares && word.empty()) || std::ranges::count(kTypes, word) > 0;
  // A type's size and constraint come before the name.
  statement = absl::StripTrailingAsciiWhitespace(statement);
  const bool name_follows = !statement.empty() && IsWordByte(statement.back()) &&
                            (IsWordByte(statement[0]) || absl::StrContains("<[", statement[0]));
  if (typed && name_follows)
    return "A declaration has no type, and its name comes first, as in param sigma[3] <lower=0>";
  return "";
}

}  // namespace

std::string HintForFunction(absl::string_view name) {
  if (name == "if") return "; write where(condition, a, b) to choose between values";
  if (name == "for") return "; write for i in range(n) { ... }, in which i counts from 0";
  if (IsHalfDistribution(name)) {
    return "; for a half distribution, declare the parameter <lower=0> and use the whole one, as "
           "in sigma ~ normal(0, 1)";
  }
  if (absl::EndsWith(name, "_rng")) {
    return "; a model draws no random numbers. For replicates of the data, sample with "
           "--predictive, or call to_arviz(predictive=True) in Python";
  }
  if (const auto ours = Translate(kFunctions, name); !ours.empty()) return Advice(name, ours);
  const std::string ours(name.empty() ? "" : Translate(kDistributions, name.substr(1)));
  if (ours.empty() || (name[0] != 'd' && name[0] != 'p')) return "";
  const Function& density = *FindDensity(ours);
  const std::string parameters = absl::StrCat("(", density.parameters, ")");
  if (name[0] == 'p') return Advice(name, absl::StrCat(ours, "_cdf", parameters));
  return Advice(name, absl::StrCat("y ~ ", ours, "(...), or ", density.names, parameters,
                                   ", which is the log density"));
}

std::string HintForConstant(absl::string_view name) {
  return Advice(name, Translate(kConstants, name));
}

std::string HintForText(absl::string_view text) {
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = line.substr(0, line.find_first_of("#\"'"));
    for (absl::string_view statement : absl::StrSplit(line, ';')) {
      if (const absl::string_view advice = ForStansSyntax(statement); !advice.empty())
        return absl::StrCat("\n", advice);
      if (IsFormula(statement)) {
        return "\nThis looks like a formula: give it to --formula, or to formula() in Python. In a "
               "model, ~ takes a distribution, as in y ~ normal(a + b * x, sigma)";
      }
      for (const auto& [theirs, ours] : kOperators) {
        if (absl::StrContains(statement, theirs))
          return absl::StrCat("\nFor R's ", theirs, " write ", ours);
      }
      if (!TakeWord(statement).empty() && absl::StartsWith(statement, "<-"))
        return "\nFor R's <- write =";
    }
  }
  return "";
}

}  // namespace gradport
