#include "core/formula/families.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "absl/strings/str_join.h"
#include "core/formula/syntax.h"

namespace gradport::formula {
namespace {

double Logit(double p) { return std::log(p / (1 - p)); }

// The functions only centre starts and priors, so the probit's is a rough one.
constexpr Link kLinks[] = {
    {"identity", "$0", [](double mean) { return mean; }, false},
    {"log", "exp($0)", [](double mean) { return std::log(mean); }},
    {"inverse", "1 / $0", [](double mean) { return 1 / mean; }, false},
    {"sqrt", "$0**2", [](double mean) { return std::sqrt(mean); }, false},
    {"logit", "sigmoid($0)", Logit},
    {"probit", "Phi($0)", [](double p) { return Logit(p) / 1.7; }},
    {"cloglog", "inv_cloglog($0)", [](double p) { return std::log(-std::log1p(-p)); }},
    {"cauchit", "cauchy_cdf($0, 0, 1)",
     [](double p) { return std::tan(std::numbers::pi * (p - 0.5)); }},
};

bool IsCount(double y) { return y >= 0 && y == std::floor(y); }

const std::vector<Family>& Families() {
  using enum Family::Response;
  using enum Family::Zeros;
  constexpr Extra kSigma = {"sigma", "exponential($0)"};
  constexpr absl::string_view kCounts = "whole numbers from 0";
  static const auto* const families = new std::vector<Family>{
      {.name = "gaussian",
       .links = {"identity", "log", "inverse"},
       .density = "normal($0, $1)",
       .dispersion = kSigma},
      {.name = "binomial",
       .response = kSuccesses,
       .links = {"logit", "probit", "cloglog", "cauchit", "log", "identity"},
       .density = "bernoulli($0)",
       .linked = "bernoulli_logit($0)",
       .suffix = "_lpmf",
       .allows = [](double y) { return y == 0 || y == 1; },
       .support = "0 and 1, two labels, or cbind(successes, failures)",
       .zeros = kAlsoByChance},
      {.name = "poisson",
       .links = {"log", "identity", "sqrt"},
       .density = "poisson($0)",
       .linked = "poisson_log($0)",
       .suffix = "_lpmf",
       .allows = IsCount,
       .support = kCounts,
       .zeros = kAlsoByChance},
      {.name = "nbinom2",
       .links = {"log", "identity", "sqrt"},
       .density = "neg_binomial_2($0, $1)",
       .linked = "neg_binomial_2_log($0, $1)",
       .suffix = "_lpmf",
       .dispersion = {"dispersion", "inv_gamma(0.4, 0.3)"},
       .allows = IsCount,
       .support = kCounts,
       .zeros = kAlsoByChance},
      {.name = "gamma",
       .links = {"log", "inverse", "identity"},
       .density = "gamma($1, $1 / $0)",
       .dispersion = {"shape", "gamma(0.01, 0.01)"},
       .allows = [](double y) { return y > 0; },
       .support = "numbers above 0",
       .zeros = kNoOtherWay},
      {.name = "beta",
       .links = {"logit", "probit", "cloglog", "cauchit"},
       .density = "beta_proportion($0, $1)",
       .dispersion = {"dispersion", "gamma(0.01, 0.01)"},
       .allows = [](double y) { return y > 0 && y < 1; },
       .support = "numbers above 0 and below 1",
       .zeros = kNoOtherWay},
      {.name = "student",
       .links = {"identity", "log", "inverse"},
       .density = "student_t($2, $0, $1)",
       .dispersion = kSigma,
       .other = {"df", "gamma(2, 0.1)"}},
      {.name = "ordinal", .response = kCategories, .links = {"logit", "probit"}, .suffix = "_lpmf"},
      {.name = "cox", .response = kTimes, .links = {"log"}},
  };
  return *families;
}

}  // namespace

const Family& FindFamily(absl::string_view name) {
  std::vector<absl::string_view> names;
  for (const Family& family : Families()) {
    if (name.empty() || family.name == name) return family;
    names.push_back(family.name);
  }
  Refuse("there is no family ", Brief(name), "; the families are ", absl::StrJoin(names, ", "));
}

const Link& FindLink(const Family& family, absl::string_view name) {
  if (name.empty()) name = family.links[0];
  if (std::ranges::count(family.links, name) == 0) {
    Refuse("the family ", family.name, " has no link ", Brief(name), "; its links are ",
           absl::StrJoin(family.links, ", "));
  }
  return *std::ranges::find(kLinks, name, &Link::name);
}

}  // namespace gradport::formula
