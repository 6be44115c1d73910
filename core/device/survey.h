// Finds the narrowest forms that hold an array's elements.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "core/device/tile_kernels.h"

namespace gradport {

// A wider matrix has one form, so that the lists of columns stay small.
inline constexpr int64_t kMostColumnsWithOwnForms = 1 << 16;

struct FormGroup {
  Form form = Form::kPlain;
  std::vector<int64_t> columns;  // Ascending. None if the group has all that were asked for.
  int64_t count = 0;
};

// It answers for the elements that it had seen at the last Update. More can only widen a form.
class Survey {
 public:
  static absl::StatusOr<Survey> Create(Device& device, const ArrayType& type);

  absl::Status Add(TileKernels& kernels, const Tile& tile) const;
  absl::Status Update(TileKernels& kernels);

  // In the order of Form.
  std::vector<FormGroup> Groups(Interval columns) const;
  // Only of a vector.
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
