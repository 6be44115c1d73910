#include "core/model/marginal_point.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/base/status.h"

namespace gradport {
namespace {

// A difference moves no variable by more than this, or by this share of a larger one.
constexpr double kStride = 1e-4;
// A stride is shortened if the target bends along it by more than this share of its size, as it
// does for the coefficient of a column of large numbers.
constexpr double kMostBend = 1e-6;
constexpr int kMostStrides = 8;

}  // namespace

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
  Numbers product(direction.size());
  double reach = 0;
  for (size_t k = 0; k < direction.size(); ++k) {
    if (!std::isfinite(direction[k])) return Numbers(direction.size(), NAN);
    reach = std::max(reach, std::abs(direction[k]) / std::max(1.0, std::abs(numbers_[k])));
  }
  if (reach == 0 || !failure().empty()) return product;

  const double allowed = kMostBend * (1 + std::abs(solution_.value));
  double length = kStride / reach;
  std::string reason = "the target bends too sharply";
  for (int stride = 0; stride < kMostStrides; ++stride) {
    Numbers start = solution_.modes, gradients[2];
    bool failed = false;
    for (int side = 0; side < 2 && !failed; ++side) {
      GP_ASSIGN_OR_RETURN(MarginalPoint point, Beside(direction, side ? -length : length, start));
      GP_ASSIGN_OR_RETURN(gradients[side], point.Gradient());
      failed = !point.failure().empty();
      if (failed) reason = point.failure();
      // The modes on the other side are nearly the mirror image of these.
      for (size_t k = 0; !failed && k < start.size(); ++k)
        start[k] += start[k] - point.solution_.modes[k];
    }
    for (size_t k = 0; !failed && k < product.size(); ++k)
      product[k] = (gradients[0][k] - gradients[1][k]) / (2 * length);
    const double bend =
        length * length *
        std::abs(std::inner_product(product.begin(), product.end(), direction.begin(), 0.0));
    if (!failed && bend <= allowed) return product;
    length *= failed ? 1e-3 : std::max(std::sqrt(allowed / bend) / 10, 1e-3);
  }
  solution_.failure = absl::StrCat("no difference of gradients can be taken here: ", reason);
  return product;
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
