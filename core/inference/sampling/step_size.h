#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace gradport::sampling {

// Finds the step size that gives a wanted acceptance rate. A *search* first doubles or halves it
// until a single step is accepted at about that rate. Dual averaging (Hoffman and Gelman 2014) then
// refines it with each transition. It is always finite and positive.
class StepSize {
 public:
  explicit StepSize(double log_step = 0) : log_step_(log_step) {}

  double value() const { return std::exp(log_step_); }
  bool searching() const { return searching_; }

  void SearchAgain() { *this = StepSize(log_average_); }

  // Search and Learn each take how far the last acceptance rate was above the wanted one.
  void Search(double excess) {
    constexpr int kMostTrials = 100;
    const int direction = excess > 0 ? 1 : -1;
    searching_ = direction != -last_direction_ && ++trials_ < kMostTrials;
    last_direction_ = direction;
    // It ends on the side that is accepted.
    if (searching_ || direction < 0) log_step_ += direction * std::log(2.0);
    log_centre_ = log_average_ = log_step_;
  }
  void Learn(double excess) {
    constexpr double kDamping = 10, kShrinkage = 0.05, kForgetting = 0.75, kLargestLog = 200;
    const auto count = static_cast<double>(++transitions_);
    total_excess_ += excess;
    const double shift = std::sqrt(count) * total_excess_ / (count + kDamping) / kShrinkage;
    log_step_ = std::clamp(log_centre_ + shift, -kLargestLog, kLargestLog);
    log_average_ += (log_step_ - log_average_) * std::pow(count, -kForgetting);
  }

  // Fixes the step size at the average of its recent values. Call it when warm-up ends.
  void Settle() { log_step_ = log_average_; }

  void Fields(auto& archive) {
    archive(log_step_, log_average_, log_centre_, searching_, trials_, last_direction_,
            transitions_, total_excess_);
  }

 private:
  double log_step_;
  double log_average_ = 0;
  double log_centre_ = 0;  // Where the search ended.

  bool searching_ = true;
  int32_t trials_ = 0;
  int32_t last_direction_ = 0;

  int64_t transitions_ = 0;
  double total_excess_ = 0;
};

}  // namespace gradport::sampling
