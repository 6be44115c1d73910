// As much of OpenCL's double8 as the device's jets use.
#pragma once

#include <initializer_list>

#define WIDE_JETS

namespace gradport::reference::device {

// NOLINTBEGIN: OpenCL's names and conversions.
struct jet {
  jet(double x = 0) : s0(x), s1(x), s2(x), s3(x), s4(x), s5(x), s6(x), s7(x) {}

  double s0, s1, s2, s3, s4, s5, s6, s7;
};

#define GP_EACH_LANE(op)                                                                   \
  inline jet operator op(jet a, jet b) {                                                   \
    for (double jet::*lane :                                                               \
         {&jet::s0, &jet::s1, &jet::s2, &jet::s3, &jet::s4, &jet::s5, &jet::s6, &jet::s7}) \
      a.*lane = a.*lane op b.*lane;                                                        \
    return a;                                                                              \
  }
GP_EACH_LANE(+)
GP_EACH_LANE(-)
GP_EACH_LANE(*)
GP_EACH_LANE(/)
#undef GP_EACH_LANE
// NOLINTEND

}  // namespace gradport::reference::device
