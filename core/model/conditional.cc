#include "core/model/conditional.h"

#include <numeric>
#include <utility>

#include "core/base/status.h"
#include "core/cholesky/triangle.h"
#include "core/model/marginal_point.h"

namespace gradport {
namespace {

std::vector<int64_t> PositionsOf(const std::vector<Stretch>& stretches) {
  std::vector<int64_t> positions;
  for (const auto& [offset, size] : stretches) {
    for (int64_t k = 0; k < size; ++k) positions.push_back(offset + k);
  }
  return positions;
}

class AtMode final : public Conditional {
 public:
  AtMode(std::shared_ptr<const Integral> integral, MarginalPoint point, std::shared_ptr<void> kept)
      : integral_(std::move(integral)),
        kept_(std::move(kept)),
        at_(std::move(point)),
        marginal_(*integral_->marginal),
        flat_(PositionsOf(integral_->flat_in_joint)),
        modes_(PositionsOf(integral_->modes_in_joint)),
        point_(Joint(at_.solution().modes, at_.numbers())) {}

  const Vector& point() const final { return point_; }

  absl::StatusOr<Vector> Along(absl::Span<const double> direction) const final {
    GP_ASSIGN_OR_RETURN(const Vector moved, marginal_.Along(at_.call(), at_.solution(), direction));
    return Joint(moved, direction);
  }

  absl::StatusOr<Vector> Variances() const final {
    GP_ASSIGN_OR_RETURN(const auto inverse, at_.solution().mode.factor->Invert());
    return Fetch(inverse.diagonal);
  }

  absl::StatusOr<Vector> Covariances(absl::Span<const Entry> entries) const final {
    std::vector<int32_t> unknown_at(point_.size(), -1);
    for (int32_t k = 0; k < modes_.size(); ++k) unknown_at[modes_[k]] = k;
    GP_ASSIGN_OR_RETURN(Vector terms, Terms());
    cholesky::Pattern pattern = marginal_.pattern();
    if (terms.size() + entries.size() > cholesky::kMaxTerms)
      return absl::ResourceExhaustedError("too many covariances of integrated parameters");
    std::vector<size_t> asked;
    for (size_t k = 0; k < entries.size(); ++k) {
      const int32_t row = unknown_at[entries[k].row], column = unknown_at[entries[k].column];
      if (row < 0 || column < 0) continue;
      pattern.rows.push_back(row);
      pattern.columns.push_back(column);
      asked.push_back(k);
    }
    const size_t first = terms.size();
    terms.resize(pattern.rows.size());

    const BoundData& data = *integral_->data;
    GP_ASSIGN_OR_RETURN(const auto solver,
                        cholesky::Solver::Create(*data.device, pattern, data.limits, data.plan));
    GP_ASSIGN_OR_RETURN(const cholesky::Vector values, solver->Put(terms));
    GP_ASSIGN_OR_RETURN(const auto factor, solver->Factorize(values, 0));
    if (factor->failed_at >= 0) return Invalid("the integrated parameters are barely determined");
    GP_ASSIGN_OR_RETURN(const auto inverse, factor->Invert());
    GP_ASSIGN_OR_RETURN(terms, solver->Get(inverse.at_terms));
    Vector covariances(entries.size());
    for (size_t k = 0; k < asked.size(); ++k) covariances[asked[k]] = terms[first + k];
    return covariances;
  }

  absl::StatusOr<Vector> Solve(absl::Span<const double> vector) const final {
    Vector own(modes_.size());
    for (size_t k = 0; k < own.size(); ++k) own[k] = vector[modes_[k]];
    GP_ASSIGN_OR_RETURN(const cholesky::Vector side, marginal_.solver().Put(own));
    GP_ASSIGN_OR_RETURN(const auto solution, at_.solution().mode.factor->Solve(side));
    return Fetch(solution.x);
  }

  absl::StatusOr<std::vector<Entry>> Precision() const final {
    GP_ASSIGN_OR_RETURN(const Vector terms, Terms());
    std::vector<int32_t> order(modes_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto [below, slot] = cholesky::TriangleOf(marginal_.pattern(), order);
    Vector sums(order.size() + below.items.size());
    for (size_t k = 0; k < terms.size(); ++k) sums[slot[k]] += terms[k];
    std::vector<Entry> entries;
    for (size_t column = 0, next = order.size(); column < order.size(); ++column) {
      entries.push_back({modes_[column], modes_[column], sums[column]});
      for (const int32_t row : below[column])
        entries.push_back({modes_[row], modes_[column], sums[next++] / 2});
    }
    return entries;
  }

  int64_t most_entries() const final {
    const auto size = std::ssize(modes_);
    return std::min(std::ssize(marginal_.pattern().rows), size * (size + 1) / 2);
  }

 private:
  // Without `flat`, it has zeros there.
  Vector Joint(absl::Span<const double> modes, absl::Span<const double> flat = {}) const {
    Vector joint(flat_.size() + modes_.size());
    for (size_t k = 0; k < flat.size(); ++k) joint[flat_[k]] = flat[k];
    for (size_t k = 0; k < modes.size(); ++k) joint[modes_[k]] = modes[k];
    return joint;
  }

  absl::StatusOr<Vector> Fetch(const cholesky::Vector& vector) const {
    GP_ASSIGN_OR_RETURN(const Vector numbers, marginal_.solver().Get(vector));
    return Joint(numbers);
  }

  absl::StatusOr<Vector> Terms() const {
    GP_ASSIGN_OR_RETURN(const auto there, marginal_.Expand(at_.call(), at_.solution().mode.at));
    return marginal_.solver().Get(there.terms);
  }

  const std::shared_ptr<const Integral> integral_;
  const std::shared_ptr<void> kept_;
  const MarginalPoint at_;
  const laplace::Marginal& marginal_;
  const std::vector<int64_t> flat_, modes_;  // Their positions in the joint vector.
  const Vector point_;
};

}  // namespace

std::unique_ptr<const Conditional> ConditionalOf(std::shared_ptr<const Integral> integral,
                                                 MarginalPoint point, std::shared_ptr<void> kept) {
  return std::make_unique<const AtMode>(std::move(integral), std::move(point), std::move(kept));
}

}  // namespace gradport
