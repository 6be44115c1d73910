// The state that the stages of one fit share.
#pragma once

#include <random>
#include <vector>

#include "core/inference/minimize.h"

namespace gradport::inference {

// Calls the objective. After an error or an interrupt every point fails and stopped() is true, so
// the numerical code needs no error paths.
class Search {
 public:
  Search(const Objective& objective, int64_t size, const SearchOptions& options,
         const Listener& listener)
      : objective_(objective),
        size_(size),
        options_(options),
        listener_(listener),
        random_(options.seed) {}

  int64_t size() const { return size_; }
  bool dense() const { return size() <= options_.max_hessian_size; }
  double epsilon() const { return objective_.epsilon(); }

  // A point whose value or gradient is not finite fails too. A failed point's value is inf.
  Point At(const Vector& x);
  Vector HessianTimes(const Vector& x, const Vector& direction);
  // How much rounding moves the value near `point`. No smaller gain can be seen.
  double Noise(const Point& point);
  // Each element is between 0.5 and 1 in size, of either sign.
  Vector Draw();

  void Report(absl::string_view method, const Point& point);
  void CountIteration(absl::string_view method, const Point& point);

  bool stopped() const { return !status_.ok() || iterations_ >= options_.max_iterations; }
  const absl::Status& status() const { return status_; }
  int64_t iterations() const { return iterations_; }
  int64_t evaluations() const { return evaluations_; }

 private:
  const Objective& objective_;
  const int64_t size_;
  const SearchOptions& options_;
  const Listener& listener_;
  std::mt19937_64 random_;
  absl::Status status_;
  int64_t iterations_ = 0;
  int64_t evaluations_ = 0;
};

// The given start, with draws for the elements that are NaN: one of mixed signs, and then a
// positive one. There is a failed point only if none would do, and then no other.
std::vector<Point> ChooseStarts(Search& search, const Vector& given);

}  // namespace gradport::inference
