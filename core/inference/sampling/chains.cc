#include "core/inference/sampling/chains.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/inference/sampling/archive.h"
#include "core/inference/sampling/starts.h"

namespace gradport::sampling {
namespace {

// Change it with any class's Fields.
constexpr int64_t kCheckpointFormat = 1;

// The more a fast chain can hold, the less often it waits for a caller that takes all in step.
int64_t BacklogOf(const Settings& settings, int64_t size) {
  constexpr int64_t kBytes = 8 << 20;
  const int64_t draw_bytes = size * sizeof(double) + sizeof(Transition);
  const int64_t most = std::min(kBytes / draw_bytes / settings.chains, settings.kept() + 1);
  return std::max(Chains::kLeastBacklog, most);
}

// In a short warm-up the chains may not have arrived anywhere yet.
int64_t MeetingOf(const Settings& settings) {
  constexpr int64_t kShortestWarmup = 100;
  if (settings.warmup < kShortestWarmup) return 0;
  return static_cast<int64_t>(Adaptation::kEarlyShare * static_cast<double>(settings.warmup));
}

}  // namespace

double Chains::Bytes(const Settings& settings, int64_t size, int64_t modes_size) {
  constexpr int64_t kOtherVectors = 40, kOtherModes = 8;
  const int64_t recent = settings.low_rank ? Adaptation::kLowRankDraws : 0;
  // A list that grows may take twice its length. A low-rank metric has two directions a draw.
  const int64_t vectors =
      3 * settings.max_tree_depth + kOtherVectors + 2 * BacklogOf(settings, size) + 4 * recent;
  const double each = static_cast<double>(vectors) * static_cast<double>(size) +
                      static_cast<double>(kOtherModes + recent) * static_cast<double>(modes_size);
  const double renewing = 10 * static_cast<double>(recent) * static_cast<double>(size);
  return sizeof(double) * (settings.chains * each + renewing);
}

Chains::Chains(const Target& target, const Settings& settings)
    : target_(target),
      settings_(settings),
      backlog_(BacklogOf(settings, target.size())),
      meeting_(MeetingOf(settings)),
      batch_{.x = Matrix(target.size(), settings.chains),
             .lp = Vector(settings.chains),
             .gradient = Matrix(target.size(), settings.chains),
             .modes = Matrix(target.modes_size(), settings.chains)} {}

absl::Status Chains::Start(const Matrix& given) {
  GP_ASSIGN_OR_RETURN(const Starts starts, FindStarts(target_, given, settings_.seed, batch_));
  chains_.clear();
  for (int number = 0; number < settings_.chains; ++number) {
    chains_.emplace_back(number, starts.positions[number]);
  }
  start_gradients_ = starts.attempts * settings_.chains;
  if (!starts.borrowers.empty()) {
    warnings_ = {absl::StrCat(
        starts.borrowers.size(), " of the ", settings_.chains,
        " chains had no start inside the model's domain, and took another chain's. R-hat is then "
        "less likely to notice a second mode. Declare the parameters' bounds, or give starts")};
  }
  return absl::OkStatus();
}

std::string Chains::Checkpoint() {
  Archive archive;
  int64_t format = kCheckpointFormat;
  archive(format, start_gradients_, chains_);
  return archive.written();
}

bool Chains::Resume(absl::string_view checkpoint) {
  Archive archive(checkpoint);
  int64_t format = 0;
  archive(format);
  if (format != kCheckpointFormat) return false;
  chains_.clear();
  archive(start_gradients_, chains_);
  const auto fits = [&](const Chain& chain) {
    return chain.position().x.size() == target_.size() &&
           chain.position().modes.size() == target_.modes_size();
  };
  return archive.read_exactly() && chains_.size() == settings_.chains &&
         std::ranges::all_of(chains_, fits);
}

absl::Status Chains::Tick() {
  const bool gathering = slowest() < meeting_;
  const int64_t end = gathering ? meeting_ : settings_.iterations();
  const auto runs = [&](const Chain& chain) {
    return chain.tally().iterations < end && !IsFull(chain);
  };
  for (Chain& chain : chains_) {
    // A narrower batch would be another program, with other last bits.
    runs(chain) ? chain.Propose(settings_, batch_) : chain.Idle(batch_);
  }
  GP_RETURN_IF_ERROR(target_.Evaluate(batch_));
  for (Chain& chain : chains_) {
    if (runs(chain) && chain.Receive(settings_, batch_)) GP_RETURN_IF_ERROR(CheckProper(chain));
  }
  if (gathering && slowest() == meeting_) RescueStrays();
  return absl::OkStatus();
}

// Mixtures, for one, have poor local modes that a chain never leaves. The margin is far beyond the
// error of LogMass, so modes that could matter are left for R-hat to show.
void Chains::RescueStrays() {
  const double margin = 50 + 2 * static_cast<double>(target_.size());
  const Chain& best = *std::ranges::max_element(chains_, {}, &Chain::LogMass);
  const double least = best.LogMass() - margin;
  int strays = 0;
  for (Chain& chain : chains_) {
    if (!(chain.LogMass() < least)) continue;
    chain.MoveTo(best);
    ++strays;
  }
  if (strays == 0) return;
  warnings_.push_back(absl::StrCat(
      strays, " of the ", settings_.chains,
      " chains lingered in a region of negligible probability, so warm-up moved them to the best "
      "chain. The posterior may have several modes. Check that another seed gives the same "
      "results"));
}

// Where nothing holds a chain back, its metric and its draws drive each other up without end.
absl::Status Chains::CheckProper(const Chain& chain) const {
  constexpr double kRunaway = 1e50;
  const Vector& x = chain.position().x;
  if (x.lpNorm<Eigen::Infinity>() < kRunaway) return absl::OkStatus();
  Eigen::Index element = 0;
  x.cwiseAbs().maxCoeff(&element);
  return Invalid("the posterior is improper: nothing holds `", target_.NameOf(element),
                 "` back, and its draws grow without end. Give it a prior, or check that the data "
                 "can determine it");
}

int64_t Chains::slowest() const {
  int64_t fewest = settings_.iterations();
  for (const Chain& chain : chains_) fewest = std::min(fewest, chain.tally().iterations);
  return fewest;
}

// A chain that has made its last kept draw needs no more room, and so may run to its end.
bool Chains::IsFull(const Chain& chain) const {
  const Kept& kept = chain.kept();
  return kept.count() >= backlog_ && kept.first + kept.count() < settings_.kept();
}

bool Chains::backed_up() const {
  return std::ranges::any_of(chains_, [&](const Chain& chain) { return IsFull(chain); });
}

Tally Chains::total() const {
  Tally total = {.gradients = start_gradients_};
  for (const Chain& chain : chains_) {
    total.iterations += chain.tally().iterations;
    total.gradients += chain.tally().gradients;
    total.divergences += chain.tally().divergences;
    total.at_max_tree_depth += chain.tally().at_max_tree_depth;
  }
  return total;
}

}  // namespace gradport::sampling
