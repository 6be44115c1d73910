// How far a sampler has come, on standard error.
#pragma once

#include <unistd.h>

#include "gradport/sampling.h"

namespace gradport::client {

// A terminal gets one line that changes, and a log gets lines ever less often.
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
