// Lets a caller that has gone stop the work that this thread does for it, however deep that is.
#pragma once

#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace gradport {

class InterruptScope {
 public:
  // `reason` outlives the scope, and is cheap.
  explicit InterruptScope(absl::FunctionRef<absl::Status()> reason)
      : reason_(reason), outer_(std::exchange(innermost_, this)) {}
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope() { innermost_ = outer_; }

  // An error means that the work should end with it.
  static absl::Status Check() { return innermost_ ? innermost_->reason_() : absl::OkStatus(); }

 private:
  static inline thread_local const InterruptScope* innermost_ = nullptr;

  const absl::FunctionRef<absl::Status()> reason_;
  const InterruptScope* const outer_;
};

}  // namespace gradport
