// The device's special functions, compiled for the host. They are not their own oracle: the
// accuracy tests in tests/library compare them with mpmath.
#pragma once

#include <cmath>
#include <numbers>

#include "tests/reference/jet.h"

namespace gradport::reference::device {

// NOLINTBEGIN: OpenCL's names and style.
using real = double;
using std::isnan;
inline bool any(int x) { return x < 0; }
inline double sinpi(double x) { return std::sin(std::numbers::pi * x); }
inline double cospi(double x) { return sinpi(0.5 - std::abs(x)); }
inline double pown(double x, int n) { return std::pow(x, n); }

// clang-format off
#include "core/codegen/functions/direction_cosine.cl"
#include "core/codegen/functions/log_ratio.cl"
#include "core/codegen/functions/xlogy.cl"
#include "core/codegen/functions/xlog1py.cl"
#include "core/codegen/functions/mills_fraction.cl"
#include "core/codegen/functions/inverse_mills.cl"
#include "core/codegen/functions/mills_gap.cl"
#include "core/codegen/functions/log_ndtr.cl"
#include "core/codegen/functions/ndtri.cl"
#include "core/codegen/functions/stirling_series.cl"
#include "core/codegen/functions/positive_digamma.cl"
#include "core/codegen/functions/negative_digamma.cl"
#include "core/codegen/functions/digamma.cl"
#include "core/codegen/functions/trigamma.cl"
#include "core/codegen/functions/tetragamma.cl"
#include "core/codegen/functions/hurwitz_zeta.cl"
#include "core/codegen/functions/polygamma.cl"
#include "core/codegen/functions/ldexp.cl"
#include "core/codegen/functions/log1pmx.cl"
#include "core/codegen/functions/jet_variable.cl"
#include "core/codegen/functions/jet_constant.cl"
#include "core/codegen/functions/jet_derivative.cl"
#include "core/codegen/functions/jet_product.cl"
#include "core/codegen/functions/jet_quotient.cl"
#include "core/codegen/functions/jet_log1p.cl"
#include "core/codegen/functions/beta_fraction.cl"
#include "core/codegen/functions/beta_series.cl"
#include "core/codegen/functions/beta_tail.cl"
#include "core/codegen/functions/bessel_series.cl"
#include "core/codegen/functions/debye_series.cl"
#include "core/codegen/functions/arc_moment.cl"
// clang-format on
// NOLINTEND

}  // namespace gradport::reference::device
