#include "client/cli/progress_bar.h"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>

#include "absl/strings/str_format.h"

namespace gradport::client {
namespace {

std::string ProgressLine(const SampleProgress& progress) {
  constexpr int kWidth = 20;
  const double share = std::clamp(
      static_cast<double>(progress.finished) / std::max<int64_t>(progress.total, 1), 0.0, 1.0);
  std::string line = absl::StrFormat(
      "%-8s [%-*s] %3d%%  %d divergence%s", progress.warming_up ? "warm-up" : "sampling", kWidth,
      std::string(static_cast<int>(share * kWidth), '#'), static_cast<int>(100 * share),
      progress.divergences, progress.divergences == 1 ? "" : "s");
  if (const int64_t left = std::llround(std::ceil(progress.seconds_left)); left > 0)
    absl::StrAppendFormat(&line, "  %d:%02d:%02d left", left / 3600, left / 60 % 60, left % 60);
  return line;
}

}  // namespace

ProgressBar::~ProgressBar() {
  if (shown_) std::cerr << '\n';
}

void ProgressBar::Show(const SampleProgress& progress) {
  if (in_place_) {
    shown_ = true;
    std::cerr << absl::StrFormat("\r%-76s", ProgressLine(progress));
  } else if (progress.seconds >= next_seconds_) {
    next_seconds_ = 1 + 1.2 * progress.seconds;
    std::cerr << ProgressLine(progress) << '\n';
  }
}

}  // namespace gradport::client
