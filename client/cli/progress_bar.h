// Shows a sampler's progress on standard error.
#pragma once

#include <unistd.h>

#include "gradport/sampling.h"

namespace gradport::client {

// On a terminal it redraws one line. Elsewhere it prints lines at growing intervals, so that a log
// stays short.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void Show(const SampleProgress& progress);

 private:
  const bool in_place_ = isatty(STDERR_FILENO) != 0;
  bool shown_ = false;
  double next_seconds_ = 1;
};

}  // namespace gradport::client
