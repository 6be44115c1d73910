#include "core/device/array_copies.h"

#include <gmock/gmock.h>

#include <thread>

#include "tests/device/array_fixture.h"

namespace gradport {
namespace {

using ::testing::Each;
using ::testing::HasSubstr;
using enum Form;

HostArray TakenOnHost(const HostArray& array, const HostArray& rows) {
  const auto& [dtype, shape] = array.type;
  const int64_t row_bytes = array.type.bytes() / shape[0];
  HostArray taken{{dtype, Joined(rows.type.shape, {shape.begin() + 1, shape.end()})}};
  for (int32_t row : rows.elements<int32_t>()) {
    taken.bytes.append(array.bytes, row * row_bytes, row_bytes);
  }
  return taken;
}

class ArrayCopiesTest : public DeviceArrayTest {
 protected:
  DeviceArrayPtr Narrow(const HostArray& host) {
    return Upload(*device_, host.view(), kNarrowAll).value();
  }
  HostArray Table(const Shape& shape, const std::vector<Form>& forms) {
    return RandomTable({DType::kFloat64, shape}, forms, random_);
  }
  // Numbers under 256.
  HostArray Rows(const Shape& shape) {
    return RandomTable({DType::kInt32, shape}, {kUint8}, random_);
  }
};

TEST_F(ArrayCopiesTest, WidensEveryFormAndBlocks) {
  for (const HostArray& host :
       {Table({1001}, {kInt8}), Table({301, 70}, {kBit}), Table({263, 3, 5}, {kFloat32}),
        Table({301, 19}, {kBit, kInt16, kPlain, kUint8, kInt32})}) {
    const DeviceArrayPtr narrow = Narrow(host);
    const DeviceArrayPtr wide = Widened(*device_, narrow, Keep::kWhileUsed).value();
    EXPECT_NE(wide, narrow);
    EXPECT_EQ(wide->layout, LayoutFor(host.type, device_->info().gpu));
    EXPECT_EQ(wide->range.has_value(), host.type.shape.size() == 1);
    ExpectWords(*wide, host);
    EXPECT_EQ(Widened(*device_, wide, Keep::kWithArray).value(), wide);
  }
}

TEST_F(ArrayCopiesTest, AWidenedCopyIsSharedAndLivesAsLongAsAsked) {
  DeviceArrayPtr array = Narrow(Table({1001}, {kInt8}));
  std::vector<DeviceArrayPtr> copies(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(copies.size());
    for (DeviceArrayPtr& copy : copies) {
      threads.emplace_back([&] { copy = Widened(*device_, array, Keep::kWhileUsed).value(); });
    }
  }
  EXPECT_THAT(copies, Each(copies[0]));
  std::weak_ptr<const DeviceArray> watched = copies[0];
  copies.clear();
  EXPECT_TRUE(watched.expired());
  watched = Widened(*device_, array, Keep::kWithArray).value();
  EXPECT_FALSE(watched.expired());
  EXPECT_EQ(Widened(*device_, array, Keep::kWhileUsed).value(), watched.lock());
  EXPECT_FALSE(watched.expired());
  array.reset();
  EXPECT_TRUE(watched.expired());
}

TEST_F(ArrayCopiesTest, TakesRowsInTheirOwnForm) {
  for (Form form : {kPlain, kBit, kUint8, kInt8, kInt16, kInt32, kFloat32}) {
    for (const Shape& shape : {Shape{256}, Shape{301, 35}, Shape{263, 2, 3}}) {
      const HostArray host = Table(shape, {form}), rows = Rows({37, 5});
      const DeviceArrayPtr source = Narrow(host);
      const DeviceArrayPtr taken = TakeRows(*device_, {source}, rows).value()[0];
      EXPECT_EQ(taken->layout,
                (Layout{device_->info().gpu ? 32 : 8, source->layout.form, source->layout.packed}));
      EXPECT_EQ(taken->range.value_or(WholeRange{}).highest,
                source->range.value_or(WholeRange{}).highest);
      const HostArray expected = TakenOnHost(host, rows);
      ExpectWords(*taken, expected);
      ExpectEveryBitBack(*taken, expected);
      ExpectWords(*Widened(*device_, taken, Keep::kWhileUsed).value(), expected);
    }
  }
}

TEST_F(ArrayCopiesTest, TheSameRowsAreTakenOnceWhileTheyAreUsed) {
  const DeviceArrayPtr a = Narrow(Table({256}, {kInt8})), b = Narrow(Table({256, 9}, {kBit}));
  HostArray rows = Rows({4, 6});
  const int64_t before = device_->usage().bytes;
  {
    const DeviceArrayPtr first = TakeRows(*device_, {a}, rows).value()[0];
    EXPECT_EQ(device_->usage().bytes, before + first->memory->bytes);
    const std::vector<DeviceArrayPtr> both = TakeRows(*device_, {b, a}, rows).value();
    EXPECT_EQ(both[0]->type.shape, (Shape{4, 6, 9}));
    EXPECT_EQ(both[1], first);
    HostArray reshaped = rows;
    reshaped.type.shape = {6, 4};
    EXPECT_NE(TakeRows(*device_, {a}, reshaped).value()[0], first);
    rows.mutable_elements<int32_t>().back() ^= 1;
    EXPECT_NE(TakeRows(*device_, {a}, rows).value()[0], first);
  }
  EXPECT_EQ(device_->usage().bytes, before);
}

TEST_F(ArrayCopiesTest, RefusesRowsThatCannotBeTaken) {
  const auto refusal = [&](const HostArray& host, DType dtype, double row) {
    const HostArray rows = HostArray::FromDoubles({dtype, {1, 2}}, {0, row});
    return TakeRows(*device_, {Narrow(host)}, rows).status().ToString();
  };
  const HostArray vector = Table({256}, {kInt8});
  EXPECT_THAT(refusal(vector, DType::kInt32, 256), HasSubstr("float64[256] has no row 256"));
  EXPECT_THAT(refusal(vector, DType::kInt32, -1), HasSubstr("has no row -1"));
  EXPECT_THAT(refusal(vector, DType::kInt64, 1), HasSubstr("an int32 matrix, not int64[1, 2]"));
  EXPECT_THAT(refusal(Table({99, 8}, {kBit, kInt8}), DType::kInt32, 1), HasSubstr("no blocks"));
}

TEST_F(ArrayCopiesTest, ACopyThatFoundNoRoomCanBeMadeLater) {
  const DeviceArrayPtr array = Narrow(Table({1001}, {kInt8}));
  const auto small = device_->Share({4000}, [] { return false; });
  const HostArray rows = Rows({32, 30});
  EXPECT_TRUE(absl::IsResourceExhausted(Widened(*small, array, Keep::kWithArray).status()));
  EXPECT_TRUE(absl::IsResourceExhausted(TakeRows(*small, {array}, rows).status()));
  EXPECT_EQ(small->usage().bytes, 0);
  EXPECT_NE(Widened(*device_, array, Keep::kWithArray).value(), nullptr);
  EXPECT_NE(TakeRows(*device_, {array}, rows).value()[0], nullptr);
}

}  // namespace
}  // namespace gradport
