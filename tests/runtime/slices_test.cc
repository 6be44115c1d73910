// Long work gives up the device between slices, and the cuts change no result.

#include <gmock/gmock.h>

#include <utility>

#include "core/base/interrupt.h"
#include "core/runtime/executable.h"
#include "core/runtime/slicer.h"
#include "tests/runtime/agreement.h"
#include "tests/support/test_device.h"

namespace gradport {
namespace {

using Position = Slicer::Position;

std::vector<Position> Cuts(const Slicer& slicer) {
  std::vector<Position> cuts;
  for (Slicer::Slice slice; !slice.last;) cuts.push_back((slice = slicer.From(slice.end)).end);
  return cuts;
}

// At a rate of 1, work is in seconds.
TEST(Slicer, JoinsShortLaunchesAndCutsLongOnesBetweenRounds) {
  const Launch brief = {.groups = 100, .round = 10, .work = 0.002};
  const Launch lengthy = {.groups = 95, .round = 10, .work = 0.0228};  // 2.4 ms a round.
  const Launch huge = {.groups = 15, .round = 10, .work = 60};
  EXPECT_THAT(Cuts(Slicer({}, 1)), testing::ElementsAre(Position{0}));
  EXPECT_THAT(Cuts(Slicer({brief, brief, brief}, 1)), testing::ElementsAre(Position{3}));
  EXPECT_THAT(Cuts(Slicer({brief, lengthy, huge}, 1)),
              testing::ElementsAre(Position{1, 30}, Position{1, 70}, Position{2}, Position{2, 10},
                                   Position{3}));
}

TEST(Slicer, NarrowLaunchesDoNotCountAsFillingTheDevice) {
  const Launch narrow = {.narrow = true, .work = 0.005}, wide = {.groups = 10, .work = 0.001};
  const Slicer::Slice slice = Slicer({narrow, wide}, 1).From({});
  EXPECT_NEAR(slice.seconds, 0.006, 1e-4);
  EXPECT_NEAR(slice.wide_seconds, 0.001, 1e-4);
}

TEST(Slicer, LearnsTheRateFromAGuessThatIsFarOff) {
  constexpr double kSecondsPerGroup = 1.1e-4;
  for (const double guess : {0.05, 100.0}) {
    Slicer slicer({{.groups = 100'000, .round = 10, .work = 11}}, guess);
    Slicer::Slice slice;
    const auto groups = [&] { return slice.end.group - slice.begin.group; };
    for (int k = 0; k < 5; ++k) {
      slice = slicer.From(slice.end);
      slicer.Took(slice, static_cast<double>(groups()) * kSecondsPerGroup);
    }
    EXPECT_EQ(groups(), 90) << guess;
  }
}

TEST(Slicer, CallsThatWaitedTogetherCorrectItOnce) {
  Slicer slicer({{.groups = 100'000, .round = 10, .work = 11}}, 1);
  const Slicer::Slice slice = slicer.From({});
  for (int call = 0; call < 16; ++call) slicer.Took(slice, slice.seconds / 2);
  EXPECT_EQ(slicer.From({}).end.group, 2 * slice.end.group);
}

class Slices : public BothSchedules {
 protected:
  // Grows with the device, so that the work is several slices on each.
  static int64_t Scaled(int64_t size) {
    const DeviceInfo& device = TestDevice().info();
    return size * device.compute_units * (device.gpu || GetParam() == Schedule::kCpu ? 5 : 1);
  }

  void Compile(Value result) {
    executable = Executable::Compile(TestDevice(), {{}, {{result}}}, {}, Options().plan).value();
  }

  // Counts the slices, and calls off the one with the number `stop`.
  absl::StatusOr<HostArray> Run(int stop = -1) {
    slices = 0;
    const InterruptScope scope(
        [&] { return slices == stop ? absl::CancelledError() : absl::OkStatus(); },
        [&] { ++slices; });
    const absl::StatusOr<std::vector<Result>> results = executable->Run({});
    if (!results.ok()) return results.status();
    return std::get<HostArray>(results->front());
  }

  void ExpectCutsWithinAKernel() const {
    EXPECT_GT(slices, executable->explanation().kernels.size());
  }

  Value Count(const Shape& shape, int axis) {
    return Cast(Iota(graph, shape, axis), DType::kFloat64);
  }

  Graph graph;
  std::unique_ptr<Executable> executable;
  int slices = 0;
};
using SlowSlices = Slices;
INSTANTIATE_TEST_SUITE_P(, Slices, testing::Values(Schedule::kCpu),
                         [](const auto&) { return "Cpu"; });
INSTANTIATE_FOR_BOTH_SCHEDULES(SlowSlices);

TEST_P(Slices, ALongSumCanBeCalledOff) {
  Compile(Total(Exp(Count({Scaled(20'000'000)}, 0) * -1e-7)));
  EXPECT_TRUE(absl::IsCancelled(Run(2).status()));
  EXPECT_EQ(slices, 2);
}

TEST_P(SlowSlices, ALongSumHasTheSameBitsHoweverItIsCut) {
  const int64_t rows = Scaled(40'000'003);
  const double rate = -1 / static_cast<double>(rows);
  Compile(Total(Exp(Count({rows}, 0) * rate)));
  const HostArray first = Run().value();
  ExpectCutsWithinAKernel();
  EXPECT_NEAR(first.DoubleAt(0) * std::expm1(rate) / std::expm1(-1.0), 1, 1e-11);
  EXPECT_TRUE(absl::IsCancelled(Run(2).status()));
  EXPECT_EQ(Run().value().bytes, first.bytes);
}

TEST_P(SlowSlices, AProductKeepsEveryTile) {
  const int64_t m = Scaled(1000) + 1, n = 512, k = TestDevice().info().gpu ? 4096 : 256;
  const Value product =
      Dot(Count({m, k}, 0) + Count({m, k}, 1), Count({k, n}, 0) - Count({k, n}, 1));
  const Value i = Count({m, n}, 0), j = Count({m, n}, 1);
  const auto terms = static_cast<double>(k);
  const double sum = terms * (terms - 1) / 2, squares = sum * (2 * terms - 1) / 3;
  Compile(Total(Equal(product, (i - j) * sum + squares - i * j * terms)));
  EXPECT_EQ(Run().value().IntegerAt(0), m * n);
  ExpectCutsWithinAKernel();
}

TEST_P(SlowSlices, AProductOfFewTilesIsCutAlongItsInnerAxis) {
  const int64_t n = 70, k = Scaled(TestDevice().info().gpu ? 200'000 : 400'000) + 1;
  const auto terms = static_cast<double>(k);
  const Value product = Dot(Count({n, k}, 0) + Count({n, k}, 1), Count({k, n}, 1) + 1.0);
  const Value i = Count({n, n}, 0), j = Count({n, n}, 1);
  const Value expected = (i * terms + terms * (terms - 1) / 2) * (j + 1.0);
  Compile(Total(Abs(product / expected - 1.0)));
  EXPECT_LT(Run().value().DoubleAt(0), 1e-9);
  ExpectCutsWithinAKernel();
}

}  // namespace
}  // namespace gradport
