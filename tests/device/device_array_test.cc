#include "core/device/device_array.h"

#include <gmock/gmock.h>

#include <string>

#include "tests/device/array_fixture.h"

namespace gradport {
namespace {

using ::testing::HasSubstr;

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
