#include "client/cli/files/missing_rows.h"

#include <algorithm>
#include <cmath>

namespace gradport::client {
namespace {

// An array's elements as runs that each lie in one row. In row-major order a run is a whole row.
struct Runs {
  Runs(const Array& array, int64_t rows) {
    int64_t width = 1;
    for (size_t axis = 1; axis < array.shape().size(); ++axis) width *= array.shape()[axis];
    length = array.order() == Order::kRowMajor ? width : 1;
    count = array.order() == Order::kRowMajor ? rows : rows * width;
  }

  int64_t length;
  int64_t count;  // Run k is of row k % rows.
};

// Calls `visit` with the position of each NaN.
void ForEachNan(const Array& array, absl::FunctionRef<void(int64_t)> visit) {
  const auto search = [&](auto elements) {
    for (int64_t k = 0; k < std::ssize(elements); ++k) {
      if (std::isnan(elements[k])) visit(k);
    }
  };
  search(array.elements<double>());
  search(array.elements<float>());
}

// Floats that hold bools or integers, as those. Integers that they may have rounded stay floats.
Array WithType(const Array& floats, DType dtype) {
  const absl::Span<const double> values = floats.elements<double>();
  const auto is_rounded = [](double value) { return std::abs(value) >= 0x1p53; };
  if (dtype == floats.dtype() || std::ranges::any_of(values, is_rounded)) return floats;
  std::string bytes(values.size() * ByteSize(dtype), '\0');
  if (dtype == DType::kBool) std::ranges::copy(values, reinterpret_cast<bool*>(bytes.data()));
  if (dtype == DType::kInt64) std::ranges::copy(values, reinterpret_cast<int64_t*>(bytes.data()));
  return Array::FromBytes(dtype, floats.shape(), floats.order(), std::move(bytes));
}

Array KeptRows(const Array& array, const std::vector<bool>& kept, int64_t count, DType dtype) {
  const int64_t rows = std::ssize(kept);
  const Runs runs(array, rows);
  const size_t run_bytes = runs.length * ByteSize(array.dtype());
  std::string bytes;
  bytes.reserve(array.bytes().size() / rows * count);
  for (int64_t k = 0; k < runs.count; ++k) {
    if (kept[k % rows]) bytes.append(array.bytes().data() + k * run_bytes, run_bytes);
  }
  Shape shape = array.shape();
  shape[0] = count;
  const Array result =
      WithType(Array::FromBytes(array.dtype(), shape, array.order(), std::move(bytes)), dtype);
  return array.legend() == nullptr ? result : result.WithLegend(*array.legend());
}

Array Recoded(const Array& column, const std::vector<bool>& used,
              std::vector<std::string>& labels) {
  std::vector<int32_t> new_codes(used.size());
  std::vector<std::string> kept;
  for (size_t code = 0; code < used.size(); ++code) {
    new_codes[code] = static_cast<int32_t>(kept.size());
    if (used[code]) kept.push_back(std::move(labels[code]));
  }
  labels = std::move(kept);
  std::vector<int32_t> codes(column.size());
  std::ranges::transform(column.elements<int64_t>(), codes.begin(),
                         [&](int64_t code) { return new_codes[code]; });
  return Array::Copy<int32_t>(codes, column.shape()).WithLegend({.labels = labels});
}

}  // namespace

std::vector<bool> DropMissingRows(const Names& data, Contents& contents) {
  const auto length = [&](const auto& entry) -> int64_t {
    const auto& [name, array] = entry;
    return data.contains(name) && !array.shape().empty() ? array.shape()[0] : -1;
  };
  int64_t rows = 0;
  for (const auto& entry : contents.arrays) rows = std::max(rows, length(entry));

  std::vector<bool> kept(rows, true);
  bool missing_elsewhere = false;
  for (const auto& entry : contents.arrays) {
    if (length(entry) != rows) {
      ForEachNan(entry.second, [&](int64_t) { missing_elsewhere = true; });
      continue;
    }
    const Runs runs(entry.second, rows);
    ForEachNan(entry.second, [&](int64_t k) { kept[k / runs.length % rows] = false; });
  }
  if (!missing_elsewhere) contents.missing.clear();

  const int64_t count = std::ranges::count(kept, true);
  for (auto& entry : contents.arrays) {
    if (count == rows || length(entry) != rows || entry.second.resident()) continue;
    auto& [name, array] = entry;
    const DType dtype = contents.complete_types.try_emplace(name, array.dtype()).first->second;
    array = KeptRows(array, kept, count, dtype);
  }
  return kept;
}

void DropUnusedLabels(const Names& data, bool together, Contents& contents) {
  // By the labels, and by the column unless they are taken together.
  std::map<std::pair<std::vector<std::string>, std::string>, Names> groups;
  for (const auto& [name, labels] : contents.labels) {
    if (data.contains(name) && contents.arrays.contains(name))
      groups[{labels, together ? "" : name}].insert(name);
  }
  for (const auto& [key, names] : groups) {
    std::vector<bool> used(key.first.size());
    bool complete = true;
    for (const std::string& name : names) {
      const Array& column = contents.arrays.at(name);
      complete = complete && column.dtype() == DType::kInt64;
      for (const int64_t code : column.elements<int64_t>()) used[code] = true;
    }
    if (!complete || std::ranges::count(used, false) == 0) continue;
    for (const std::string& name : names)
      contents.arrays[name] = Recoded(contents.arrays[name], used, contents.labels[name]);
  }
}

Array WithDroppedRows(const Array& array, const std::vector<bool>& kept) {
  const bool complex = array.dtype() == DType::kComplex64 || array.dtype() == DType::kComplex128;
  const Array floats = array.As(complex ? DType::kComplex128 : DType::kFloat64).value();
  const int64_t rows = std::ssize(kept);
  const Runs runs(array, rows);
  const std::vector<double> nans(runs.length * (complex ? 2 : 1), NAN);
  const size_t run_bytes = nans.size() * sizeof(double);
  absl::string_view rest = floats.bytes();
  std::string bytes;
  for (int64_t k = 0; k < runs.count; ++k) {
    if (kept[k % rows]) {
      bytes.append(rest.data(), run_bytes);
      rest.remove_prefix(run_bytes);
    } else {
      bytes.append(reinterpret_cast<const char*>(nans.data()), run_bytes);
    }
  }
  Shape shape = array.shape();
  shape[0] = rows;
  return Array::FromBytes(floats.dtype(), shape, array.order(), std::move(bytes));
}

}  // namespace gradport::client
