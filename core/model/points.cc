#include "core/model/points.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "core/base/status.h"
#include "core/runtime/executable.h"

namespace gradport {
namespace {

void Fill(HostArray& array, double number, absl::Span<const int64_t> chosen, int64_t points) {
  const std::string element = HostArray::FromDoubles({array.type.dtype, {}}, {number}).bytes;
  const size_t point_bytes = array.bytes.size() / points;
  for (const int64_t point : chosen) {
    for (size_t offset = 0; offset < point_bytes; offset += element.size())
      std::ranges::copy(element, &array.bytes[point * point_bytes + offset]);
  }
}

template <typename T>
void CopyAs(const HostArray& from, int64_t first, int64_t count, HostArray& result) {
  std::ranges::transform(from.elements<T>().subspan(first, count),
                         result.mutable_elements<T>().begin() + first,
                         [](T x) { return std::isnan(x) ? 0 : x; });
}

}  // namespace

bool HasNanAt(const HostArray& result, int64_t point, int64_t points) {
  const size_t point_bytes = result.bytes.size() / points;
  return HasNan(result.type.dtype,
                absl::string_view(result.bytes).substr(point * point_bytes, point_bytes));
}

double AtFailedPoint(const Caption& caption) {
  const bool is_value = caption.quantity == Caption::Quantity::kValue ||
                        caption.quantity == Caption::Quantity::kPoint;
  if (!is_value || caption.type.dtype < DType::kFloat32) return 0;
  return caption.quantity == Caption::Quantity::kValue && caption.of.empty()
             ? -std::numeric_limits<double>::infinity()
             : std::numeric_limits<double>::quiet_NaN();
}

void CopyWithoutNan(const HostArray& from, int64_t point, int64_t points, HostArray& result) {
  const int64_t count = Elements(from.type.shape) / points;
  if (from.type.dtype == DType::kFloat32) CopyAs<float>(from, point * count, count, result);
  if (from.type.dtype == DType::kFloat64) CopyAs<double>(from, point * count, count, result);
}

// On the host, because in the graph every result would wait for the last check, and results as
// long as the data would take a second pass over it.
absl::Status Overwrite(Result& result, double number, absl::Span<const int64_t> chosen,
                       int64_t points, Device& device) {
  if (auto* host = std::get_if<HostArray>(&result)) {
    Fill(*host, number, chosen, points);
    return absl::OkStatus();
  }
  GP_ASSIGN_OR_RETURN(HostArray copy, Download(device, *std::get<DeviceArrayPtr>(result)));
  Fill(copy, number, chosen, points);
  GP_ASSIGN_OR_RETURN(result, Upload(device, copy.view()));
  return absl::OkStatus();
}

}  // namespace gradport
