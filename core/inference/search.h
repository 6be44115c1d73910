// The state that the phases of one minimisation share: counts, pinned variables and the last
// Hessian.
#pragma once

#include <random>
#include <vector>

#include "core/inference/minimize.h"

namespace gradport::inference {

// All calls of the objective go through this. After an error or an interruption, every point fails
// and stopped() is true, so the numerical code needs no error paths.
class Search {
 public:
  using Mask = Eigen::ArrayX<bool>;

  Search(const Objective& objective, int64_t size, const SearchOptions& options,
         const Listener& listener)
      : objective_(objective),
        size_(size),
        options_(options),
        listener_(listener),
        random_(options.seed),
        pinned_(Mask::Zero(size)),
        pins_(Vector::Zero(size)) {}

  int64_t size() const { return size_; }
  bool dense() const { return size() <= options_.max_hessian_size; }
  double epsilon() const { return objective_.epsilon(); }
  bool has_exact_hessian() const { return objective_.has_exact_hessian(); }
  const Bounds& bounds() const { return options_.bounds; }

  // Evaluates the objective. A point also fails if its value or gradient is not finite, and a
  // failed point's value is infinite. AtUnpinned ignores the pins.
  Point At(const Vector& x);
  Point AtUnpinned(const Vector& x);
  Vector HessianTimes(const Vector& x, const Vector& direction);
  // The result is valid until the next call of Hessian, Pin or PinOnly.
  const Matrix& Hessian(const Vector& x);
  // Measures how much rounding moves the value near `point`. No smaller gain can be seen.
  double Noise(const Point& point);
  // Returns a random vector whose elements are between 0.5 and 1 in size, of either sign.
  Vector Draw();

  // A pinned variable is held at its value in `x`. To the optimiser it looks like a parabola around
  // that value, so no step moves it. PinOnly frees all other variables, and Pin leaves them as they
  // are.
  void PinOnly(const Mask& variables, const Vector& x);
  void Pin(int64_t variable, const Vector& x);
  const Mask& pinned() const { return pinned_; }

  void Report(absl::string_view method, const Point& point);
  void CountIteration(absl::string_view method, const Point& point);

  bool stopped() const { return !status_.ok() || iterations_ >= options_.max_iterations; }
  const absl::Status& status() const { return status_; }
  int64_t iterations() const { return iterations_; }
  int64_t evaluations() const { return evaluations_; }

 private:
  Vector ExactProduct(const Vector& x, const Vector& direction);
  Vector DifferencedProduct(const Vector& x, const Vector& direction);

  const Objective& objective_;
  const int64_t size_;
  const SearchOptions& options_;
  const Listener& listener_;
  std::mt19937_64 random_;
  absl::Status status_;
  int64_t iterations_ = 0;
  int64_t evaluations_ = 0;
  double last_value_ = 0;
  Mask pinned_;
  Vector pins_;
  Vector hessian_at_;  // Where `hessian_` was measured. It is empty if that is out of date.
  Vector held_at_;     // The last point for which Hessian returned `hessian_`.
  Matrix hessian_;
};

}  // namespace gradport::inference
