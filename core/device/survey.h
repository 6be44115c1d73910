// Finds the narrowest forms that hold an array's elements.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/device/tile_kernels.h"

namespace gradport {

// A matrix with more columns than this gets one form for all of them, so that the lists of columns
// stay small.
inline constexpr int64_t kMostColumnsWithOwnForms = 1 << 16;

struct FormGroup {
  Form form = Form::kPlain;
  // Ascending. Empty if the group has every column that was asked about.
  std::vector<int64_t> columns;
  int64_t count = 0;
};

// Add examines a tile on the device, and Update fetches the findings to the host. Groups and range
// describe the elements that had been added before the last Update. Further elements can only widen
// a form.
class Survey {
 public:
  static absl::StatusOr<Survey> Create(Device& device, const ArrayType& type);

  absl::Status Add(TileKernels& kernels, const Tile& tile) const;
  absl::Status Update(TileKernels& kernels);

  // Groups the columns by their narrowest form. The groups come in the order of the enum Form.
  std::vector<FormGroup> Groups(Interval columns) const;
  // The least and greatest element, if the array is a vector of whole numbers that fit in int32.
  std::optional<WholeRange> range() const;

 private:
  explicit Survey(const ArrayType& type);

  bool Fits(Form form, int64_t slot) const;
  Form NarrowestForm(int64_t slot) const;

  ArrayType type_;
  bool by_column_;
  std::vector<uint32_t> findings_;  // See TileKernels::Survey.
  std::shared_ptr<const DeviceBuffer> on_device_;
};

}  // namespace gradport
