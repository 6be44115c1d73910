// Lets the optimiser report its progress, and learn that it should stop.
#pragma once

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace gradport::inference {

struct Progress {
  absl::string_view method;  // A literal, such as "Newton".
  int64_t iteration = 0;
  int64_t evaluations = 0;  // Points and Hessian-vector products so far.
  double value = 0;
};

// A listener is called on the optimiser's thread. It may be null.
using Listener = std::function<void(const Progress&)>;

// The optimiser calls this after every iteration, and ends if it returns an error. To stop a fit,
// run it inside an InterruptScope, which also stops its work on the device.
absl::Status Report(const Listener& listener, const Progress& progress);

// Passes on the first report of each method, and then at most one in each `interval` of seconds.
// `listener` also gets the seconds since this call.
Listener Throttled(double interval, std::function<void(const Progress&, double seconds)> listener);

}  // namespace gradport::inference
