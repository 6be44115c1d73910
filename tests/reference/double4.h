// As much of OpenCL's double4 as the device's jets use.
#pragma once

namespace gradport::reference::device {

// NOLINTBEGIN: OpenCL's names and conversions.
struct double4 {
  double4(double x = 0) : double4(x, x, x, x) {}
  double4(double s0, double s1, double s2, double s3) : s0(s0), s1(s1), s2(s2), s3(s3) {}

  double s0, s1, s2, s3;
};
// NOLINTEND

#define GP_EACH_LANE(op)                                             \
  inline double4 operator op(double4 a, double4 b) {                 \
    return {a.s0 op b.s0, a.s1 op b.s1, a.s2 op b.s2, a.s3 op b.s3}; \
  }
GP_EACH_LANE(+)
GP_EACH_LANE(-)
GP_EACH_LANE(*)
GP_EACH_LANE(/)
#undef GP_EACH_LANE

}  // namespace gradport::reference::device
