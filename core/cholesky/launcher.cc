#include "core/cholesky/launcher.h"

#include <algorithm>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport::cholesky {
namespace {

// Some tens of milliseconds of scattered reads.
double WorkOfATurn(const DeviceInfo& device) {
  return device.compute_units * (device.gpu ? 4e6 : 2e7);
}

}  // namespace

Launcher::Launcher(const Kernels& kernels) : kernels_(kernels) {
  absl::StatusOr<std::shared_ptr<Workspace>> workspace = kernels.device.Borrow(0, 0);
  status_ = workspace.status();
  if (status_.ok()) workspace_ = *std::move(workspace);
}

DeviceArrayPtr Launcher::Allocate(int64_t size) {
  if (!status_.ok()) return nullptr;
  const absl::StatusOr<DeviceArrayPtr> array =
      AllocateArray(kernels_.device, {DType::kFloat64, {size}});
  status_ = array.status();
  return array.value_or(nullptr);
}

bool Launcher::Begin(const char* name) {
  if (!status_.ok()) return false;
  cl_int code = CL_SUCCESS;
  kernel_ = cl::Kernel(kernels_.program, name, &code);
  status_ = ClStatus(code, "clCreateKernel");
  argument_ = 2;  // After the range of items.
  Set(kernels_.size);
  Set(kernels_.sparse);
  for (const DeviceArrayPtr& list : kernels_.lists) Set(list);
  return status_.ok();
}

void Launcher::TakeTurn(Turns::Width width) {
  if (turn_ != nullptr || !status_.ok()) return;
  InterruptScope::StandAside();
  status_ = InterruptScope::Check();
  if (!status_.ok()) return;
  absl::StatusOr<Turns::Turn> turn = kernels_.device.TakeTurn(width);
  status_ = turn.status();
  if (status_.ok()) turn_ = *std::move(turn);
}

void Launcher::Enqueue(const Items& items) {
  const DeviceInfo& device = kernels_.device.info();
  const double most = WorkOfATurn(device);
  const int64_t count = items.end - items.first;
  const double each = std::max(items.work / static_cast<double>(count), 1.0);
  int64_t width = RoundUp(static_cast<int64_t>(most / each) + 1, items.group);
  if (device.pocl) width = std::min(width, kWidestPoclLaunch / items.group * items.group);
  for (int64_t first = items.first; first < items.end; first += width) {
    const int64_t end = std::min(first + width, items.end);
    TakeTurn(items.work < most / 10 ? Turns::kShared : Turns::kAlone);
    argument_ = 0;
    Set(end);
    Set(first);
    if (!status_.ok()) return;
    status_ = ClStatus(workspace_->queue.enqueueNDRangeKernel(
                           kernel_, cl::NullRange, cl::NDRange(RoundUp(end - first, items.group)),
                           cl::NDRange(items.group)),
                       "clEnqueueNDRangeKernel");
    work_ += each * static_cast<double>(end - first);
    if (work_ >= most) Finish().IgnoreError();
  }
}

absl::Status Launcher::Write(const DeviceArrayPtr& array, absl::Span<const double> numbers) {
  if (numbers.empty()) return Finish();
  TakeTurn(Turns::kShared);
  if (status_.ok()) {
    status_ = ClStatus(workspace_->queue.enqueueWriteBuffer(array->memory->buffer, CL_FALSE, 0,
                                                            array->type.bytes(), numbers.data()),
                       "clEnqueueWriteBuffer");
  }
  return Finish();
}

absl::StatusOr<std::vector<double>> Launcher::Read(const DeviceArrayPtr& array) {
  TakeTurn(Turns::kShared);
  std::vector<double> numbers(status_.ok() ? array->type.shape[0] : 0);
  if (!numbers.empty()) {
    status_ = ClStatus(workspace_->queue.enqueueReadBuffer(array->memory->buffer, CL_FALSE, 0,
                                                           array->type.bytes(), numbers.data()),
                       "clEnqueueReadBuffer");
  }
  GP_RETURN_IF_ERROR(Finish());
  return numbers;
}

absl::Status Launcher::Finish() {
  if (turn_ != nullptr) status_.Update(ClStatus(workspace_->queue.finish(), "clFinish"));
  turn_.reset();
  work_ = 0;
  return status_;
}

}  // namespace gradport::cholesky
