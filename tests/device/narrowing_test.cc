#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <map>

#include "core/device/survey.h"
#include "tests/device/array_fixture.h"

namespace gradport {
namespace {

using ::testing::HasSubstr;
using enum Form;

// 44 dummies, 8 small integers and 4 reals.
std::vector<Form> SurveyForms() {
  std::vector<Form> forms(44, kBit);
  forms.resize(52, kUint8);
  forms.resize(56, kPlain);
  return forms;
}

template <typename T>
void SetLast(HostArray& array, T value) {
  array.mutable_elements<T>().back() = value;
}

HostArray ColumnsOf(const HostArray& matrix, const std::vector<int64_t>& columns) {
  const auto& [dtype, shape] = matrix.type;
  const int64_t size = ByteSize(dtype);
  HostArray block{{dtype, {shape[0], std::ssize(columns)}}};
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column : columns) {
      block.bytes.append(matrix.bytes, (row * shape[1] + column) * size, size);
    }
  }
  return block;
}

class NarrowingTest : public DeviceArrayTest {
 protected:
  // Uploads in both orders. Column `j` must get forms[j % forms.size()].
  void ExpectForms(const HostArray& host, const std::vector<Form>& forms) {
    const Shape& shape = host.type.shape;
    std::map<Form, std::vector<int64_t>> columns;
    for (int64_t j = 0; j < (shape.size() == 2 ? shape[1] : 1); ++j) {
      columns[forms[j % forms.size()]].push_back(j);
    }
    const auto layout = [&](Form form) {
      return Layout{LayoutFor(host.type, device_->info().gpu).panel, form,
                    shape.size() == 2 && form >= kBit && form <= kInt16};
    };
    for (Order order : kOrders) {
      SCOPED_TRACE(ToString(host.type) + (order == Order::kRowMajor ? " by row" : " by column"));
      const DeviceArrayPtr array = WriteInRaggedPieces(host, order, kNarrowAll);
      ExpectEveryBitBack(*array, host);
      ASSERT_EQ(array->blocks.size(), columns.size() == 1 ? 0 : columns.size());
      if (array->blocks.empty()) {
        ASSERT_EQ(array->layout, layout(forms[0]));
        ExpectWords(*array, host);
        continue;
      }
      EXPECT_EQ(array->memory, nullptr);
      auto block = array->blocks.begin();
      for (const auto& [form, members] : columns) {
        ASSERT_EQ(block->columns, members);
        ASSERT_EQ(block->array->layout, layout(form));
        ExpectWords(*block++->array, ColumnsOf(host, members));
      }
    }
  }

  template <typename T>
  void ExpectFormWithLast(DType dtype, T last, Form form) {
    SCOPED_TRACE(last);
    HostArray matrix = RandomTable({dtype, {301, 11}}, {kBit}, random_);
    SetLast(matrix, last);
    std::vector<Form> forms(11, kBit);
    forms.back() = form;
    ExpectForms(matrix, forms);
    HostArray vector = RandomTable({dtype, {1500}}, {kBit}, random_);
    SetLast(vector, last);
    ExpectForms(vector, {form == kBit ? kUint8 : form});
  }

  std::unique_ptr<Device> ShareOf(double bytes = 1e12) {
    return device_->Share({static_cast<int64_t>(bytes)}, [] { return false; });
  }

  static absl::StatusOr<DeviceArrayPtr> Write(Device& device, const HostArray& host, Order order) {
    ArrayWriter writer = ArrayWriter::Create(device, host.type, order, {.narrow = true}).value();
    if (absl::Status status = writer.Append(InOrder(host, order)); !status.ok()) return status;
    return writer.Finish();
  }
};

TEST_F(NarrowingTest, EachColumnGetsItsNarrowestForm) {
  const std::vector<Form> all = {kBit, kFloat32, kInt8, kPlain, kBit, kInt32, kUint8, kInt16};
  for (const Shape& shape : {Shape{61, 8}, Shape{1031, 83}, Shape{9001, 8}}) {
    ExpectForms(RandomTable({DType::kFloat64, shape}, all, random_), all);
  }
  const std::vector<Form> whole = {kInt32, kBit, kInt8, kUint8, kInt16};
  ExpectForms(RandomTable({DType::kInt64, {517, 23}}, whole, random_), whole);
  for (DType dtype : {DType::kInt32, DType::kFloat32}) {
    ExpectForms(RandomTable({dtype, {517, 23}}, whole, random_),
                {kPlain, kBit, kInt8, kUint8, kInt16});
  }
  ExpectForms(RandomTable({DType::kBool, {517, 70}}, {kBit}, random_), {kBit});
}

TEST_F(NarrowingTest, OtherRanksHaveOneFormAndNoBits) {
  for (const Shape& shape : {Shape{5003}, Shape{263, 3, 5}, Shape{2, 3, 4, 301}}) {
    for (Form form : {kPlain, kBit, kUint8, kInt8, kInt16, kInt32, kFloat32}) {
      ExpectForms(RandomTable({DType::kFloat64, shape}, {form}, random_),
                  {form == kBit ? kUint8 : form});
    }
    ExpectForms(RandomTable({DType::kBool, shape}, {kBit}, random_), {kPlain});
  }
  ExpectForms(RandomTable({DType::kFloat64, {263, 3, 5}}, {kUint8, kInt8}, random_), {kInt16});
}

TEST_F(NarrowingTest, TakesWideMatrices) {
  const std::vector<Form> forms = {kBit, kBit, kPlain, kBit, kInt16, kBit, kBit};
  ExpectForms(RandomTable({DType::kFloat64, {40, 3001}}, forms, random_), forms);
  const Shape widest = {2, kMostColumnsWithOwnForms + 1};
  ExpectForms(RandomTable({DType::kInt32, widest}, {kBit}, random_), {kBit});
  ExpectForms(RandomTable({DType::kInt32, widest}, {kBit, kInt8}, random_), {kInt8});
}

TEST_F(NarrowingTest, OneValueInTheLastRowWidensOnlyItsColumn) {
  const std::vector<std::pair<int64_t, Form>> limits = {{1, kBit},
                                                        {2, kUint8},
                                                        {255, kUint8},
                                                        {256, kInt16},
                                                        {-1, kInt8},
                                                        {-128, kInt8},
                                                        {-129, kInt16},
                                                        {32767, kInt16},
                                                        {32768, kInt32},
                                                        {-32768, kInt16},
                                                        {-32769, kInt32},
                                                        {INT32_MAX, kInt32},
                                                        {INT32_MIN, kInt32},
                                                        {INT32_MIN - int64_t{1}, kPlain},
                                                        {INT32_MAX + int64_t{2}, kPlain}};
  for (const auto& [value, form] : limits) {
    ExpectFormWithLast(DType::kFloat64, static_cast<double>(value), form);
    ExpectFormWithLast(DType::kInt64, value, form);
  }
  for (int64_t value : {INT64_MIN, INT64_MAX, int64_t{1} << 31, int64_t{1} << 32}) {
    ExpectFormWithLast(DType::kInt64, value, kPlain);
  }
}

TEST_F(NarrowingTest, KeepsEveryBitOfOddFloats) {
  using Single = std::numeric_limits<float>;
  for (double value : {-0.0, 0.5, 0x1p31, 0x1p63, HUGE_VAL, -HUGE_VAL, double{Single::min()},
                       double{Single::max()}}) {
    ExpectFormWithLast(DType::kFloat64, value, kFloat32);
  }
  for (double value : {0.1, 0x1p128, 0x1p-127, double{Single::denorm_min()}, 0x1p-1074}) {
    ExpectFormWithLast(DType::kFloat64, value, kPlain);
  }
  // The usual NaN, its negative, a signalling one, and R's NA.
  for (uint64_t nan : {0x7ff8ULL << 48, 0xfff8ULL << 48, 0x7ff4ULL << 48, 0x7ff00000000007a2ULL}) {
    ExpectFormWithLast(DType::kFloat64, nan, kPlain);
  }
  for (float value : {-0.0F, 0.5F, HUGE_VALF, Single::denorm_min(), Single::signaling_NaN()}) {
    ExpectFormWithLast(DType::kFloat32, std::bit_cast<uint32_t>(value), kPlain);
  }
}

TEST_F(NarrowingTest, AFormMustHoldEarlyAndLateValuesAlike) {
  for (const auto& [first, last, form] :
       {std::tuple(200.0, -1.0, kInt16), {0x1p24, 0.5, kFloat32}, {0x1p24 + 1, 0.5, kPlain}}) {
    HostArray host = HostArray::Zeros({DType::kFloat64, {9001}});
    host.mutable_elements<double>()[0] = first;
    SetLast(host, last);
    ExpectForms(host, {form});
  }
}

TEST_F(NarrowingTest, StaysPlainUnlessAQuarterIsSaved) {
  const std::vector<Form> quarter = {kPlain, kPlain, kFloat32, kFloat32};
  ExpectForms(RandomTable({DType::kFloat64, {1000, 4}}, quarter, random_), quarter);
  ExpectForms(RandomTable({DType::kFloat64, {1000, 5}}, quarter, random_), {kPlain});
  ExpectForms(RandomTable({DType::kBool, {1000, 4}}, {kBit}, random_), {kPlain});
  ExpectForms(HostArray::Zeros({DType::kComplex64, {300, 8}}), {kPlain});
}

TEST_F(NarrowingTest, NarrowsOnlyLargeArraysAndOnlyWhenAsked) {
  const auto form = [&](const Shape& shape, const Intake& intake) {
    return Upload(*device_, HostArray::Zeros({.shape = shape}).view(), intake).value()->layout.form;
  };
  EXPECT_EQ(form({kLeastNarrowedBytes / 8}, {.narrow = true}), kUint8);
  EXPECT_EQ(form({kLeastNarrowedBytes / 8 - 1}, {.narrow = true}), kPlain);
  EXPECT_EQ(form({kLeastNarrowedBytes / 8}, {}), kPlain);
  for (const Shape& shape : {Shape{}, Shape{0}, Shape{300, 0}}) {
    EXPECT_EQ(form(shape, kNarrowAll), kPlain);
  }
}

TEST_F(NarrowingTest, FindsTheRangeOfWholeVectors) {
  using Bounds = std::vector<int64_t>;
  const auto range = [&](DType dtype, double first, double last) {
    std::vector<double> values(9001, first);
    values.back() = last;
    const HostArray host = HostArray::FromDoubles({dtype, {9001}}, values);
    const auto found = Upload(*device_, host.view(), kNarrowAll).value()->range;
    return found ? Bounds{found->lowest, found->highest} : Bounds{};
  };
  EXPECT_EQ(range(DType::kFloat64, 7, 3), (Bounds{3, 7}));
  EXPECT_EQ(range(DType::kInt64, -9, -2), (Bounds{-9, -2}));
  EXPECT_EQ(range(DType::kInt32, INT32_MAX, INT32_MIN), (Bounds{INT32_MIN, INT32_MAX}));
  EXPECT_EQ(range(DType::kFloat32, 1e5, 1e6), (Bounds{100'000, 1'000'000}));
  EXPECT_EQ(range(DType::kBool, 0, 1), (Bounds{0, 1}));
  for (double odd : {-0.0, 0.5, 1e10, HUGE_VAL, std::nan("")}) {
    EXPECT_EQ(range(DType::kFloat64, 1, odd), Bounds{});
    EXPECT_EQ(range(DType::kFloat32, 1e5, odd), Bounds{});
  }
}

TEST_F(NarrowingTest, WidensShortIntegersFromTheStream) {
  for (Form supplied : {kUint8, kInt8, kInt16}) {
    for (const Shape& shape : {Shape{3}, Shape{20'011}, Shape{1031, 8}}) {
      const HostArray host = RandomTable({DType::kInt32, shape}, {supplied}, random_);
      for (Order order : kOrders) {
        const std::string wide = InOrder(host, order);
        std::string bytes;
        for (size_t k = 0; k < wide.size(); k += 4) bytes.append(wide, k, BitsOf(supplied, {}) / 8);
        for (bool narrow : {false, true}) {
          ArrayWriter writer =
              ArrayWriter::Create(*device_, host.type, order, {narrow, supplied, 100}).value();
          ASSERT_TRUE(writer.Append(bytes.substr(0, 3)).ok());
          ASSERT_TRUE(writer.Append(bytes.substr(3)).ok());
          const DeviceArrayPtr array = writer.Finish().value();
          EXPECT_EQ(array->layout.form, narrow && shape[0] > 3 ? supplied : kPlain);
          ExpectWords(*array, host);
        }
      }
    }
  }
}

TEST_F(NarrowingTest, RefusesStreamsThatDoNotFitTheirForm) {
  const auto refusal = [&](DType dtype, Form supplied) {
    return Upload(*device_, {{dtype, {2}}, "123"}, {.supplied = supplied}).status().ToString();
  };
  EXPECT_THAT(refusal(DType::kInt32, kInt16), HasSubstr("takes 4 bytes, but only 3 came"));
  EXPECT_THAT(refusal(DType::kInt32, kBit), HasSubstr("uint8, int8 or int16"));
  EXPECT_THAT(refusal(DType::kFloat64, kInt8), HasSubstr("only an int32 array"));
}

TEST_F(NarrowingTest, ATableNeverTakesAQuarterOfItsPlainSize) {
  const HostArray host = RandomTable({DType::kFloat64, {8000, 56}}, SurveyForms(), random_);
  for (Order order : kOrders) {
    const auto share = ShareOf();
    const DeviceArrayPtr array = Write(*share, host, order).value();
    EXPECT_EQ(StoredBytes(*array), 8000 * (8 + 8 + 32));
    EXPECT_LE(share->usage().peak_bytes, host.type.bytes() / 4);
  }
}

TEST_F(NarrowingTest, GathersTheChunksOfALargeTableInSlabs) {
  constexpr int kRepeats = 330;
  const HostArray block = RandomTable({DType::kFloat64, {1009, 56}}, SurveyForms(), random_);
  HostArray host{{DType::kFloat64, {1009 * kRepeats, 56}}};
  for (int k = 0; k < kRepeats; ++k) host.bytes += block.bytes;
  const DeviceArrayPtr array = Upload(*device_, host.view(), {.narrow = true}).value();
  EXPECT_LE(device_->usage().peak_bytes, host.type.bytes() / 4);
  EXPECT_TRUE(Download(*device_, *array).value().bytes == host.bytes);
}

TEST_F(NarrowingTest, RealsTakeNoMoreThanWithoutNarrowing) {
  for (const Shape& shape : {Shape{400'000}, Shape{20'000, 8}}) {
    const HostArray host = RandomTable({DType::kFloat64, shape}, {kPlain}, random_);
    const auto unasked = ShareOf();
    ASSERT_TRUE(Upload(*unasked, host.view()).ok());
    for (Order order : kOrders) {
      const auto share = ShareOf();
      ASSERT_TRUE(Write(*share, host, order).ok());
      EXPECT_LE(share->usage().peak_bytes, 1.002 * unasked->usage().peak_bytes);
    }
  }
}

TEST_F(NarrowingTest, ATableThatStartsWithRealsFitsWhereItsPlainSizeWouldNot) {
  std::vector<Form> forms = SurveyForms();
  std::ranges::reverse(forms);
  const HostArray host = RandomTable({DType::kFloat64, {8000, 56}}, forms, random_);
  for (double room : {0.25, 2.0}) {
    const auto share = ShareOf(room * host.type.bytes());
    const DeviceArrayPtr array = Write(*share, host, Order::kColumnMajor).value();
    EXPECT_EQ(array->blocks.size(), 3);
    ExpectEveryBitBack(*array, host);
  }
}

TEST_F(NarrowingTest, StaysPlainWithoutRoomToNarrowAndIsRefusedWithoutRoomForThat) {
  const HostArray host = RandomTable({.shape = {20'000, 8}}, {kPlain, kUint8}, random_);
  const auto tight = ShareOf(1.1 * host.type.bytes());
  const DeviceArrayPtr array = Write(*tight, host, Order::kRowMajor).value();
  EXPECT_TRUE(array->blocks.empty());
  ExpectWords(*array, host);
  EXPECT_EQ(Write(*device_, host, Order::kRowMajor).value()->blocks.size(), 2);
  for (Order order : kOrders) {
    const auto small = ShareOf(0.5 * host.type.bytes());
    EXPECT_THAT(Write(*small, host, order).status().ToString(),
                HasSubstr("do not fit in the budget"));
    EXPECT_LE(small->usage().bytes, host.type.bytes() / 16);  // The pooled arena.
  }
}

TEST_F(NarrowingTest, RefusesAtOnceOnlyWhatNoFormWouldFit) {
  const auto create = [&](int64_t size) {
    return ArrayWriter::Create(*device_, {.shape = {size}}, Order::kRowMajor, kNarrowAll).status();
  };
  const int64_t limit = device_->info().max_buffer_bytes;
  EXPECT_EQ(create(limit / 2), absl::OkStatus());
  EXPECT_THAT(create(limit + 1).ToString(), HasSubstr("the device's largest buffer"));
}

}  // namespace
}  // namespace gradport
