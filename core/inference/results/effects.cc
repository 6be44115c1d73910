// A row's variance is g' C g, for its gradient g in the effects and their covariance C. There may
// be a million of each, but a row seldom uses more than a few effects.
#include "core/inference/results/effects.h"

#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <optional>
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

// The runs of a parameter along its longest axis, which is that of its groups.
std::vector<Positions> RunsOf(const Piece& piece) {
  if (piece.size() == 0) return {};
  int64_t length = 1;
  int64_t stride = 1;
  for (int64_t after = piece.size(); const int64_t extent : piece.shape) {
    after /= extent;
    if (extent > length) std::tie(length, stride) = std::pair(extent, after);
  }
  std::vector<Positions> runs(piece.size() / length);
  for (int64_t k = 0; k < piece.size(); ++k) {
    runs[k / (length * stride) * stride + k % stride].push_back(piece.offset + k);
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
  const std::set<int64_t> used(gradients.innerIndexPtr(),
                               gradients.innerIndexPtr() + gradients.nonZeros());
  return {used.begin(), used.end()};
}

absl::StatusOr<Vector> BySolving(const Sparse& gradients, const Positions& used,
                                 const LinearMap& times_covariance) {
  Vector variances = Vector::Zero(gradients.cols());
  for (const int64_t position : used) {
    const Vector unit = Vector::Unit(gradients.rows(), position);
    GP_ASSIGN_OR_RETURN(const Vector column, times_covariance(unit));
    variances += Vector(gradients.transpose() * unit).cwiseProduct(gradients.transpose() * column);
  }
  return variances;
}

// The `used` columns of the inverse of a Cholesky factor. That of j has entries only on the path
// from j to the root of the elimination tree. Nothing if they are too many.
absl::StatusOr<std::optional<Sparse>> InverseColumns(const Sparse& lower, const Positions& used,
                                                     absl::Span<const int64_t> order) {
  Triplets entries;
  Vector work = Vector::Zero(lower.rows());
  for (const int64_t position : used) {
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    if (entries.size() > kMostEntries) return std::nullopt;
    work[order[position]] = 1;
    for (int64_t node = order[position]; node >= 0;) {
      Sparse::InnerIterator entry(lower, node);
      const double solved = std::exchange(work[node], 0) / entry.value();
      entries.emplace_back(node, position, solved);
      node = ++entry ? entry.row() : -1;
      for (; entry; ++entry) work[entry.row()] -= entry.value() * solved;
    }
  }
  Sparse inverse(lower.rows(), lower.cols());
  inverse.setFromTriplets(entries.begin(), entries.end());
  return inverse;
}

absl::StatusOr<Vector> ByFactoring(const Sparse& gradients, const Positions& used,
                                   const LowerTriangle& precision) {
  const int64_t size = gradients.rows();
  Triplets entries;
  std::vector<bool> is_effect(size);
  for (size_t k = 0; k < precision.values.size(); ++k) {
    const auto [column, row] = std::minmax(precision.rows[k], precision.columns[k]);
    entries.emplace_back(row, column, precision.values[k]);
    is_effect[row] = true;
  }
  for (int64_t k = 0; k < size; ++k) {
    if (!is_effect[k]) entries.emplace_back(k, k, 1);
  }
  Sparse matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  const Eigen::SimplicialLLT<Sparse, Eigen::Lower, Eigen::AMDOrdering<int64_t>> factor(matrix);

  Vector variances = Vector::Constant(gradients.cols(), NAN);
  if (factor.info() != Eigen::Success) return variances;
  GP_ASSIGN_OR_RETURN(
      const std::optional<Sparse> inverse,
      InverseColumns(factor.matrixL().nestedExpression(), used, factor.permutationP().indices()));
  for (int64_t row = 0; inverse && row < gradients.cols(); ++row) {
    if (row % 1024 == 0) GP_RETURN_IF_ERROR(InterruptScope::Check());
    Eigen::SparseVector<double, 0, int64_t> solved(size);
    for (Sparse::InnerIterator entry(gradients, row); entry; ++entry) {
      solved += entry.value() * inverse->col(entry.row());
    }
    variances[row] = solved.squaredNorm();
  }
  return variances;
}

absl::StatusOr<Vector> ByGradients(const Quantities& quantities, const Vector& point,
                                   const Effects& effects, const std::set<std::string>& names,
                                   const RowMask& wanted) {
  GradientFinder finder(quantities, point, wanted);
  for (const std::string& name : names) {
    for (const Positions& run : RunsOf(quantities.PieceOf(name))) {
      GP_RETURN_IF_ERROR(finder.Add(run));
    }
  }
  const Sparse gradients = finder.Gradients();
  const Positions used = UsedBy(gradients);
  Vector variances = Vector::Constant(quantities.rows(), NAN);
  if (used.empty() || (effects.times_covariance && std::ssize(used) <= kMostSolves)) {
    GP_ASSIGN_OR_RETURN(variances, BySolving(gradients, used, effects.times_covariance));
  } else if (effects.precision) {
    GP_ASSIGN_OR_RETURN(const LowerTriangle precision, effects.precision());
    GP_ASSIGN_OR_RETURN(variances, ByFactoring(gradients, used, precision));
  }
  return Vector(finder.found().select(variances, NAN));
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
  GP_ASSIGN_OR_RETURN(const Vector found, ByGradients(quantities, point, effects, names, mixed));
  return Vector(mixed.select(found, variances));
}

}  // namespace gradport::inference
