#include "core/inference/advice.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/inference/random_effects.h"
#include "core/inference/source_nodes.h"

namespace gradport::inference {
namespace {

struct Suspects {
  std::string names;
  bool bounded = true;  // All of them.
};

// `variables` are positions in the flat vector, in ascending order.
Suspects SuspectsOf(Model& model, const GivenNames& given, absl::Span<const int64_t> variables) {
  constexpr size_t kShown = 8;
  Suspects suspects;
  if (variables.empty()) return suspects;
  // A matrix's columns keep their positions, which the command's table of a fit shows too.
  ElementNames elements(model, ElementNames::Labelled::kGroups);
  elements.Override(given);
  std::vector<std::string> names;
  for (const int64_t variable : variables) {
    const ParameterLayout& parameter = ParameterAt(model, variable);
    const FlatNode& node = model.Declaration(parameter);
    suspects.bounded &= !node.constraint.empty() || HasBounds(node);
    std::string name = elements.OfFlat(parameter, variable);
    if (names.empty() || names.back() != name) names.push_back(std::move(name));
  }
  const size_t hidden = names.size() - std::min(names.size(), kShown);
  names.resize(names.size() - hidden);
  suspects.names = absl::StrJoin(names, ", ");
  if (hidden > 0) absl::StrAppend(&suspects.names, " and ", hidden, " more");
  return suspects;
}

// On the unconstrained scale, a parameter with one bound reaches it at minus infinity. At plus
// infinity the parameter is infinite itself.
void WarnOfBounds(Model& model, const GivenNames& given, const Solution& solution,
                  std::vector<std::string>& warnings) {
  std::vector<int64_t> finite, infinite;
  for (const int64_t variable : solution.on_bound) {
    const auto& keywords = model.Declaration(ParameterAt(model, variable)).keywords;
    const bool is_infinite = keywords.contains("lower") != keywords.contains("upper") &&
                             std::ranges::binary_search(solution.at_plus_infinity, variable);
    (is_infinite ? infinite : finite).push_back(variable);
  }
  if (!finite.empty()) {
    warnings.push_back(absl::StrCat(
        "the estimate of ", SuspectsOf(model, given, finite).names,
        " is on a bound, such as a standard deviation of 0 or a correlation of 1 or -1, and has no "
        "standard error. The other estimates are valid, and take it as fixed there. A simpler "
        "model may fit as well"));
  }
  if (!infinite.empty()) {
    warnings.push_back(absl::StrCat(
        "the estimate of ", SuspectsOf(model, given, infinite).names,
        " is infinite, and has no standard error. The number shown is only where the fit stopped "
        "improving. The other estimates are valid. A simpler model may fit as well: Student's t "
        "with infinite degrees of freedom is a normal distribution, and a negative binomial with "
        "an infinite dispersion parameter is a Poisson"));
  }
}

}  // namespace

std::string DescribeOutcome(Model& model, const GivenNames& given, const Solution& solution,
                            bool minimize) {
  const auto [names, bounded] = SuspectsOf(model, given, solution.suspects);
  const char* optimum = minimize ? "minimum" : "maximum";
  switch (solution.outcome) {
    case Outcome::kConverged:
      return "converged";
    case Outcome::kRunsAway:
      return bounded ? absl::StrCat("the ", optimum, " has ", names,
                                    " on a bound of its constraint, or at infinity. Fix it there, "
                                    "or give it a prior")
                     : absl::StrCat("there is no finite ", optimum,
                                    ": the target keeps improving with ever larger ", names,
                                    ". In a regression this is separation: "
                                    "some outcomes are predicted perfectly. Remove the term, or "
                                    "give it a prior; for a curve, try another start");
    case Outcome::kUnbounded:
      return minimize ? "the target falls without limit. Is it to be maximised?"
                      : "the target rises without limit. If it is a loss, minimise it";
    case Outcome::kSingular:
      return absl::StrCat("the Hessian is singular, or this is no ", optimum,
                          ": the data does not determine ", names,
                          bounded ? ". It may lie on a bound of its constraint"
                                  : ". Look for collinear columns, a missing reference category, "
                                    "a group with no rows (codes count from 0, as factor(g) "
                                    "does), or a symmetry such as a rotation of factors");
    case Outcome::kIterationLimit:
      return absl::StrCat("it stopped at the limit of ", solution.iterations,
                          " iterations. Raise the limit, or start again from this result");
    case Outcome::kStalled:
      break;
  }
  return solution.obstacle.empty()
             ? "no step improves the target, but its gradient is not zero. It may have a kink "
               "here (abs, max, where), or grow without limit as a scale shrinks to zero"
             : "it is stuck at the edge of the model's domain. Declare the parameters' "
               "constraints, since one step further: " +
                   solution.obstacle;
}

std::vector<std::string> FitWarnings(Model& model, const GivenNames& given,
                                     const Solution& solution) {
  std::vector<std::string> warnings;
  std::set<std::string> effects = RandomEffects(model.source());
  std::erase_if(effects, [&](const std::string& name) {  // Those that are integrated out.
    return std::ranges::count(model.parameters(), name, &ParameterLayout::name) == 0;
  });
  if (!effects.empty()) {
    warnings.push_back(absl::StrCat(
        "the model has random effects (", absl::StrJoin(effects, ", "),
        "), and this is the joint mode of them and the other parameters. It misleads about their "
        "scale, and so do the standard errors. Integrate them out with --integrate ",
        absl::StrJoin(effects, ","), " (`integrate` when compiling), or sample the posterior"));
  }
  WarnOfBounds(model, given, solution, warnings);
  if (solution.outcome == Outcome::kConverged && !solution.suspects.empty()) {
    warnings.push_back(absl::StrCat(
        "the data barely tells apart ", SuspectsOf(model, given, solution.suspects).names,
        ". If their columns are collinear but for rounding, these estimates mean nothing: remove "
        "one. If the columns are only far from zero, as dates are, the estimates hold"));
  }
  if (solution.uncertainty.loose.cols() > std::ssize(solution.on_bound)) {
    warnings.emplace_back(
        "only the estimates that stay finite have standard errors, and those take the others as "
        "fixed at their limits");
  }
  return warnings;
}

}  // namespace gradport::inference
