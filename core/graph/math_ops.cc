// The elementary and special functions of the table in scalar_ops.h.

#include <cmath>

#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

Value PowerPartial(const Application& f) {
  const Value base = f.x[0], exponent = f.x[1];
  return f.by == 0 ? Chain(exponent, Apply("power", base, exponent - 1.0)) : Chain(f.y, Log(base));
}

// clang-format off
const ScalarOp kMathOps[] = {
    {.name = "exp", .opencl = "exp($0)", .cost = 25,
     .partial = [](const Application& f) { return f.y; },
     .fold = [](double a, double) { return std::exp(a); }},
    {.name = "expm1", .opencl = "expm1($0)", .cost = 30,
     .partial = [](const Application& f) { return Exp(f.x[0]); }},
    {.name = "log", .opencl = "log($0)", .cost = 35,
     .partial = [](const Application& f) { return 1.0 / f.x[0]; },
     .fold = [](double a, double) { return std::log(a); }},
    {.name = "log1p", .opencl = "log1p($0)", .cost = 40,
     .partial = [](const Application& f) { return 1.0 / (1.0 + f.x[0]); }},
    {.name = "sqrt", .opencl = "sqrt($0)", .cost = 12,
     .partial = [](const Application& f) { return 0.5 / f.y; },
     .fold = [](double a, double) { return std::sqrt(a); }},
    {.name = "power", .arity = 2, .opencl = "pow($0, $1)", .cost = 100, .partial = PowerPartial},
    {.name = "sin", .opencl = "sin($0)", .cost = 30,
     .partial = [](const Application& f) { return Apply("cos", f.x[0]); }},
    {.name = "cos", .opencl = "cos($0)", .cost = 30,
     .partial = [](const Application& f) { return -Apply("sin", f.x[0]); }},
    {.name = "tanh", .opencl = "tanh($0)", .cost = 40,
     .partial = [](const Application& f) {
       return 4.0 * Apply("sigmoid", 2.0 * f.x[0]) * Apply("sigmoid", -2.0 * f.x[0]); }},
    {.name = "floor", .opencl = "floor($0)"},
    {.name = "sigmoid", .opencl = "gp_sigmoid($0)", .cost = 40,
     .partial = [](const Application& f) { return f.y * Apply("sigmoid", -f.x[0]); }},
    {.name = "softplus", .opencl = "gp_softplus($0)", .cost = 70,
     .partial = [](const Application& f) { return Apply("sigmoid", f.x[0]); }},
};
// clang-format on

}  // namespace

absl::Span<const ScalarOp> MathOps() { return kMathOps; }

}  // namespace gradport
