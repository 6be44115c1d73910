// Debian's gRPC and abseil are not built for TSan, which therefore sees none of their locks and
// queues, and takes every request that passes between threads for a race. These wrappers tell it
// the order that the libraries promise, and no more.
#include <dlfcn.h>
#include <grpc/grpc.h>
#include <sanitizer/tsan_interface.h>

#include "absl/synchronization/mutex.h"

namespace {

// The library's own version of the function that calls this.
template <typename Function>
[[gnu::noinline]] Function* Wrapped() {
  Dl_info caller;
  dladdr(__builtin_return_address(0), &caller);
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, caller.dli_sname));
}

// A wait gives its mutex up, and takes it again.
class Waiting {
 public:
  explicit Waiting(absl::Mutex* mutex) : mutex_(mutex) { __tsan_release(mutex_); }
  ~Waiting() { __tsan_acquire(mutex_); }

 private:
  absl::Mutex* const mutex_;
};

grpc_event Received(grpc_event event) {
  if (event.type == GRPC_OP_COMPLETE && event.tag != nullptr) __tsan_acquire(event.tag);
  return event;
}

}  // namespace

void absl::Mutex::Lock() {
  static auto* const wrapped = Wrapped<void(Mutex*)>();
  wrapped(this);
  __tsan_acquire(this);
}

bool absl::Mutex::TryLock() {
  static auto* const wrapped = Wrapped<bool(Mutex*)>();
  const bool taken = wrapped(this);
  if (taken) __tsan_acquire(this);
  return taken;
}

void absl::Mutex::Unlock() {
  static auto* const wrapped = Wrapped<void(Mutex*)>();
  __tsan_release(this);
  wrapped(this);
}

void absl::CondVar::Wait(Mutex* mu) {
  static auto* const wrapped = Wrapped<void(CondVar*, Mutex*)>();
  const Waiting waiting(mu);
  wrapped(this, mu);
}

bool absl::CondVar::WaitWithDeadline(Mutex* mu, Time deadline) {
  static auto* const wrapped = Wrapped<bool(CondVar*, Mutex*, Time)>();
  const Waiting waiting(mu);
  return wrapped(this, mu, deadline);
}

grpc_call_error grpc_call_start_batch(grpc_call* call, const grpc_op* ops, size_t nops, void* tag,
                                      void* reserved) {
  static auto* const wrapped = Wrapped<decltype(grpc_call_start_batch)>();
  if (tag != nullptr) __tsan_release(tag);
  return wrapped(call, ops, nops, tag, reserved);
}

grpc_event grpc_completion_queue_next(grpc_completion_queue* cq, gpr_timespec deadline,
                                      void* reserved) {
  static auto* const wrapped = Wrapped<decltype(grpc_completion_queue_next)>();
  return Received(wrapped(cq, deadline, reserved));
}

grpc_event grpc_completion_queue_pluck(grpc_completion_queue* cq, void* tag, gpr_timespec deadline,
                                       void* reserved) {
  static auto* const wrapped = Wrapped<decltype(grpc_completion_queue_pluck)>();
  return Received(wrapped(cq, tag, deadline, reserved));
}
