#include "core/inference/results/estimates.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/status.h"

namespace gradport::inference {
namespace {

// The chance that a standard normal is further from zero than `z`.
double BothTails(double z) { return std::erfc(std::abs(z) / std::numbers::sqrt2); }

double CriticalValue(double level) {
  double z = 0;
  for (int power = 3; power > -60; --power) {
    if (BothTails(z + std::ldexp(1, power)) >= 1 - level) z += std::ldexp(1, power);
  }
  return z;
}

HostArray Shaped(const Quantities::Array& array, const Vector& numbers) {
  return HostArray::FromDoubles({DType::kFloat64, array.shape}, numbers);
}

class DeltaMethod {
 public:
  DeltaMethod(const Quantities& quantities, const Vector& point, std::vector<Estimate>& estimates)
      : quantities_(quantities), point_(point), estimates_(estimates) {}

  // For each row. It goes one column at a time, so that a long output needs no Jacobian.
  absl::StatusOr<Vector> Errors(const Spread& spread, const std::set<std::string>& shared,
                                std::vector<std::string>& warnings) {
    Vector variances = Vector::Zero(quantities_.rows());
    for (const Effects& effects : spread.effects) {
      GP_ASSIGN_OR_RETURN(const Vector own, ConditionalVariances(quantities_, point_, effects));
      variances += own;
    }
    for (const Quantities::Array& array : quantities_.arrays()) {
      if (!variances.segment(array.row, array.size()).hasNaN()) continue;
      warnings.push_back(absl::StrCat("some standard errors of ", array.name, " are left out: ",
                                      "they depend on too many integrated parameters at once"));
    }
    GP_RETURN_IF_ERROR(EachChange(spread, &Uncertainty::root, shared,
                                  [&](const Vector& change) { variances += change.cwiseAbs2(); }));
    Vector errors = variances.cwiseSqrt();
    GP_RETURN_IF_ERROR(EachChange(spread, &Uncertainty::loose, shared, [&](const Vector& change) {
      // This includes an error of zero, as of a probability that has rounded to 1.
      errors = (change.array().abs() >= 0.01 * errors.array()).select(NAN, errors);
    }));
    return errors;
  }

  absl::Status AddIntervals(const Vector& errors, double level) {
    const Vector reach = CriticalValue(level) * errors;
    std::vector<HostArray> down;
    std::vector<HostArray> up;
    if (quantities_.rows() > quantities_.elements()) {
      const Vector shift = reach.array().isFinite().select(reach, 0);
      GP_ASSIGN_OR_RETURN(down, quantities_.At(point_, -shift));
      GP_ASSIGN_OR_RETURN(up, quantities_.At(point_, shift));
    }
    for (size_t k = 0; k < estimates_.size(); ++k) {
      const Quantities::Array& array = quantities_.arrays()[k];
      Vector lower = Vector::Constant(array.size(), NAN);
      Vector upper = lower;
      Vector p_value = lower;
      for (int64_t i = 0; i < array.size(); ++i) {
        const double value = estimates_[k].value.DoubleAt(i);
        const double error = errors[array.row + i];
        if (std::isnan(error)) continue;
        lower[i] = value - reach[array.row + i];
        upper[i] = value + reach[array.row + i];
        if (array.link_row < 0 && error > 0) p_value[i] = BothTails(value / error);
        if (array.link_row < 0 || !std::isfinite(reach[array.link_row + i])) continue;
        // A square or a reciprocal is monotone only as long as its operand keeps its sign.
        const auto [least, most] = std::minmax({down[k].DoubleAt(i), up[k].DoubleAt(i)});
        if (least <= value && value <= most) std::tie(lower[i], upper[i]) = std::pair(least, most);
      }
      estimates_[k].lower = Shaped(array, lower);
      estimates_[k].upper = Shaped(array, upper);
      estimates_[k].p_value = Shaped(array, p_value);
    }
    return absl::OkStatus();
  }

 private:
  absl::Status EachChange(const Spread& spread, Matrix Uncertainty::*part,
                          const std::set<std::string>& shared,
                          absl::FunctionRef<void(const Vector&)> take) {
    const Matrix& columns = spread.shared.*part;
    for (int64_t column = 0; column < columns.cols(); ++column) {
      Vector direction = columns.col(column);
      if (spread.follow) {
        GP_ASSIGN_OR_RETURN(direction, spread.follow(direction));
      }
      GP_ASSIGN_OR_RETURN(const Vector change, quantities_.Along(point_, direction));
      take(change);
      for (size_t k = 0; k < estimates_.size(); ++k) {
        const Quantities::Array& array = quantities_.arrays()[k];
        if (!array.parameter || !shared.contains(array.name)) continue;
        Matrix& kept = estimates_[k].shared.*part;
        if (column == 0) kept.resize(array.size(), columns.cols());
        kept.col(column) = change.segment(array.row, array.size());
      }
    }
    return absl::OkStatus();
  }

  const Quantities& quantities_;
  const Vector& point_;
  std::vector<Estimate>& estimates_;
};

}  // namespace

absl::StatusOr<std::vector<Estimate>> EstimateAll(const Quantities& quantities, const Vector& point,
                                                  const std::optional<Spread>& spread,
                                                  const EstimateOptions& options,
                                                  std::vector<std::string>& warnings) {
  GP_ASSIGN_OR_RETURN(std::vector<HostArray> values, quantities.At(point));
  std::vector<Estimate> estimates;
  for (size_t k = 0; k < values.size(); ++k) {
    const Quantities::Array& array = quantities.arrays()[k];
    estimates.push_back({array.name, array.parameter, std::move(values[k])});
  }
  if (!spread) return estimates;

  DeltaMethod method(quantities, point, estimates);
  GP_ASSIGN_OR_RETURN(const Vector errors, method.Errors(*spread, options.shared, warnings));
  for (size_t k = 0; k < estimates.size(); ++k) {
    const Quantities::Array& array = quantities.arrays()[k];
    estimates[k].std_error = Shaped(array, errors.segment(array.row, array.size()));
  }
  if (options.level) GP_RETURN_IF_ERROR(method.AddIntervals(errors, *options.level));
  return estimates;
}

absl::StatusOr<double> LevelOf(double level) {
  if (level == 0) return 0.95;
  if (level > 0 && level < 1) return level;
  return Invalid("the level of the intervals must be between 0 and 1, such as 0.95, not ", level);
}

}  // namespace gradport::inference
