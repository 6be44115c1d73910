// Scans, at lengths just past their runs and teams.

#include <limits>

#include "core/graph/linear_algebra.h"
#include "tests/runtime/agreement.h"

namespace gradport {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

class Scans : public BothSchedules {
 protected:
  Problem p;
};

TEST_P(Scans, NeverReadTheFirstFactor) {
  for (const Shape& shape : {Shape{2051, 3}, {1031, 17}}) {
    Problem own;
    const Value a = own.Data("a", shape, 0.9, 1.0), b = own.Data("b", shape);
    own.arrays["a"].mutable_elements<double>()[0] = std::nan("");
    ExpectAgreement({Scan(a, b)}, own, Options());
  }
}

TEST_P(Scans, InLogSpaceTakeAnyRangeAndKeepSmallShares) {
  constexpr int64_t kRows = 2100;
  const Value b = p.Data("b", {kRows, 4});
  const absl::Span<double> terms = p.arrays["b"].mutable_elements<double>();
  for (int64_t row = 0; row < kRows; ++row) {
    terms[4 * row] = 900.0 * static_cast<double>(row - 1000);
    if (row < 700) terms[4 * row + 1] = -kInfinity;
    terms[4 * row + 2] = row == 0 ? 0 : -50;
  }
  terms[4 * 900 + 3] = terms[4 * 1000 + 3] = kInfinity;
  terms[4 * 2000 + 3] = std::nan("");
  const absl::StatusOr<DeviceRun> run = RunOnDevice({LogScan(b)}, p.arrays, Options());
  ASSERT_TRUE(run.ok()) << run.status();
  EXPECT_TRUE(ArraysNear(run->values[0], reference::Interpret({LogScan(b)}, p.arrays).values[0]));
}

INSTANTIATE_FOR_BOTH_SCHEDULES(Scans);

}  // namespace
}  // namespace gradport
