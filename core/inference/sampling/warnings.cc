// The thresholds are those of Vehtari et al. (2021), and of Betancourt (2016) for the energy.
#include "core/inference/sampling/warnings.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace gradport::sampling {
namespace {

using absl::StrCat;
using inference::ElementNames;
using Warning = std::optional<std::string>;

constexpr double kHighRHat = 1.01;
constexpr double kUnmixedRHat = 1.1;
constexpr double kLowBfmi = 0.3;

constexpr const char* kNonCentred =
    "write group effects in non-centred form: `a = mu + tau * z` with `z ~ std_normal()`";

struct Offenders {
  std::string names;  // "`a[3]`", or "`a[3]` and 7 more"
  double worst = 0;
};

// The scalars whose `badness` exceeds `threshold`. NaN does not.
std::optional<Offenders> FindOffenders(
    const Summary& summary, const ElementNames& names, double threshold,
    absl::FunctionRef<double(const Summary::Entry&, const Statistics&)> badness) {
  Offenders offenders = {.worst = threshold};
  int64_t count = 0;
  for (const Summary::Entry& entry : summary.entries) {
    for (int64_t k = 0; k < std::ssize(entry.elements); ++k) {
      const double own = badness(entry, entry.elements[k]);
      count += own > threshold;
      if (!(own > offenders.worst)) continue;
      offenders = {StrCat("`", names.Of(entry.name, entry.shape, k), "`"), own};
    }
  }
  if (count == 0) return std::nullopt;
  if (count > 1) absl::StrAppend(&offenders.names, " and ", count - 1, " more");
  return offenders;
}

std::string NameChains(const std::vector<int>& chains) {
  constexpr size_t kMostNamed = 8;
  if (chains.size() > kMostNamed) return StrCat(chains.size(), " chains");
  return StrCat(chains.size() == 1 ? "chain " : "chains ", absl::StrJoin(chains, ", "),
                " (counting from 0)");
}

// A bounded parameter that nothing holds back ends where its transform overflows or underflows.
Warning OfExtremes(const Summary& summary, const ElementNames& names) {
  constexpr double kMostDigits = 100;
  const auto found =
      FindOffenders(summary, names, kMostDigits, [](const auto& entry, const auto& scalar) {
        const double size = std::abs(scalar.median());
        return entry.is_parameter && size > 0 ? std::abs(std::log10(size)) : 0;
      });
  if (!found) return std::nullopt;
  return StrCat("the posterior is probably improper: the draws of ", found->names,
                " are near the limits of floating point. Give it a prior that keeps it from zero "
                "and from infinity");
}

Warning OfStuckChains(const Summary& summary) {
  if (summary.stuck_chains.empty()) return std::nullopt;
  return StrCat(NameChains(summary.stuck_chains),
                " never moved, so do not use these draws. Try a longer warm-up or another start, "
                "and declare any bound that the model puts on a parameter");
}

Warning OfDivergences(const Summary& summary, const Settings& settings) {
  if (summary.divergences == 0) return std::nullopt;
  const double higher = settings.target_accept < 0.9 ? 0.95 : 0.99;
  const std::string smaller_steps =
      settings.target_accept < higher ? StrCat("try a target_accept of ", higher, ", or ") : "";
  return StrCat(summary.divergences, " of ", summary.transitions,
                " draws ended in a divergence. The sampler could not follow the posterior there, "
                "so the results may be biased. Declare any bound that the model puts on a "
                "parameter. Otherwise ",
                smaller_steps, kNonCentred);
}

Warning OfRHat(const Summary& summary, const ElementNames& names) {
  const auto found = FindOffenders(summary, names, kHighRHat,
                                   [](const auto&, const auto& scalar) { return scalar.r_hat; });
  if (!found) return std::nullopt;
  return absl::StrFormat(
      "R-hat is above %g for %s, and reaches %.3f. %s", kHighRHat, found->names, found->worst,
      found->worst < kUnmixedRHat
          ? "The chains do not quite agree yet. Take more draws"
          : "The chains disagree, so do not use these draws. Try a longer warm-up. If that does "
            "not help, the posterior may have several modes, or be improper: try stronger priors");
}

Warning OfEffectiveSize(const Summary& summary, const ElementNames& names,
                        const Settings& settings) {
  const int wanted = 100 * std::min(settings.chains, 4);
  const auto found = FindOffenders(summary, names, -wanted, [](const auto&, const auto& scalar) {
    return -std::min(scalar.ess_bulk, scalar.ess_tail);
  });
  if (!found) return std::nullopt;
  return absl::StrFormat(
      "the effective sample size is below %d for %s, and falls to %.0f. Means, quantiles and R-hat "
      "are then imprecise. Take more draws",
      wanted, found->names, std::floor(-found->worst));
}

Warning OfEnergy(const Summary& summary) {
  std::vector<int> low;
  for (int chain = 0; chain < std::ssize(summary.e_bfmi); ++chain) {
    if (summary.e_bfmi[chain] < kLowBfmi) low.push_back(chain);
  }
  if (low.empty()) return std::nullopt;
  return StrCat("E-BFMI is below ", kLowBfmi, " in ", NameChains(low),
                ". The sampler moves slowly between the posterior's centre and its tails, and may "
                "miss them. Try priors with lighter tails, or ",
                kNonCentred);
}

Warning OfTreeDepth(const Summary& summary, const Settings& settings) {
  constexpr int64_t kOneIn = 100;  // Fewer cost next to nothing.
  if (summary.at_max_tree_depth * kOneIn <= summary.transitions) return std::nullopt;
  return StrCat(
      summary.at_max_tree_depth, " of ", summary.transitions,
      " draws reached the max_tree_depth of ", settings.max_tree_depth,
      ". That costs time, and causes no bias. The usual cause is parameters that are strongly "
      "correlated, or that the data cannot tell apart. Centre the predictors, ",
      settings.low_rank ? "" : "try the low-rank metric, ", "or raise max_tree_depth");
}

Warning OfNonFinite(const Summary& summary, const ElementNames& names) {
  const auto found = FindOffenders(summary, names, 0, [&](const auto&, const auto& scalar) {
    return summary.length > 0 && std::isnan(scalar.median()) ? 1.0 : 0.0;
  });
  if (!found) return std::nullopt;
  return StrCat("there is no summary of ", found->names, ", as some draws are NaN or infinite");
}

Warning OfLength(const Summary& summary) {
  if (summary.length >= Diagnostics::kShortestChain) return std::nullopt;
  return "there are too few draws to tell whether the chains have converged";
}

}  // namespace

std::vector<std::string> WarningsOf(const Summary& summary, const Settings& settings,
                                    const ElementNames& names) {
  std::vector<std::string> warnings;
  for (const Warning& warning :
       {OfExtremes(summary, names), OfStuckChains(summary), OfDivergences(summary, settings),
        OfRHat(summary, names), OfEffectiveSize(summary, names, settings), OfEnergy(summary),
        OfTreeDepth(summary, settings), OfNonFinite(summary, names), OfLength(summary)}) {
    if (warning) warnings.push_back(*warning);
  }
  return warnings;
}

}  // namespace gradport::sampling
