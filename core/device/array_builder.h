// Puts an array together on the device, from the regions of its stream.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/device/survey.h"

namespace gradport {

// The forms are known only after the last element. Until then, regions are kept as *parts*, each in
// the forms found so far. When those stop halving the data, parts and array together would outgrow
// a plain array. So one takes their place, and is narrowed at the end if that is still worthwhile.
class ArrayBuilder {
 public:
  static absl::StatusOr<ArrayBuilder> Create(Device& device, const ArrayType& type, Order order,
                                             bool narrow);

  // Null while regions are kept as parts. A region may be written straight to its place in this.
  const DeviceArrayPtr& plain() const { return plain_; }

  // Takes the stream's next region.
  absl::Status Add(TileKernels& kernels, const Tile& tile);
  absl::StatusOr<DeviceArrayPtr> Finish(TileKernels& kernels);

 private:
  ArrayBuilder(Device& device, ArrayType type, Order order)
      : device_(&device), type_(std::move(type)), order_(order) {}

  std::vector<FormGroup> Groups() const;
  Layout LayoutOf(Form form) const;
  // Whether the forms found so far halve the first columns, and save a quarter of the array.
  bool Halves(int64_t columns) const;
  bool IsWorthNarrowing() const;

  absl::Status KeepAsPart(TileKernels& kernels, const Tile& tile);
  absl::Status MoveToPlain(TileKernels& kernels);
  absl::StatusOr<DeviceArray> Narrowed(TileKernels& kernels) const;

  Device* device_;
  ArrayType type_;
  Order order_;
  std::optional<Survey> survey_;  // While there is something to learn.
  int64_t columns_seen_ = 0;
  std::vector<Tile> parts_;
  DeviceArrayPtr plain_;
};

}  // namespace gradport
