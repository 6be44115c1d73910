// A row's variance is g' C g, for its gradient g in the effects and their covariance C. There may
// be a million of each, but a row seldom uses more than a few effects.
#include "core/inference/results/effects.h"

#include <Eigen/SparseCore>
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/inference/resampling.h"

namespace gradport::inference {
namespace {

using Sparse = Eigen::SparseMatrix<double, Eigen::ColMajor, int64_t>;
using Triplets = std::vector<Eigen::Triplet<double, int64_t>>;
using Positions = std::vector<int64_t>;
using RowMask = Eigen::Array<bool, Eigen::Dynamic, 1>;

constexpr size_t kMostProbesEach = 2'000;  // Effects that get a pass of their own.
constexpr int64_t kMostSolves = 100;
constexpr size_t kMostEntries = size_t{1} << 25;  // Of a sparse matrix here.
constexpr double kMostPairs = 1e9;

// The runs of a parameter along its longest axis, which is that of its groups.
std::vector<Positions> RunsOf(const Part& part) {
  if (part.size() == 0) return {};
  int64_t length = 1;
  int64_t stride = 1;
  for (int64_t after = part.size(); const int64_t extent : part.shape) {
    after /= extent;
    if (extent > length) std::tie(length, stride) = std::pair(extent, after);
  }
  std::vector<Positions> runs(part.size() / length);
  for (int64_t k = 0; k < part.size(); ++k) {
    runs[k / (length * stride) * stride + k % stride].push_back(part.offset + k);
  }
  return runs;
}

// Finds the gradients of some rows by forward passes.
class GradientFinder {
 public:
  GradientFinder(const Quantities& quantities, const Vector& point, RowMask wanted)
      : quantities_(quantities), point_(point), wanted_(std::move(wanted)) {}

  // A row that uses one element of the run shows its slope in one pass, and its place in a second.
  // A third, in a random direction, finds the rows that use more.
  absl::Status Add(const Positions& run) {
    const auto size = std::ssize(run);
    const std::vector<double> random = RandomStart(/*seed=*/0, /*item=*/0, size);
    GP_ASSIGN_OR_RETURN(const Vector slopes, Along(run, [](int64_t) { return 1.0; }));
    GP_ASSIGN_OR_RETURN(const Vector placed, Along(run, [](int64_t k) { return k + 1.0; }));
    GP_ASSIGN_OR_RETURN(const Vector probed, Along(run, [&](int64_t k) { return random[k]; }));
    Positions others;
    for (int64_t row = 0; row < wanted_.size(); ++row) {
      if (!wanted_[row] || (slopes[row] == 0 && probed[row] == 0)) continue;
      const double place = std::round(placed[row] / slopes[row]) - 1;
      const bool alone = place >= 0 && place < static_cast<double>(size) &&
                         std::abs(probed[row] / slopes[row] - random[std::lround(place)]) < 1e-6;
      if (alone) {
        Note(row, run[std::lround(place)], slopes[row]);
      } else {
        others.push_back(row);
      }
    }
    return others.empty() ? absl::OkStatus() : AddEach(run, others);
  }

  // With a column for each row.
  Sparse Gradients() const {
    Sparse gradients(point_.size(), wanted_.size());
    gradients.setFromTriplets(entries_.begin(), entries_.end());
    return gradients;
  }
  const RowMask& found() const { return wanted_; }

 private:
  absl::Status AddEach(const Positions& run, const Positions& rows) {
    if (run.size() > kMostProbesEach) {
      for (const int64_t row : rows) wanted_[row] = false;
      return absl::OkStatus();
    }
    for (const int64_t position : run) {
      GP_ASSIGN_OR_RETURN(const Vector slopes,
                          quantities_.Along(point_, Vector::Unit(point_.size(), position)));
      for (const int64_t row : rows) {
        if (slopes[row] != 0) Note(row, position, slopes[row]);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Vector> Along(const Positions& run,
                               absl::FunctionRef<double(int64_t)> element) const {
    Vector tangent = Vector::Zero(point_.size());
    for (int64_t k = 0; k < std::ssize(run); ++k) tangent[run[k]] = element(k);
    return quantities_.Along(point_, tangent);
  }

  void Note(int64_t row, int64_t position, double slope) {
    if (entries_.size() < kMostEntries) {
      entries_.emplace_back(position, row, slope);
    } else {
      wanted_[row] = false;
    }
  }

  const Quantities& quantities_;
  const Vector& point_;
  RowMask wanted_;  // A row that cannot be served drops out.
  Triplets entries_;
};

Positions UsedBy(const Sparse& gradients) {
  std::vector<bool> is_used(gradients.rows());
  for (int64_t k = 0; k < gradients.nonZeros(); ++k) is_used[gradients.innerIndexPtr()[k]] = true;
  Positions used;
  for (int64_t position = 0; position < gradients.rows(); ++position) {
    if (is_used[position]) used.push_back(position);
  }
  return used;
}

// Takes a few rows that use many effects, as a total does, out of `gradients`. Each costs a solve.
absl::StatusOr<Vector> OfLongRows(Sparse& gradients, const Effects& effects) {
  Vector variances = Vector::Zero(gradients.cols());
  Positions rows;
  for (int64_t row = 0; row < gradients.cols(); ++row) {
    if (gradients.col(row).nonZeros() > kMostSolves) rows.push_back(row);
  }
  if (std::ssize(rows) > kMostSolves) return variances;
  for (const int64_t row : rows) {
    const Vector gradient = gradients.col(row);
    GP_ASSIGN_OR_RETURN(const Vector solved, effects.times_covariance(gradient));
    variances[row] = gradient.dot(solved);
  }
  gradients.prune(
      [&](int64_t, int64_t row, double) { return !std::ranges::binary_search(rows, row); });
  return variances;
}

absl::StatusOr<Vector> BySolving(const Sparse& gradients, const Positions& used,
                                 const Effects& effects) {
  Vector variances = Vector::Zero(gradients.cols());
  for (const int64_t position : used) {
    const Vector unit = Vector::Unit(gradients.rows(), position);
    GP_ASSIGN_OR_RETURN(const Vector column, effects.times_covariance(unit));
    variances += Vector(gradients.transpose() * unit).cwiseProduct(gradients.transpose() * column);
  }
  return variances;
}

// Needs the covariance only of pairs of effects that meet in a row.
absl::StatusOr<Vector> ByPairs(const Sparse& gradients, double used, const Effects& effects) {
  Vector variances = Vector::Constant(gradients.cols(), NAN);
  double pairs = 0;
  for (int64_t row = 0; row < gradients.cols(); ++row)
    pairs += std::pow(gradients.col(row).nonZeros(), 2);
  if (!effects.covariances || pairs > kMostPairs || std::min(pairs, used * used) > kMostEntries)
    return variances;

  Sparse covariance = gradients * Sparse(gradients.transpose());  // At first, only its pattern.
  std::vector<Conditional::Entry> entries;
  for (int64_t column = 0; column < covariance.cols(); ++column) {
    for (Sparse::InnerIterator entry(covariance, column); entry; ++entry)
      entries.push_back({entry.row(), column});
  }
  GP_ASSIGN_OR_RETURN(const std::vector<double> values, effects.covariances(entries));
  std::ranges::copy(values, covariance.valuePtr());

  for (int64_t row = 0; row < gradients.cols(); ++row) {
    if (row % 1024 == 0) GP_RETURN_IF_ERROR(InterruptScope::Check());
    variances[row] = 0;
    for (Sparse::InnerIterator a(gradients, row); a; ++a) {
      for (Sparse::InnerIterator b(gradients, row); b; ++b)
        variances[row] += a.value() * covariance.coeff(b.row(), a.row()) * b.value();
    }
  }
  return variances;
}

absl::StatusOr<Vector> ByGradients(const Quantities& quantities, const Vector& point,
                                   const Effects& effects, const std::set<std::string>& names,
                                   const RowMask& wanted) {
  GradientFinder finder(quantities, point, wanted);
  for (const std::string& name : names) {
    for (const Positions& run : RunsOf(quantities.PartOf(name))) {
      GP_RETURN_IF_ERROR(finder.Add(run));
    }
  }
  Sparse gradients = finder.Gradients();
  GP_ASSIGN_OR_RETURN(const Vector of_long, OfLongRows(gradients, effects));
  const Positions used = UsedBy(gradients);
  GP_ASSIGN_OR_RETURN(const Vector of_short,
                      std::ssize(used) <= kMostSolves
                          ? BySolving(gradients, used, effects)
                          : ByPairs(gradients, static_cast<double>(used.size()), effects));
  return Vector(finder.found().select(of_long + of_short, NAN));
}

}  // namespace

absl::StatusOr<Vector> ConditionalVariances(const Quantities& quantities, const Vector& point,
                                            const Effects& effects) {
  Vector variances = Vector::Zero(quantities.rows());
  if (effects.variances.size() > 0) {
    GP_ASSIGN_OR_RETURN(variances, quantities.Along(point, effects.variances.cwiseSqrt()));
    variances = variances.cwiseAbs2();
  }
  // That is right for the rows that use no effect, or are one. These are the others.
  RowMask mixed = RowMask::Constant(quantities.rows(), false);
  std::set<std::string> names;
  for (const Quantities::Array& array : quantities.arrays()) {
    if (array.elementwise && effects.variances.size() > 0) continue;
    for (const std::string& name : array.uses) {
      if (!effects.names.contains(name)) continue;
      names.insert(name);
      mixed.segment(array.row, array.size()) = true;
      if (array.link_row >= 0) mixed.segment(array.link_row, array.size()) = true;
    }
  }
  if (names.empty()) return variances;
  const absl::StatusOr<Vector> found = ByGradients(quantities, point, effects, names, mixed);
  if (absl::IsResourceExhausted(found.status())) return Vector(mixed.select(NAN, variances));
  GP_RETURN_IF_ERROR(found.status());
  return Vector(mixed.select(*found, variances));
}

absl::StatusOr<Vector> AsVector(const absl::StatusOr<std::vector<double>>& numbers) {
  GP_RETURN_IF_ERROR(numbers.status());
  return Vector(Eigen::Map<const Vector>(numbers->data(), std::ssize(*numbers)));
}

}  // namespace gradport::inference
