#include "core/inference/verdict.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "core/inference/curvature.h"

namespace gradport::inference {
namespace {

class Examination {
 public:
  Examination(Search& search, const Point& point)
      : search_(search), point_(point), noise_(search.Noise(point)) {}

  double noise() const { return noise_; }

  // Whether the value is a parabola along `direction`, whose curvature should be 1. The noise is
  // only an estimate, so longer strides get their chance too.
  bool IsBowl(const Vector& direction) {
    for (const double rise :
         {kVisible * noise_, 1e2 * kVisible * noise_, 1e4 * kVisible * noise_}) {
      if (RisesBy(rise, direction)) return true;
    }
    return false;
  }

  // Whether the value rises by about `rise` on both sides, where a curvature of 1 says it should.
  bool RisesBy(double rise, const Vector& direction) {
    const auto agrees = [&](double sign) {
      const double found = Rise(sign * std::sqrt(2 * rise) * direction);
      return found > rise / 2 && found < rise * 2;
    };
    return agrees(1) && agrees(-1);
  }

  // Looks far along `direction`, on the side that takes variable `j` away from zero.
  std::optional<Outcome> FollowOutwards(const Vector& direction, int64_t j) {
    const Vector stride = direction * (point_.x[j] / direction[j]);
    const double doubt = kVisible * noise_;
    const double first = Rise(stride);
    if (!(first <= doubt)) return std::nullopt;
    if (first < -doubt && Rise(1e12 * stride) < 1e9 * first) return Outcome::kUnbounded;
    const bool levels_off = std::abs(Rise(2 * stride) - first) <= 1e-3 * std::abs(first) + doubt;
    const double behind = Rise(-stride);
    if (levels_off && behind > doubt && std::isfinite(behind)) return Outcome::kRunsAway;
    return std::nullopt;
  }

 private:
  double Rise(const Vector& change) { return search_.At(point_.x + change).value - point_.value; }

  Search& search_;
  const Point& point_;
  const double noise_;
};

int64_t Largest(const Vector& vector) {
  int64_t position = 0;
  vector.cwiseAbs().maxCoeff(&position);
  return position;
}

// The variables that take a real part in a direction.
void AddSuspects(const Vector& scaled, std::set<int64_t>& suspects) {
  const double threshold = 0.02 * scaled.cwiseAbs().maxCoeff();
  for (int64_t j = 0; j < scaled.size(); ++j) {
    if (std::abs(scaled[j]) > threshold) suspects.insert(j);
  }
}

struct Findings {
  bool stationary = false;
  std::vector<Vector> doubtful;  // Directions along which the value is no bowl.
  Matrix covariance_root;
};

// The direction, of curvature 1, in which variable `j` moves and the others follow at least cost.
Vector Profile(const Matrix& root, int64_t j) {
  return root * Vector(root.row(j)).stableNormalized();
}

Findings ExamineDense(const Curvature& curvature, const Point& point, Examination& examination) {
  const auto& [eigenvalues, eigenvectors] = curvature.spectrum();
  const Matrix axes = curvature.scales().asDiagonal() * eigenvectors;
  const Matrix root =
      axes * curvature.Curvatures().cwiseAbs().cwiseSqrt().cwiseInverse().asDiagonal();
  const Vector pull = root.transpose() * point.gradient;

  Findings findings = {.stationary = pull.squaredNorm() <= kVisible * examination.noise(),
                       .covariance_root = root};
  for (int64_t k = 0; k < axes.cols(); ++k) {
    if (eigenvalues[k] <= 0) findings.doubtful.emplace_back(axes.col(k));
  }
  if (!findings.doubtful.empty()) return findings;
  const auto examine = [&](const Vector& direction) {
    if (!examination.IsBowl(direction)) findings.doubtful.push_back(direction);
  };
  for (int64_t j = 0; j < root.rows(); ++j) examine(Profile(root, j));
  if (!pull.isZero(0)) examine(root * pull.stableNormalized());  // Newton's own direction.
  return findings;
}

// Columns that are collinear but for their rounding give a very weak direction, as calendar years
// do. An estimate many standard errors along it shows that it is real.
std::vector<int64_t> BarelyDetermined(const Curvature& curvature, const Vector& x) {
  const auto& [eigenvalues, eigenvectors] = curvature.spectrum();
  std::set<int64_t> suspects;
  for (int64_t k = 0; k < eigenvalues.size(); ++k) {
    if (eigenvalues[k] > curvature.resolution()) continue;
    const double along = eigenvectors.col(k).dot(x.cwiseQuotient(curvature.scales()));
    if (std::abs(along) * std::sqrt(eigenvalues[k]) < 5) AddSuspects(eigenvectors.col(k), suspects);
  }
  return {suspects.begin(), suspects.end()};
}

// While some variables run away, the others settle as they would without the rows that are
// predicted perfectly. A curvature that only those rows give is vanishing, and the parabola that it
// promises ends long before a twentieth of a standard error.
Uncertainty OfThoseThatStay(const Matrix& root, Examination& examination) {
  Matrix loose(root.rows(), root.cols());
  int64_t count = 0;
  for (int64_t j = 0; j < root.rows(); ++j) {
    const Vector profile = Profile(root, j);
    if (examination.RisesBy(1e-3, profile) && examination.IsBowl(profile)) continue;
    loose.col(count++) = profile;
  }
  if (count == 0 || count == root.rows()) return {};
  return {root, loose.leftCols(count)};
}

// Solving for a random gradient brings out the weakest directions, as in inverse iteration.
Findings ExamineLarge(Search& search, const Curvature& curvature, const Point& point,
                      Examination& examination) {
  Findings findings;
  const auto solve = [&](const Vector& gradient) {
    const double slope = curvature.scales().cwiseProduct(gradient).norm();
    return curvature.Solve(gradient, slope / LeastCurvature(search));
  };
  const auto examine = [&](const Vector& gradient) {
    Step step = solve(gradient);
    if (!step.interior || step.flat ||
        !examination.IsBowl(step.change / std::sqrt(2 * step.gain))) {
      // Solving again leaves less of the sound directions in it.
      const Vector scaled = step.change.cwiseQuotient(curvature.scales()).stableNormalized();
      findings.doubtful.push_back(solve(scaled.cwiseQuotient(curvature.scales())).change);
    }
    return step;
  };
  const double slope = curvature.scales().cwiseProduct(point.gradient).squaredNorm();
  findings.stationary = slope <= kVisible * examination.noise();
  if (slope > 0) {
    const Step newton = examine(point.gradient);
    if (newton.interior) findings.stationary = 2 * newton.gain <= kVisible * examination.noise();
  }
  // Newton's direction may miss a slope along these, under the rounding of the other slopes.
  const Step weakest = examine(search.Draw().cwiseQuotient(curvature.scales()));
  if (findings.doubtful.empty()) {
    const double pull = point.gradient.dot(weakest.change) / std::sqrt(2 * weakest.gain);
    findings.stationary &= pull * pull <= kVisible * examination.noise();
  }
  return findings;
}

}  // namespace

bool Escapes(Search& search, const Point& point, const Vector& heading) {
  Examination examination(search, point);
  return examination.FollowOutwards(point.x, Largest(point.x)) ||
         examination.FollowOutwards(heading, Largest(heading));
}

Solution Judge(Search& search, Point point) {
  Solution solution = {.point = point};
  // Beyond this, squares of values would overflow the arithmetic.
  if (point.value < -std::pow(search.epsilon(), -5)) {
    solution.outcome = Outcome::kUnbounded;
    return solution;
  }
  const Curvature curvature(search, point.x);
  Examination examination(search, point);
  Findings findings;
  if (curvature.finite()) {
    findings = search.dense() ? ExamineDense(curvature, point, examination)
                              : ExamineLarge(search, curvature, point, examination);
  }
  if (findings.stationary && findings.doubtful.empty()) {
    solution.outcome = Outcome::kConverged;
    solution.suspects = BarelyDetermined(curvature, point.x);
    solution.uncertainty.root = std::move(findings.covariance_root);
    return solution;
  }

  std::set<int64_t> suspects;
  const auto follow = [&](const Vector& direction) {
    const Vector scaled = direction.cwiseQuotient(curvature.scales());
    const int64_t leader = Largest(scaled);
    std::optional<Outcome> outcome = examination.FollowOutwards(direction, leader);
    // Beside a column that is far from zero, an intercept's sign does not show which way it runs.
    Vector others = scaled;
    others[leader] = 0;
    if (!outcome && !others.isZero(0)) {
      outcome = examination.FollowOutwards(direction, Largest(others));
    }
    if (!outcome) return;
    solution.outcome = *outcome;
    AddSuspects(scaled, suspects);
  };
  const Step newton = curvature.finite()
                          ? curvature.Solve(point.gradient, 1e4 * std::sqrt(std::abs(point.value)))
                          : Step{};
  for (const Vector& direction : findings.doubtful) follow(direction);
  // Those that could double unnoticed.
  const Vector idle = (curvature.scales().array() > 1e2 * point.x.array().abs()).select(point.x, 0);
  if (suspects.empty() && !idle.isZero(0)) follow(idle);
  if (suspects.empty()) follow(point.x);
  if (suspects.empty() && newton.length > 0) follow(newton.change);

  if (suspects.empty() && findings.stationary) {
    solution.outcome = Outcome::kSingular;
    for (const Vector& direction : findings.doubtful) {
      AddSuspects(direction.cwiseQuotient(curvature.scales()), suspects);
    }
  } else if (suspects.empty()) {
    const Vector downhill = -curvature.scales().cwiseAbs2().cwiseProduct(point.gradient);
    const double slope = -downhill.dot(point.gradient);
    const double wanted_gain = 1e4 * kVisible * examination.noise();
    if (slope > 0) solution.obstacle = search.At(point.x + wanted_gain / slope * downhill).failure;
  }
  if (solution.outcome == Outcome::kRunsAway) {
    solution.uncertainty = OfThoseThatStay(findings.covariance_root, examination);
  }
  solution.suspects.assign(suspects.begin(), suspects.end());
  return solution;
}

}  // namespace gradport::inference
