// What the tests of resident arrays share.
#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <cstring>
#include <random>
#include <ranges>
#include <string>
#include <vector>

#include "core/device/device_array.h"

namespace gradport {

inline constexpr Order kOrders[] = {Order::kRowMajor, Order::kColumnMajor};
inline constexpr Intake kNarrowAll = {.narrow = true, .least_bytes = 0};

inline HostArray RandomBytes(const ArrayType& type, std::mt19937& random) {
  HostArray array = HostArray::Zeros(type);
  for (char& byte : array.bytes) byte = static_cast<char>(random());
  return array;
}

// Moves the element at each row-major position to `place(position)`, among `bytes` zeros.
inline std::string Rearranged(const HostArray& array, int64_t bytes,
                              absl::FunctionRef<int64_t(int64_t)> place) {
  std::string result(bytes, '\0');
  const int64_t size = ByteSize(array.type.dtype);
  for (int64_t position = 0; position < Elements(array.type.shape); ++position) {
    array.bytes.copy(&result[place(position) * size], size, position * size);
  }
  return result;
}

inline std::string InOrder(const HostArray& array, Order order) {
  if (order == Order::kRowMajor) return array.bytes;
  return Rearranged(array, array.type.bytes(), [&shape = array.type.shape](int64_t position) {
    int64_t place = 0;
    for (const int64_t size : std::views::reverse(shape)) {
      place = place * size + position % size;
      position /= size;
    }
    return place;
  });
}

// Column `j` has values that need forms[j % forms.size()], unless that is wider than the type.
inline HostArray RandomTable(const ArrayType& type, const std::vector<Form>& forms,
                             std::mt19937& random) {
  // In the order of Form. Each is the least value, the number of values, and their unit.
  constexpr double kValues[][3] = {{1e9, 1e6, 1.0000001}, {0, 2, 1},          {0, 256, 1},
                                   {-128, 256, 1},        {-32768, 65536, 1}, {-2e9, 4e9, 1},
                                   {-500, 1000, 0.25}};
  const int64_t width = Elements(type.shape) / type.shape[0];
  std::vector<double> values(Elements(type.shape));
  for (size_t k = 0; k < values.size(); ++k) {
    const auto [least, count, unit] = kValues[static_cast<int>(forms[k % width % forms.size()])];
    values[k] = (least + static_cast<double>(random() % static_cast<uint64_t>(count))) * unit;
  }
  return HostArray::FromDoubles(type, values);
}

// By the formula in core/base/layout.h.
inline std::string InLayout(const HostArray& array, Layout layout) {
  const auto& [dtype, shape] = array.type;
  if (layout == Layout{}) return array.bytes;
  std::string stored(StoredBytes(array.type, layout), '\0');
  const int64_t size = ByteSize(dtype), bits = BitsOf(layout.form, dtype);
  const int64_t in_word = ElementsInWord(layout), panel = layout.panel;
  const int64_t width = Elements(ShapeInWords(shape, layout)) / shape[0];
  const int64_t last = shape.back(), last_words = CeilDiv(last, in_word);
  for (int64_t position = 0; position < Elements(shape); ++position) {
    const int64_t word = position / last * last_words + position % last / in_word;
    const int64_t i = word / width, j = word % width;
    const int64_t place = (i / panel) * panel * width + j * panel + i % panel;
    const int64_t bit = (place * in_word + position % last % in_word) * bits;
    char* const at = &stored[bit / 8];
    if (layout.form == Form::kPlain) {
      array.bytes.copy(at, size, position * size);
    } else if (layout.form == Form::kBit) {
      *at = static_cast<char>(*at | array.IntegerAt(position) << bit % 8);
    } else {
      const int64_t value =
          layout.form == Form::kFloat32
              ? std::bit_cast<int32_t>(static_cast<float>(array.DoubleAt(position)))
              : array.IntegerAt(position);
      std::memcpy(at, &value, bits / 8);
    }
  }
  return stored;
}

class DeviceArrayTest : public testing::Test {
 protected:
  // Without the room for a vector load's overrun, which must be zeros.
  std::string Stored(const DeviceArray& array) {
    std::string bytes(array.memory->bytes, '?');
    if (bytes.empty()) return bytes;
    EXPECT_EQ(device_->Borrow(0, 0).value()->queue.enqueueReadBuffer(array.memory->buffer, CL_TRUE,
                                                                     0, bytes.size(), bytes.data()),
              CL_SUCCESS);
    const int64_t stored = StoredBytes(array.type, array.layout);
    EXPECT_EQ(bytes.substr(stored), std::string(kVectorOverrunBytes, '\0'));
    bytes.resize(stored);
    return bytes;
  }

  DeviceArrayPtr WriteInRaggedPieces(const HostArray& host, Order order,
                                     const Intake& intake = {}) {
    ArrayWriter writer = ArrayWriter::Create(*device_, host.type, order, intake).value();
    const std::string bytes = InOrder(host, order);
    for (size_t start = 0, size = 0; start < bytes.size(); start += size) {
      size = random_() % 30000;
      EXPECT_EQ(writer.Append(bytes.substr(start, size)), absl::OkStatus());
    }
    return writer.Finish().value();
  }

  std::string ReadInPieces(const DeviceArray& array, Order order) {
    std::string bytes;
    EXPECT_TRUE(Download(*device_, array, order, 1001, [&](absl::string_view piece) {
                  EXPECT_LE(piece.size(), 1001);
                  bytes += std::string(piece);
                  return absl::OkStatus();
                }).ok());
    return bytes;
  }

  // Checks the memory of an array that has no blocks.
  void ExpectWords(const DeviceArray& array, const HostArray& host) {
    EXPECT_EQ(array.type, host.type);
    EXPECT_TRUE(Stored(array) == InLayout(host, array.layout));
  }

  void ExpectEveryBitBack(const DeviceArray& array, const HostArray& host) {
    for (Order order : kOrders) EXPECT_TRUE(ReadInPieces(array, order) == InOrder(host, order));
  }

  std::unique_ptr<Device> device_ = Device::Open({}).value();
  std::mt19937 random_{1};
};

}  // namespace gradport
