#include "core/device/device_array.h"

#include <gmock/gmock.h>

#include <random>
#include <ranges>
#include <string>

namespace gradport {
namespace {

using ::testing::HasSubstr;

HostArray RandomBytes(const ArrayType& type, std::mt19937& random) {
  HostArray array = HostArray::Zeros(type);
  for (char& byte : array.bytes) byte = static_cast<char>(random());
  return array;
}

// Moves the element at each row-major position to `place(position)`, among `bytes` zeros.
std::string Rearranged(const HostArray& array, int64_t bytes,
                       absl::FunctionRef<int64_t(int64_t)> place) {
  std::string result(bytes, '\0');
  const int64_t size = ByteSize(array.type.dtype);
  for (int64_t position = 0; position < Elements(array.type.shape); ++position) {
    array.bytes.copy(&result[place(position) * size], size, position * size);
  }
  return result;
}

std::string InOrder(const HostArray& array, Order order) {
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

std::string InLayout(const HostArray& array, Layout layout) {
  if (layout.panel == 1) return array.bytes;
  const int64_t width = Elements(array.type.shape) / array.type.shape[0];
  return Rearranged(array, StoredBytes(array.type, layout), [&](int64_t position) {
    const int64_t row = position / width;
    return (row / layout.panel * width + position % width) * layout.panel + row % layout.panel;
  });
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

  DeviceArrayPtr WriteInRaggedPieces(const HostArray& host, Order order) {
    ArrayWriter writer = ArrayWriter::Create(*device_, host.type, order).value();
    const std::string bytes = InOrder(host, order);
    for (size_t start = 0, size = 0; start < bytes.size(); start += size) {
      size = random_() % 30000;
      EXPECT_TRUE(writer.Append(bytes.substr(start, size)).ok());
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

  std::unique_ptr<Device> device_ = Device::Open({}).value();
  std::mt19937 random_{1};
};

TEST_F(DeviceArrayTest, StoresTheLayoutAndReadsItBackInEitherOrder) {
  const std::vector<Shape> shapes = {{},       {0},       {300, 0},     {0, 3},
                                     {5003},   {3, 701},  {997, 1},     {1031, 7},
                                     {256, 2}, {1, 9, 1}, {2, 3, 4, 5}, {263, 3, 5}};
  for (const Shape& shape : shapes) {
    for (DType dtype : {DType::kBool, DType::kInt32, DType::kFloat64, DType::kComplex128}) {
      for (Order order : {Order::kRowMajor, Order::kColumnMajor}) {
        const HostArray host = RandomBytes({dtype, shape}, random_);
        SCOPED_TRACE(ToString(host.type) + (order == Order::kRowMajor ? " by row" : " by column"));
        const DeviceArrayPtr array = WriteInRaggedPieces(host, order);
        EXPECT_EQ(array->layout, LayoutFor(host.type, device_->info().gpu));
        EXPECT_TRUE(Stored(*array) == InLayout(host, array->layout));
        EXPECT_TRUE(ReadInPieces(*array, order) == InOrder(host, order));
        EXPECT_TRUE(Download(*device_, *array).value().bytes == host.bytes);
      }
    }
  }
}

using SlowDeviceArrayTest = DeviceArrayTest;

TEST_F(SlowDeviceArrayTest, AnArrayOfOverTwoGibibytesIsZeroed) {
  const DeviceArrayPtr array = AllocateArray(*device_, {DType::kInt32, {(1 << 29) + 3}}).value();
  EXPECT_EQ(Stored(*array).find_first_not_of('\0'), std::string::npos);
}

TEST_F(DeviceArrayTest, UploadingTakesLittleMoreThanTheData) {
  const HostArray host = HostArray::Zeros({DType::kFloat64, {10007, 8}});
  ASSERT_TRUE(Upload(*device_, host.view()).ok());
  EXPECT_LE(device_->usage().peak_bytes, 1.05 * host.bytes.size());
}

TEST_F(DeviceArrayTest, NewArraysAreZero) {
  const HostArray noise = RandomBytes({DType::kInt32, {1000}}, random_);
  ASSERT_TRUE(Upload(*device_, noise.view()).ok());
  EXPECT_EQ(Stored(*AllocateArray(*device_, noise.type).value()), std::string(4000, '\0'));
}

TEST_F(DeviceArrayTest, RefusesTheWrongNumberOfBytes) {
  const ArrayType type{DType::kInt32, {2}};
  EXPECT_THAT(Upload(*device_, {type, "1234567"}).status().ToString(),
              HasSubstr("INVALID_ARGUMENT: int32[2] takes 8 bytes, but only 7 came"));
  EXPECT_THAT(Upload(*device_, {type, "123456789"}).status().ToString(),
              HasSubstr("INVALID_ARGUMENT: int32[2] takes 8 bytes, but at least 9 came"));
  EXPECT_EQ(device_->usage().bytes, 0);
}

TEST_F(DeviceArrayTest, RefusesImpossibleShapes) {
  for (const Shape& shape : {Shape{-1}, Shape{kMaxElements, kMaxElements}, Shape(17, 1)}) {
    EXPECT_TRUE(absl::IsInvalidArgument(AllocateArray(*device_, {.shape = shape}).status()));
  }
}

TEST_F(DeviceArrayTest, DownloadStopsAtTheConsumersError) {
  const DeviceArrayPtr array = AllocateArray(*device_, {.shape = {100}}).value();
  int calls = 0;
  EXPECT_TRUE(
      absl::IsCancelled(Download(*device_, *array, Order::kRowMajor, 8, [&](absl::string_view) {
        ++calls;
        return absl::CancelledError();
      })));
  EXPECT_EQ(calls, 1);
}

}  // namespace
}  // namespace gradport
