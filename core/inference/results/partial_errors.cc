#include "core/inference/results/partial_errors.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/inference/curvature.h"
#include "core/inference/resampling.h"
#include "core/inference/results/conjugate_gradients.h"

namespace gradport::inference {
namespace {

constexpr int64_t kMostPartialErrors = 50;  // Each costs a solve.

// With X those columns of the inverse Hessian and C their rows at `kept`, X C^-1 X' is right in
// those rows and columns, and stays so in a sandwich. This is a root of it, or empty.
absl::StatusOr<Matrix> PartialRoot(const Objective& loss, const Vector& x,
                                   const SearchOptions& options, const std::vector<int64_t>& kept) {
  const Listener nobody;
  Search search(loss, x.size(), options, nobody);
  const Vector scales = EstimateScales(search, x);
  const auto times = [&](const Vector& direction) -> absl::StatusOr<Vector> {
    const Vector product = search.HessianTimes(x, scales.cwiseProduct(direction));
    GP_RETURN_IF_ERROR(search.status());
    return Vector(scales.cwiseProduct(product));
  };
  Matrix columns(x.size(), kept.size());
  for (int64_t k = 0; k < columns.cols(); ++k) {
    GP_ASSIGN_OR_RETURN(const std::optional<Vector> solved,
                        SolveByProducts(times, scales[kept[k]] * Vector::Unit(x.size(), kept[k]),
                                        std::sqrt(loss.epsilon())));
    if (!solved) return Matrix();
    columns.col(k) = scales.cwiseProduct(*solved);
  }
  const Eigen::LLT<Matrix> factor(columns(kept, Eigen::all));
  if (factor.info() != Eigen::Success) return Matrix();
  return Matrix(factor.matrixL().solve(columns.transpose()).transpose());
}

}  // namespace

Vector LooseAlong(const Vector& unknown) {
  // So long that any dependence shows, and random so that none cancels.
  const std::vector<double> random = RandomStart(/*seed=*/0, /*item=*/0, unknown.size());
  return 1e15 * unknown.cwiseProduct(Eigen::Map<const Vector>(random.data(), unknown.size()));
}

absl::StatusOr<Uncertainty> PartialUncertainty(const Model& model, const Objective& loss,
                                               const Solution& solution,
                                               const SearchOptions& options,
                                               std::vector<std::string>& warnings) {
  const Vector& x = solution.point.x;
  std::vector<ParameterLayout> by_size = model.parameters();
  std::ranges::stable_sort(by_size, {}, &ParameterLayout::flat_size);
  const int64_t most = std::min(kMostPartialErrors, options.max_hessian_size);
  std::vector<int64_t> kept;
  std::vector<std::string> left_out;
  Vector unknown = Vector::Ones(x.size());
  for (const auto& [name, type, offset, size] : by_size) {
    if (std::ssize(kept) + size > most) {
      left_out.push_back(name);
      continue;
    }
    for (int64_t k = 0; k < size; ++k) kept.push_back(offset + k);
    unknown.segment(offset, size).setZero();
  }

  Uncertainty uncertainty;
  if (!kept.empty() && solution.outcome == Outcome::kConverged && solution.on_bound.empty()) {
    GP_ASSIGN_OR_RETURN(uncertainty.root, PartialRoot(loss, x, options, kept));
  }
  const bool some = uncertainty.root.size() > 0;
  if (some) uncertainty.loose = LooseAlong(unknown);
  warnings.push_back(absl::StrCat("there are no standard errors",
                                  some ? " for " + absl::StrJoin(left_out, ", ") : "", ", because ",
                                  x.size(), " parameters are more than max_hessian_size, which is ",
                                  options.max_hessian_size));
  return uncertainty;
}

}  // namespace gradport::inference
