// Formulas over complex arrays.
#pragma once

#include "absl/functional/function_ref.h"
#include "core/graph/graph.h"

namespace gradport {

struct Complex {
  Value real;
  Value imaginary;  // Of the same shape, or null for a real array, which then costs no products.
};

Value ImaginaryOrZero(Complex z);

// Extends a product of real arrays that is linear in each. Nothing is conjugated.
Complex Bilinear(Complex a, Complex b, absl::FunctionRef<Value(Value, Value)> product);

Complex ComplexProduct(Complex a, Complex b);
// The product of the elements along the ascending `axes`.
Complex ComplexProductAlong(Complex z, const Axes& axes);
Complex ComplexQuotient(Complex a, Complex b);
Complex ComplexPower(Complex base, Complex exponent);
Complex ComplexExp(Complex z);
// These three cut the plane along the negative real axis.
Complex ComplexLog(Complex z);
Complex ComplexSqrt(Complex z);
Value Angle(Complex z);
Value Magnitude(Complex z);

}  // namespace gradport
