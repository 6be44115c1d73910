#include "core/cholesky/host_solver.h"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/cholesky/triangle.h"

namespace gradport::cholesky {
namespace {

using Sparse = Eigen::SparseMatrix<double>;

absl::Span<const double> NumbersOf(const Vector& vector) {
  return std::get<HostArray>(vector).elements<double>();
}

Vector VectorOf(absl::Span<const double> numbers) {
  return HostArray{
      {DType::kFloat64, {std::ssize(numbers)}},
      {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(double)}};
}

// The lower triangle, with `slots` as in Triangle.
Sparse MatrixOf(const Lists& below, absl::Span<const double> slots) {
  const int32_t size = below.size();
  Sparse matrix(size, size);
  matrix.reserve(std::ssize(slots));
  for (int32_t column = 0, slot = size; column < size; ++column) {
    matrix.startVec(column);
    matrix.insertBack(column, column) = slots[column];
    for (const int32_t row : below[column]) matrix.insertBack(row, column) = slots[slot++];
  }
  matrix.finalize();
  return matrix;
}

Sparse OnesAt(const Lists& below) {
  return MatrixOf(below, std::vector<double>(below.size() + below.items.size(), 1));
}

std::vector<int32_t> MinimumDegreeOrder(const Pattern& pattern) {
  std::vector<int32_t> order(pattern.size());
  std::iota(order.begin(), order.end(), 0);
  const Sparse lower = OnesAt(TriangleOf(pattern, order).below);
  Eigen::AMDOrdering<int32_t>::PermutationType permutation;
  Eigen::AMDOrdering<int32_t>()(lower.selfadjointView<Eigen::Lower>(), permutation);
  return {permutation.indices().begin(), permutation.indices().end()};
}

// The entries below the factor's diagonal; nothing if they are too many. A row has one in each
// column on the ways from its own entries up the elimination tree.
std::optional<int64_t> CountFill(const Lists& below) {
  const Sparse upper = OnesAt(below).transpose();
  std::vector<int32_t> parent(below.size(), -1), visited(below.size()), counts(below.size());
  int64_t entries = 0;
  double work = 0;
  for (int32_t row = 0; row < below.size(); ++row) {
    visited[row] = row;
    for (Sparse::InnerIterator entry(upper, row); entry; ++entry) {
      for (int32_t column = entry.index(); visited[column] != row; column = parent[column]) {
        if (parent[column] < 0) parent[column] = row;
        visited[column] = row;
        work += ++counts[column];
        ++entries;
      }
    }
    if (work > kMostHostWork || entries > kMaxTerms / 4) return std::nullopt;
  }
  return entries;
}

struct Ordered {
  std::vector<int32_t> order;  // The unknown of each column.
  Triangle triangle;
};

class HostFactor final : public Factor {
 public:
  HostFactor(std::shared_ptr<const Ordered> layout, absl::Span<const double> slots)
      : layout_(std::move(layout)),
        factor_(MatrixOf(layout_->triangle.below, slots)),
        pivots_(factor_.vectorD()) {
    for (int64_t k = 0; k < pivots_.size() && failed_at < 0; ++k) {
      const bool positive = pivots_[k] > kLeastPivot * std::abs(slots[k]);
      if (!positive || std::isinf(pivots_[k])) failed_at = layout_->order[k];
      log_determinant += std::log(pivots_[k]);
    }
  }

  absl::StatusOr<Solution> Solve(const Vector& b) const final {
    const std::vector<int32_t>& order = layout_->order;
    Eigen::VectorXd ordered(order.size());
    for (size_t k = 0; k < order.size(); ++k) ordered[k] = NumbersOf(b)[order[k]];
    const Eigen::VectorXd x = factor_.solve(ordered);
    return Solution{InOwnOrder({x.data(), order.size()}), x.dot(ordered)};
  }

  // Takahashi's recurrence gives the inverse wherever the factor has an entry, from the last column
  // to the first.
  absl::StatusOr<Inverse> Invert() const final {
    const Sparse& lower = factor_.matrixL().nestedExpression();
    const int32_t *start = lower.outerIndexPtr(), *row = lower.innerIndexPtr();
    const double* value = lower.valuePtr();
    const int32_t size = layout_->triangle.below.size();
    std::vector<double> inverse(lower.nonZeros()), slots(size);
    for (int32_t column = size; column-- > 0;) {
      if (column % 1024 == 0) GP_RETURN_IF_ERROR(InterruptScope::Check());
      slots[column] = 1 / pivots_[column];
      for (int32_t e = start[column]; e < start[column + 1]; ++e) {
        inverse[e] -= slots[row[e]] * value[e];
        for (int32_t f = e + 1, at = start[row[e]]; f < start[column + 1]; ++f) {
          while (row[at] != row[f]) ++at;
          inverse[e] -= inverse[at] * value[f];
          inverse[f] -= inverse[at] * value[e];
        }
        slots[column] -= inverse[e] * value[e];
      }
    }
    for (int32_t column = 0; column < size; ++column) {
      int32_t at = start[column];
      for (const int32_t own : layout_->triangle.below[column]) {
        while (row[at] != own) ++at;
        slots.push_back(inverse[at]);
      }
    }
    std::vector<double> at_terms;
    at_terms.reserve(layout_->triangle.slot.size());
    for (const int32_t slot : layout_->triangle.slot) at_terms.push_back(slots[slot]);
    return Inverse{VectorOf(at_terms), InOwnOrder(slots)};
  }

 private:
  Vector InOwnOrder(absl::Span<const double> by_column) const {
    std::vector<double> numbers(layout_->order.size());
    for (size_t k = 0; k < numbers.size(); ++k) numbers[layout_->order[k]] = by_column[k];
    return VectorOf(numbers);
  }

  const std::shared_ptr<const Ordered> layout_;
  const Eigen::SimplicialLDLT<Sparse, Eigen::Lower, Eigen::NaturalOrdering<int32_t>> factor_;
  const Eigen::VectorXd pivots_;
};

class HostSolver final : public Solver {
 public:
  HostSolver(Ordered layout, int64_t fill)
      : layout_(std::make_shared<const Ordered>(std::move(layout))), fill_(fill) {}

  bool resident() const final { return false; }
  bool costly() const final { return false; }
  std::string Describe() const final {
    const Lists& below = layout_->triangle.below;
    return absl::StrCat("has a sparse Cholesky factorisation on the host, with ",
                        below.items.size(), " entries below its diagonal and ", fill_,
                        " below that of its factor");
  }

  absl::StatusOr<std::shared_ptr<const Factor>> Factorize(const Vector& values,
                                                          double damping) const final {
    const auto& [below, slot] = layout_->triangle;
    std::vector<double> slots(below.size() + below.items.size());
    for (size_t k = 0; k < slot.size(); ++k)
      slots[slot[k]] += (slot[k] < below.size() ? 1 : 0.5) * NumbersOf(values)[k];
    for (int32_t k = 0; k < below.size(); ++k) slots[k] += damping * (std::abs(slots[k]) + 1);
    return std::make_shared<const HostFactor>(layout_, slots);
  }

  absl::StatusOr<Vector> Put(absl::Span<const double> numbers) const final {
    return VectorOf(numbers);
  }
  absl::StatusOr<std::vector<double>> Get(const Vector& vector) const final {
    return std::vector<double>(NumbersOf(vector).begin(), NumbersOf(vector).end());
  }
  absl::StatusOr<double> Dot(const Vector& x, const Vector& y) const final {
    return std::inner_product(NumbersOf(x).begin(), NumbersOf(x).end(), NumbersOf(y).begin(), 0.0);
  }
  absl::StatusOr<Vector> Advance(const Vector& x, const Vector& step, double length) const final {
    HostArray moved = std::get<HostArray>(x);
    const absl::Span<double> numbers = moved.mutable_elements<double>();
    for (size_t k = 0; k < numbers.size(); ++k) numbers[k] += length * NumbersOf(step)[k];
    return Vector(std::move(moved));
  }

 private:
  const std::shared_ptr<const Ordered> layout_;
  const int64_t fill_;
};

}  // namespace

std::shared_ptr<const Solver> HostSolverFor(const Pattern& pattern) {
  Ordered layout = {MinimumDegreeOrder(pattern)};
  layout.triangle = TriangleOf(pattern, layout.order);
  const std::optional<int64_t> fill = CountFill(layout.triangle.below);
  return fill ? std::make_shared<const HostSolver>(std::move(layout), *fill) : nullptr;
}

}  // namespace gradport::cholesky
