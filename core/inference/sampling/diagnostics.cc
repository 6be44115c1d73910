#include "core/inference/sampling/diagnostics.h"

#include <algorithm>
#include <bit>
#include <complex>
#include <limits>
#include <unsupported/Eigen/FFT>
#include <unsupported/Eigen/SpecialFunctions>
#include <utility>

#include "core/inference/sampling/target.h"

namespace gradport::sampling {
namespace {

double SampleVariance(const Eigen::Ref<const Vector>& x) {
  return (x.array() - x.mean()).square().sum() / static_cast<double>(x.size() - 1);
}

// Interpolates between neighbours, as NumPy and R do by default.
double Quantile(const std::vector<double>& sorted, double probability) {
  const double place = probability * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(place);
  const double gap = sorted[std::min(below + 1, sorted.size() - 1)] - sorted[below];
  return sorted[below] + (place - static_cast<double>(below)) * gap;
}

// Each value with its position, in rising order.
using Ranking = std::vector<std::pair<double, int64_t>>;

Ranking Rank(const Matrix& values) {
  Ranking ranking(values.size());
  for (int64_t k = 0; k < values.size(); ++k) ranking[k] = {values(k), k};
  std::ranges::sort(ranking, {}, &Ranking::value_type::first);
  return ranking;
}

// The ranking of the distances from the median. Those of each half are in order already.
Ranking Fold(Ranking ranking) {
  const auto middle = ranking.begin() + std::ssize(ranking) / 2;
  const double median = (middle[-1].first + middle->first) / 2;
  for (auto& [value, position] : ranking) value = std::abs(value - median);
  std::reverse(ranking.begin(), middle);
  std::ranges::inplace_merge(ranking, middle, {}, &Ranking::value_type::first);
  return ranking;
}

// Equal values share the mean of their ranks.
Matrix NormalScores(const Ranking& ranking, const std::vector<double>& scores, int64_t chains) {
  Matrix normal(std::ssize(ranking) / chains, chains);
  for (size_t begin = 0, end = 0; begin < ranking.size(); begin = end) {
    while (end < ranking.size() && ranking[end].first == ranking[begin].first) ++end;
    for (size_t k = begin; k < end; ++k) normal(ranking[k].second) = scores[begin + end - 1];
  }
  return normal;
}

// Of chains of equal length, each a column.
class Mixing {
 public:
  explicit Mixing(Matrix chains) : centred_(std::move(chains)) {
    const Vector means = centred_.colwise().mean();
    centred_.rowwise() -= means.transpose();
    const double biased = Autocovariance(0);
    const auto length = static_cast<double>(centred_.rows());
    within_ = biased * length / (length - 1);
    total_ = biased + SampleVariance(means);
  }

  double RHat() const { return std::sqrt(total_ / within_); }

  // Geyer's estimate: it adds autocorrelations in pairs, for as long as those are positive, and
  // lets no pair exceed the one before.
  double EffectiveSize() {
    const auto size = static_cast<double>(centred_.size());
    if (total_ == 0) return size;
    double even = 1, pair = even + Autocorrelation(1), least = pair, sum = 0;
    for (int64_t lag = 2; lag < centred_.rows() - 2 && pair > 0; lag += 2) {
      least = std::min(least, pair);
      sum += least;
      even = Autocorrelation(lag);
      pair = even + Autocorrelation(lag + 1);
    }
    const double time = 2 * sum - 1 + (even > 0 || pair >= 0 ? even : 0);
    return size / std::max(time, 1 / std::log10(size));
  }

 private:
  double Autocorrelation(int64_t lag) { return 1 - (within_ - Autocovariance(lag)) / total_; }

  // The mean over the chains. Most scalars need only a few lags, which cost less one by one.
  double Autocovariance(int64_t lag) {
    constexpr int64_t kFewLags = 100;
    const auto size = static_cast<double>(centred_.size());
    if (lag >= kFewLags) {
      if (lagged_sums_.empty()) lagged_sums_ = AllLaggedSums();
      return lagged_sums_[lag] / size;
    }
    const int64_t overlap = centred_.rows() - lag;
    double sum = 0;
    for (const auto& chain : centred_.colwise())
      sum += chain.head(overlap).dot(chain.tail(overlap));
    return sum / size;
  }

  std::vector<double> AllLaggedSums() const {
    Eigen::FFT<double> fft;
    std::vector<double> padded(std::bit_ceil<size_t>(2 * centred_.rows()));
    std::vector<std::complex<double>> spectrum, power(padded.size());
    for (const auto& chain : centred_.colwise()) {
      std::copy_n(chain.data(), chain.size(), padded.begin());
      fft.fwd(spectrum, padded);
      for (size_t k = 0; k < power.size(); ++k) power[k] += std::norm(spectrum[k]);
    }
    fft.inv(padded, power);
    return padded;
  }

  Matrix centred_;
  std::vector<double> lagged_sums_;
  double within_ = 0;  // The variance within a chain, and that of all draws.
  double total_ = 0;
};

}  // namespace

Diagnostics::Diagnostics(int chains, int64_t length) : chains_(chains), length_(length) {
  const int64_t count = 2 * chains * (length / 2);
  for (int64_t halves = 0; halves < 2 * count - 1; ++halves) {
    const double rank = 1 + static_cast<double>(halves) / 2;
    scores_.push_back(Eigen::numext::ndtri((rank - 0.375) / (static_cast<double>(count) + 0.25)));
  }
}

Statistics Diagnostics::Of(absl::Span<const double> draws) const {
  Statistics found;
  if (draws.empty()) return found;
  const Vector all = Vector::Map(draws.data(), std::ssize(draws));
  found.mean = all.mean();
  if (!all.allFinite()) return found;

  // Splitting each chain in two shows one that drifts. A middle draw is left out.
  const int64_t half = length_ / 2;
  Matrix split(half, 2 * chains_);
  for (int chain = 0; chain < chains_; ++chain) {
    split.col(2 * chain) = all.segment(chain * length_, half);
    split.col(2 * chain + 1) = all.segment((chain + 1) * length_ - half, half);
  }
  const Ranking ranking = Rank(split);
  std::vector<double> sorted;
  sorted.reserve(draws.size());
  for (const auto& [value, position] : ranking) sorted.push_back(value);
  for (int chain = 0; chain < chains_ && length_ % 2 == 1; ++chain) {
    const double middle = all[chain * length_ + half];
    sorted.insert(std::ranges::upper_bound(sorted, middle), middle);
  }
  for (size_t k = 0; k < kProbabilities.size(); ++k) {
    found.quantiles[k] = Quantile(sorted, kProbabilities[k]);
  }
  // A constant may carry rounding, as the diagonal of a correlation matrix does.
  constexpr double kRounding = 8 * std::numeric_limits<double>::epsilon();
  const double unit = std::max(-sorted.front(), sorted.back());
  if (sorted.size() > 1 && sorted.back() - sorted.front() <= kRounding * unit) {
    found.mean = found.median();
    found.sd = 0;
    if (length_ >= kShortestChain) found.mcse = 0;
    return found;
  }
  // Without the unit, the squares of very large or small draws would be out of range.
  found.sd = unit * std::sqrt(SampleVariance(all / unit));
  if (length_ < kShortestChain) return found;

  Mixing bulk(NormalScores(ranking, scores_, split.cols()));
  const Mixing spread(NormalScores(Fold(ranking), scores_, split.cols()));
  const auto of_tail = [&](double probability) {
    return Mixing((split.array() <= Quantile(sorted, probability)).cast<double>()).EffectiveSize();
  };
  found.r_hat = std::fmax(bulk.RHat(), spread.RHat());
  found.ess_bulk = bulk.EffectiveSize();
  found.ess_tail = std::min(of_tail(0.05), of_tail(0.95));
  found.mcse = found.sd / std::sqrt(Mixing(split / unit).EffectiveSize());
  return found;
}

double EnergyBfmi(absl::Span<const double> energies) {
  const int64_t changes = std::ssize(energies) - 1;
  if (changes < 1) return NAN;
  const Vector energy = Vector::Map(energies.data(), changes + 1);
  return (energy.tail(changes) - energy.head(changes)).array().square().mean() /
         SampleVariance(energy);
}

}  // namespace gradport::sampling
