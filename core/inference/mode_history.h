// Guesses the conditional modes of the integrated parameters at a new point, from those at earlier
// points. A good guess saves Newton steps.
#pragma once

#include <deque>
#include <memory>

#include "core/inference/objective.h"

namespace gradport::inference {

class ModeHistory {
 public:
  explicit ModeHistory(int64_t size) : size_(size) {}

  // The guess is all NaN until a point has been added.
  Vector Guess(const Vector& x) const;
  void Add(const Point& point, Vector modes);

 private:
  struct Entry {
    Vector x, modes;
    double value = 0;
  };

  int64_t size_;
  std::deque<std::shared_ptr<const Entry>> recent_;  // The latest first.
  // The point with the highest target. A search keeps coming back to it.
  std::shared_ptr<const Entry> best_;
};

}  // namespace gradport::inference
