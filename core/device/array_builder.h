// Assembles an uploaded array on the device, one region at a time, in the narrowest forms that hold
// it.
#pragma once

#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/device/survey.h"

namespace gradport {

// The forms of the columns are known only after the last element has arrived. Until then each
// region is kept in a buffer of its own, called a *part*, in the forms found so far. The parts and
// the finished array must exist together for a moment, which pays only if the forms at least halve
// the data. Once they no longer do, the builder moves the parts into one plain array, and narrows
// that at the end if it is still worthwhile.
class ArrayBuilder {
 public:
  static absl::StatusOr<ArrayBuilder> Create(Device& device, const ArrayType& type, Order order,
                                             bool narrow);

  // The array in its plain form, or null while regions are kept as parts. The caller may write a
  // region straight to its place in this array, and must then still pass the tile to Add.
  const DeviceArrayPtr& plain() const { return plain_; }

  // Takes the next region of the upload.
  absl::Status Add(TileKernels& kernels, const Tile& tile);
  absl::StatusOr<DeviceArrayPtr> Finish(TileKernels& kernels);

 private:
  ArrayBuilder(Device& device, ArrayType type, Order order)
      : device_(&device), type_(std::move(type)), order_(order) {}

  std::vector<FormGroup> Groups() const;
  Layout LayoutOf(Form form) const;
  // Whether the forms found so far halve the size of the first `columns` columns, and the array is
  // also worth narrowing.
  bool Halves(int64_t columns) const;
  // Whether the forms found so far save at least a quarter of the array's bytes.
  bool IsWorthNarrowing() const;

  absl::Status KeepAsPart(TileKernels& kernels, const Tile& tile);
  absl::Status MoveToPlain(TileKernels& kernels);
  absl::StatusOr<DeviceArray> Narrowed(TileKernels& kernels) const;

  Device* device_;
  ArrayType type_;
  Order order_;
  std::optional<Survey> survey_;  // Empty once it can no longer change the result.
  int64_t columns_seen_ = 0;
  std::vector<Tile> parts_;
  DeviceArrayPtr plain_;
};

}  // namespace gradport
