#include "core/device/array_copies.h"

#include <algorithm>
#include <tuple>

#include "absl/hash/hash.h"
#include "core/base/status.h"
#include "core/device/tile_kernels.h"

namespace gradport {
namespace {

CopyCache::Key KeyOf(const HostArray& rows) {
  using Seeded = std::tuple<int, const ArrayType&, absl::string_view>;
  const absl::Hash<Seeded> hash;
  return {{hash(Seeded(1, rows.type, rows.bytes)), hash(Seeded(2, rows.type, rows.bytes))}};
}

absl::Status CheckRows(absl::Span<const DeviceArrayPtr> arrays, const HostArray& rows) {
  if (rows.type.dtype != DType::kInt32 || rows.type.shape.size() != 2) {
    return Invalid("the rows to take must be an int32 matrix, not ", ToString(rows.type));
  }
  const absl::Span<const int32_t> numbers = rows.elements<int32_t>();
  const auto [lowest, highest] = std::ranges::minmax_element(numbers);
  for (const DeviceArrayPtr& array : arrays) {
    const ArrayType& type = array->type;
    if (type.shape.empty() || IsComplex(type.dtype) || !array->blocks.empty()) {
      return Invalid("rows cannot be taken from ", ToString(type),
                     ": it must have an axis and no blocks, and not be complex");
    }
    if (!numbers.empty() && (*lowest < 0 || *highest >= type.shape[0])) {
      return Invalid(ToString(type), " has no row ", *lowest < 0 ? *lowest : *highest);
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<DeviceArrayPtr> Widened(Device& device, const DeviceArrayPtr& array, Keep keep) {
  const Layout layout = LayoutFor(array->type, device.info().gpu);
  if (array->blocks.empty() && array->layout == layout) return array;
  return array->copies.FindOrMake(std::nullopt, keep, [&]() -> absl::StatusOr<DeviceArray> {
    GP_ASSIGN_OR_RETURN(DeviceArray copy, AllocateInLayout(device, array->type, layout));
    copy.range = array->range;
    GP_ASSIGN_OR_RETURN(TileKernels kernels, TileKernels::Create(device));
    GP_RETURN_IF_ERROR(kernels.Copy(TilesOf(*array), TilesOf(copy)));
    return copy;
  });
}

absl::StatusOr<std::vector<DeviceArrayPtr>> TakeRows(Device& device,
                                                     absl::Span<const DeviceArrayPtr> arrays,
                                                     const HostArray& rows) {
  GP_RETURN_IF_ERROR(CheckRows(arrays, rows));
  const CopyCache::Key key = KeyOf(rows);
  std::shared_ptr<const DeviceBuffer> table;  // Sent when the first copy must be made.
  std::vector<DeviceArrayPtr> copies;
  for (const DeviceArrayPtr& array : arrays) {
    const auto make = [&]() -> absl::StatusOr<DeviceArray> {
      const auto& [dtype, shape] = array->type;
      const ArrayType type = {dtype, Joined(rows.type.shape, {shape.begin() + 1, shape.end()})};
      Layout layout = array->layout;
      layout.panel = FullPanel(device.info().gpu);
      GP_ASSIGN_OR_RETURN(DeviceArray copy, AllocateInLayout(device, type, layout));
      copy.range = array->range;
      if (type.bytes() == 0) return copy;
      GP_ASSIGN_OR_RETURN(TileKernels kernels, TileKernels::Create(device));
      if (table == nullptr) {
        GP_ASSIGN_OR_RETURN(table, device.Allocate(rows.type.bytes()));
        GP_RETURN_IF_ERROR(kernels.Write(*table, 0, table->bytes, rows.bytes.data()));
      }
      GP_RETURN_IF_ERROR(kernels.Take(*array, *table, copy));
      return copy;
    };
    GP_ASSIGN_OR_RETURN(copies.emplace_back(),
                        array->copies.FindOrMake(key, Keep::kWhileUsed, make));
  }
  return copies;
}

}  // namespace gradport
