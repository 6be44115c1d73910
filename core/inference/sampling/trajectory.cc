#include "core/inference/sampling/trajectory.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

namespace gradport::sampling {
namespace {

constexpr double kDivergentEnergyError = 1000;

double LogAddExp(double a, double b) {
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

// Marsaglia's polar method, which gives two at once and needs no cosine.
void FillWithNormals(inference::Random& random, Vector& normals) {
  for (int64_t k = 0; k < normals.size();) {
    const double a = 2 * random.Uniform() - 1, b = 2 * random.Uniform() - 1;
    const double square = a * a + b * b;
    if (square >= 1) continue;
    const double factor = std::sqrt(-2 * std::log(square) / square);
    normals[k++] = a * factor;
    if (k < normals.size()) normals[k++] = b * factor;
  }
}

// Whether both ends of a stretch still move along its total momentum, which is `a + b`.
bool MoveApart(const Vector& first, const Vector& last, const Vector& a, const Vector& b) {
  return first.dot(a + b) > 0 && last.dot(a + b) > 0;
}

}  // namespace

void Trajectory::Begin(const Position& from, const Metric& metric, const TrajectoryShape& shape,
                       const inference::Random& random) {
  random_ = random;
  shape_ = shape;
  if (stretches_.size() < shape.max_depth) stretches_.resize(shape.max_depth);

  End& end = ends_[0];
  end.x = from.x;
  end.modes = from.modes;
  end.momentum.resize(from.x.size());
  FillWithNormals(random_, end.momentum);
  metric.Pull(from.gradient, end.force);
  ends_[1] = end;
  whole_.first = whole_.last = whole_.sum = end.momentum;
  whole_.depth = 0;

  chosen_.position = from;
  chosen_.energy = first_energy_ = end.momentum.squaredNorm() / 2 - from.lp;
  chosen_.log_weight = acceptance_sum_ = symmetric_sum_ = 0;
  steps_ = depth_ = 0;
  diverging_ = false;
  BeginSubtree();
}

void Trajectory::BeginSubtree() {
  const bool forwards = random_.Uniform() < 0.5;
  if (std::exchange(forwards_, forwards) != forwards) whole_.first.swap(whole_.last);
  length_ = 0;
  candidate_.log_weight = -std::numeric_limits<double>::infinity();
}

void Trajectory::Propose(const Metric& metric, Batch& batch, int64_t column) {
  End& end = ends_[forwards_];
  end.momentum += signed_step() / 2 * end.force;
  metric.Move(signed_step(), end.momentum, end.x);
  batch.x.col(column) = end.x;
  batch.modes.col(column) = end.modes;
}

bool Trajectory::Receive(const Metric& metric, const Batch& batch, int64_t column) {
  End& end = ends_[forwards_];
  end.modes = batch.modes.col(column);
  end.force = batch.gradient.col(column);
  metric.Pull(end.force, end.force);
  end.momentum += signed_step() / 2 * end.force;
  ++steps_;

  const double energy = end.momentum.squaredNorm() / 2 - batch.lp[column];
  const double error = energy - first_energy_;
  diverging_ = !std::isfinite(error) || error > kDivergentEnergyError;
  if (diverging_) return true;
  const double odds = std::exp(-std::abs(error));
  acceptance_sum_ += error > 0 ? odds : 1;
  symmetric_sum_ += 2 * odds / (1 + odds);

  // Within a subtree, each point is chosen in proportion to its weight.
  candidate_.log_weight = LogAddExp(candidate_.log_weight, -error);
  if (random_.Uniform() < std::exp(-error - candidate_.log_weight)) {
    batch.CopyTo(column, candidate_.position);
    candidate_.energy = energy;
  }
  if (!AddToSubtree(end.momentum)) return true;
  if (length_ < uint64_t{1} << depth_) return false;

  // Between subtrees the newer is favoured, as it lies further from the start.
  const double total = LogAddExp(chosen_.log_weight, candidate_.log_weight);
  if (random_.Uniform() < std::exp(candidate_.log_weight - chosen_.log_weight)) {
    std::swap(chosen_, candidate_);
  }
  chosen_.log_weight = total;
  if (++depth_ == shape_.max_depth || !Join(whole_, stretches_[0])) return true;
  BeginSubtree();
  return false;
}

bool Trajectory::AddToSubtree(const Vector& momentum) {
  int top = std::popcount(length_);
  Stretch& point = stretches_[top];
  point.first = point.last = point.sum = momentum;
  point.depth = 0;
  for (int joins = std::countr_zero(++length_); joins > 0; --joins, --top) {
    if (!Join(stretches_[top - 1], stretches_[top])) return false;
  }
  return true;
}

bool Trajectory::Join(Stretch& earlier, Stretch& later) const {
  // A trajectory that has gone once round passes the first test. It fails one of the others, which
  // extend each half by the nearest point of the other.
  const bool apart =
      ++earlier.depth < shape_.min_depth ||
      (MoveApart(earlier.first, later.last, earlier.sum, later.sum) &&
       (later.depth == 0 || (MoveApart(earlier.first, later.first, earlier.sum, later.first) &&
                             MoveApart(earlier.last, later.last, earlier.last, later.sum))));
  earlier.sum += later.sum;
  earlier.last.swap(later.last);
  return apart;
}

Transition Trajectory::transition() const {
  return {.lp = chosen_.position.lp,
          .energy = chosen_.energy,
          .step_size = shape_.step_size,
          .acceptance_rate = acceptance_sum_ / static_cast<double>(steps_),
          .tree_depth = depth_,
          .n_steps = steps_,
          .diverging = diverging_};
}

}  // namespace gradport::sampling
