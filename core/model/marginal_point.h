// The marginal target about one point: its mode, its derivatives, and the conditional there.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/conditional.h"
#include "core/model/integral.h"

namespace gradport {

// Not thread-safe, but for its const methods.
class MarginalPoint {
 public:
  using Numbers = std::vector<double>;
  using Times = std::array<RunTimes, laplace::Marginal::kPasses>;

  // `arguments` are for the integral's point, except that `numbers` replace its variables. The
  // options' modes are this point's. `times` may be null. A warm search is hasty if the caller
  // will take the gradient before the value.
  static absl::StatusOr<MarginalPoint> Solve(const Integral& integral,
                                             std::vector<Argument> arguments, Numbers numbers,
                                             const RunOptions& options, Times* times,
                                             bool for_gradient);

  // Once there is one, from Solve or from a derivative, no other result means anything.
  const std::string& failure() const { return solution_.failure; }
  const laplace::Marginal::Solution& solution() const { return solution_; }
  const Numbers& numbers() const { return numbers_; }
  laplace::Marginal::Call call() const { return {arguments_, times_}; }

  absl::StatusOr<Numbers> Gradient();
  // By central differences of the gradient.
  absl::StatusOr<Numbers> HessianTimes(const Numbers& direction);
  absl::StatusOr<Numbers> Hessian();  // Row by row.

  MarginalPoint(MarginalPoint&&) = default;

 private:
  MarginalPoint(const Integral& integral, std::vector<Argument> arguments, Numbers numbers,
                Times* times);

  absl::Status Search(absl::Span<const double> start,
                      std::shared_ptr<const cholesky::Factor> factor, bool hasty);
  absl::StatusOr<MarginalPoint> Beside(const Numbers& direction, double length,
                                       const Numbers& start) const;

  const Integral& integral_;
  std::vector<Argument> arguments_;  // Those of the variables view `numbers_`.
  Numbers numbers_;
  Times* times_;
  laplace::Marginal::Solution solution_;
};

// `kept` has whatever the point's arguments view.
std::unique_ptr<const Conditional> ConditionalOf(std::shared_ptr<const Integral> integral,
                                                 MarginalPoint point, std::shared_ptr<void> kept);

}  // namespace gradport
