#include "core/model/marginal_point.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/laplace/differences.h"

namespace gradport {

MarginalPoint::MarginalPoint(const Integral& integral, std::vector<Argument> arguments,
                             Numbers numbers, Times* times)
    : integral_(integral),
      arguments_(std::move(arguments)),
      numbers_(std::move(numbers)),
      times_(times) {
  for (const auto& [slot, own] : integral.variables)
    arguments_[slot] = ViewAs(integral.point.slots[slot].type.shape, numbers_.data() + own.offset);
}

absl::StatusOr<MarginalPoint> MarginalPoint::Solve(const Integral& integral,
                                                   std::vector<Argument> arguments, Numbers numbers,
                                                   const RunOptions& options, Times* times,
                                                   bool for_gradient) {
  MarginalPoint point(integral, std::move(arguments), std::move(numbers), times);
  const bool warm = !options.modes.empty() && !std::isnan(options.modes[0]);
  GP_RETURN_IF_ERROR(point.Search(warm ? options.modes : absl::Span<double>(),
                                  warm && options.factor ? *options.factor : nullptr,
                                  warm && for_gradient));
  laplace::Marginal::Solution& solution = point.solution_;
  if (solution.outside && options.diagnose) {
    const Numbers zeros(integral.marginal->pattern().size());
    std::vector<Argument> joint = point.arguments_;
    integral.AddModes(zeros, joint);
    GP_ASSIGN_OR_RETURN(const Evaluation evaluation, integral.joint->Run(joint));
    if (!evaluation.failures.empty()) solution.failure = evaluation.failures[0].message;
  }
  if (!solution.failure.empty()) return point;
  if (!options.modes.empty()) std::ranges::copy(solution.modes, options.modes.begin());
  if (options.factor && integral.marginal->solver().costly())
    *options.factor = solution.mode.factor;
  return point;
}

absl::Status MarginalPoint::Search(absl::Span<const double> start,
                                   std::shared_ptr<const cholesky::Factor> factor, bool hasty) {
  GP_ASSIGN_OR_RETURN(solution_,
                      integral_.marginal->Solve(call(), start, std::move(factor), hasty));
  return absl::OkStatus();
}

absl::StatusOr<MarginalPoint::Numbers> MarginalPoint::Gradient() {
  if (!failure().empty()) return Numbers(numbers_.size());
  GP_ASSIGN_OR_RETURN(Numbers gradient, integral_.marginal->Gradient(call(), solution_));
  if (std::ranges::any_of(gradient, [](double x) { return std::isnan(x); }))
    solution_.failure = "the gradient is nan: it needs the target's third derivatives at the modes";
  return gradient;
}

absl::StatusOr<MarginalPoint> MarginalPoint::Beside(const Numbers& direction, double length,
                                                    const Numbers& start) const {
  Numbers moved = numbers_;
  for (size_t k = 0; k < moved.size(); ++k) moved[k] += length * direction[k];
  MarginalPoint point(integral_, arguments_, std::move(moved), times_);
  GP_RETURN_IF_ERROR(point.Search(start, solution_.mode.factor, /*hasty=*/false));
  return point;
}

absl::StatusOr<MarginalPoint::Numbers> MarginalPoint::HessianTimes(const Numbers& direction) {
  if (!std::ranges::all_of(direction, [](double d) { return std::isfinite(d); }))
    return Numbers(direction.size(), NAN);
  if (!failure().empty()) return Numbers(direction.size());

  absl::Status status;
  std::string reason = "the gradient is not finite";
  Numbers mirrored;  // The modes behind are nearly the mirror image of those ahead.
  const auto gradient_along = [&](double stride) -> std::optional<Numbers> {
    if (!status.ok()) return std::nullopt;
    absl::StatusOr<MarginalPoint> point =
        Beside(direction, stride, stride > 0 ? solution_.modes : mirrored);
    absl::StatusOr<Numbers> gradient = point.ok() ? point->Gradient() : point.status();
    status = gradient.status();
    if (!status.ok()) return std::nullopt;
    if (!point->failure().empty()) {
      reason = point->failure();
      return std::nullopt;
    }
    mirrored = solution_.modes;
    for (size_t k = 0; k < mirrored.size(); ++k)
      mirrored[k] += mirrored[k] - point->solution_.modes[k];
    return *std::move(gradient);
  };
  // A caller's point may be far from the optimum, where a large value has large rounding errors.
  const laplace::StrideRule rule = {
      .standard_errors = 3e-5 * std::sqrt(1 + std::abs(solution_.value)), .largest_share = 1e-4};
  std::optional<Numbers> product =
      laplace::ProductByDifferences(gradient_along, numbers_, direction, /*curvature=*/0, rule);
  GP_RETURN_IF_ERROR(status);
  if (product) return *std::move(product);
  solution_.failure = absl::StrCat("no difference of gradients can be taken here: ", reason);
  return Numbers(direction.size());
}

absl::StatusOr<MarginalPoint::Numbers> MarginalPoint::Hessian() {
  const size_t size = numbers_.size();
  Numbers hessian(size * size);
  for (size_t j = 0; j < size; ++j) {
    Numbers unit(size);
    unit[j] = 1;
    GP_ASSIGN_OR_RETURN(const Numbers column, HessianTimes(unit));
    for (size_t i = 0; i < size; ++i) {
      hessian[i * size + j] += column[i] / 2;
      hessian[j * size + i] += column[i] / 2;
    }
  }
  return hessian;
}

}  // namespace gradport
