// Guesses the modes of integrated parameters at a point, from those at the points before it.
#pragma once

#include <deque>
#include <memory>

#include "core/inference/objective.h"

namespace gradport::inference {

class ModeHistory {
 public:
  explicit ModeHistory(int64_t size) : size_(size) {}

  // NaN if nothing is known.
  Vector Guess(const Vector& x) const;
  void Add(const Point& point, Vector modes);

 private:
  struct Entry {
    Vector x, modes;
    double value = 0;
  };

  int64_t size_;
  std::deque<std::shared_ptr<const Entry>> recent_;  // The latest first.
  std::shared_ptr<const Entry> best_;                // A search keeps coming back to it.
};

}  // namespace gradport::inference
