// Runs the kernels of elimination.cl.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/device/device_array.h"

namespace gradport::cholesky {

// The program, and the arguments that all its kernels take.
struct Kernels {
  static constexpr int kGroup = 64;

  Device& device;
  cl::Program program;
  int team = 1;  // The size of a work-group of `update_rest`.
  int32_t size = 0, sparse = 0;
  std::vector<DeviceArrayPtr> lists;
};

// A range of a kernel's work-items. `work` is roughly how many numbers they read in all.
struct Items {
  int64_t first = 0, end = 0;
  double work = 0;
  int group = Kernels::kGroup;
};

// Queues kernels in order. It holds a turn on the device from the first launch until Finish, so
// this thread must run nothing else on the device in between. After an error it does nothing. It is
// not thread-safe.
class Launcher {
 public:
  explicit Launcher(const Kernels& kernels);
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher() { Finish().IgnoreError(); }

  // Returns a vector of zeros, or null after an error.
  DeviceArrayPtr Allocate(int64_t size);

  // The arrays must live until Finish.
  template <typename... Arguments>
  void Launch(const char* name, const Items& items, const Arguments&... arguments) {
    if (items.first == items.end || !Begin(name)) return;
    (Set(arguments), ...);
    Enqueue(items);
  }

  // These two also call Finish.
  absl::Status Write(const DeviceArrayPtr& array, absl::Span<const double> numbers);
  absl::StatusOr<std::vector<double>> Read(const DeviceArrayPtr& array);

  // Waits for the work so far, and gives the first error.
  absl::Status Finish();

 private:
  bool Begin(const char* name);
  void Set(const DeviceArrayPtr& array) { Set(array->memory->buffer); }
  template <typename T>
  void Set(const T& value) {
    status_.Update(ClStatus(kernel_.setArg(argument_++, value), "clSetKernelArg"));
  }
  void Enqueue(const Items& items);
  void TakeTurn(Turns::Width width);

  const Kernels& kernels_;
  absl::Status status_;
  std::shared_ptr<Workspace> workspace_;
  Turns::Turn turn_;
  double work_ = 0;  // In this turn.
  cl::Kernel kernel_;
  cl_uint argument_ = 0;
};

}  // namespace gradport::cholesky
