#include "core/inference/sampling/starts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/status.h"
#include "core/inference/predictive/random.h"

namespace gradport::sampling {
namespace {

// A chain takes the best of a few points. That keeps it out of the most extreme regions, which it
// might never leave, and the chains still start far apart.
constexpr int kCandidates = 8;
constexpr int kMostAttempts = 100;

// After many failures, the domain may be a small region around zero, or lie far from it.
double RadiusOf(int attempt) {
  constexpr int kUsualAttempts = 20;
  constexpr std::array kOthers = {0.1, 0.5, 2.0, 10.0, 50.0};
  return attempt < kUsualAttempts ? 2 : kOthers[attempt % kOthers.size()];
}

absl::Status TryPoints(const Target& target, const Matrix& given, uint64_t seed, int attempt,
                       Batch& batch) {
  batch.x = given;
  for (int64_t chain = 0; chain < given.cols(); ++chain) {
    inference::Random random(seed, inference::Random::Purpose::kStart, chain, attempt);
    for (double& element : batch.x.col(chain)) {
      if (std::isnan(element)) element = RadiusOf(attempt) * (2 * random.Uniform() - 1);
    }
  }
  batch.modes.setConstant(NAN);
  return target.Evaluate(batch);
}

absl::Status NoStart(const Target& target, const Matrix& given, uint64_t seed, Batch& batch) {
  GP_RETURN_IF_ERROR(TryPoints(target, given, seed, /*attempt=*/0, batch));
  GP_ASSIGN_OR_RETURN(std::string reason, target.WhyFirstPointFails(batch));
  if (reason.empty()) {
    reason = std::isfinite(batch.lp[0]) ? "the gradient is not finite"
                                        : absl::StrCat("the target is ", batch.lp[0]);
  }
  if (!given.hasNaN()) return Invalid("at the start: ", reason);
  return Invalid("no chain can start: each tried ", kMostAttempts, " random points. At the first, ",
                 reason, ". Declare the parameters' bounds, or give a start");
}

}  // namespace

absl::StatusOr<Starts> FindStarts(const Target& target, const Matrix& given, uint64_t seed,
                                  Batch& batch) {
  const auto chains = static_cast<int>(given.cols());
  Starts starts = {.positions = std::vector<Position>(chains)};
  const auto is_found = [](const Position& position) { return position.x.size() > 0; };
  for (int attempt = 0; attempt < (given.hasNaN() ? kMostAttempts : 1); ++attempt) {
    if (attempt >= kCandidates && std::ranges::all_of(starts.positions, is_found)) break;
    GP_RETURN_IF_ERROR(TryPoints(target, given, seed, attempt, batch));
    ++starts.attempts;
    for (int chain = 0; chain < chains; ++chain) {
      Position& best = starts.positions[chain];
      if (!std::isfinite(batch.lp[chain]) || !batch.gradient.col(chain).allFinite()) continue;
      if (!is_found(best) || (attempt < kCandidates && batch.lp[chain] > best.lp)) {
        batch.CopyTo(chain, best);
      }
    }
  }

  std::vector<int> lenders;
  for (int chain = 0; chain < chains; ++chain) {
    (is_found(starts.positions[chain]) ? lenders : starts.borrowers).push_back(chain);
  }
  if (lenders.empty()) return NoStart(target, given, seed, batch);
  for (const int chain : starts.borrowers) {
    starts.positions[chain] = starts.positions[lenders[chain % lenders.size()]];
  }
  return starts;
}

}  // namespace gradport::sampling
