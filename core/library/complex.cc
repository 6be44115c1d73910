#include "core/library/complex.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "absl/strings/str_split.h"
#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/complex_math.h"
#include "core/library/summaries.h"

namespace gradport {
namespace {

Meaning ToMeaning(Complex z) {
  return {.array = z.real, .complex = static_cast<bool>(z.imaginary), .imaginary = z.imaginary};
}

// NOLINTNEXTLINE(misc-no-recursion): a valid graph nests lists at most kMaxRank deep.
Complex ToComplex(Context& context, const Meaning& argument) {
  if (!argument.complex) return {context.ToArray(argument)};
  if (!argument.array) {
    std::vector<Value> reals, imaginaries;
    for (const Meaning* item : argument.items) {
      const Complex z = ToComplex(context, *item);
      reals.push_back(z.real);
      imaginaries.push_back(ImaginaryOrZero(z));
    }
    argument.array = Stack(reals, 0);
    argument.imaginary = Stack(imaginaries, 0);
  }
  return {argument.array, argument.imaginary};
}

// A call of a function that is defined for real arrays.
struct ComplexCall {
  Context& context;
  const Function& function;
  const std::vector<std::string>& names;
  const std::vector<const Meaning*>& arguments;

  Complex operator[](int position) const { return ToComplex(context, *arguments[position]); }

  // The real definition, with other arguments from position `first` on.
  Value With(int first, absl::Span<const Meaning> replacements) const {
    std::vector<const Meaning*> replaced = arguments;
    for (const Meaning& replacement : replacements) replaced[first++] = &replacement;
    return function.define(Call(context, names, std::move(replaced)));
  }
};

// For a function that is linear in `count` arguments together, from position `first` on.
template <int first, int count>
Complex Linear(const ComplexCall& call) {
  std::vector<Meaning> reals, imaginaries;
  for (int position = first; position < first + count; ++position) {
    reals.push_back({.array = call[position].real});
    imaginaries.push_back({.array = ImaginaryOrZero(call[position])});
  }
  return {call.With(first, reals), call.With(first, imaginaries)};
}

// For a function that is linear in the items of a list.
Complex Joined(const ComplexCall& call) {
  const auto join = [&](bool imaginary) {
    std::deque<Meaning> parts;
    Meaning list = {.form = call.arguments[0]->form};
    for (const Meaning* item : call.arguments[0]->items) {
      const Complex z = ToComplex(call.context, *item);
      parts.push_back({.array = imaginary ? ImaginaryOrZero(z) : z.real});
      list.items.push_back(&parts.back());
    }
    return call.With(0, {list});
  };
  return {join(false), join(true)};
}

Complex Product(const ComplexCall& call) {
  return Bilinear(call[0], call[1], [&](Value a, Value b) {
    return call.With(0, {{.array = a}, {.array = b}});
  });
}

Complex OfRealPart(const ComplexCall& call) { return {call.With(0, {{.array = call[0].real}})}; }

Complex Equals(const ComplexCall& call) {
  return {Equal(call[0].real, call[1].real) &
          Equal(ImaginaryOrZero(call[0]), ImaginaryOrZero(call[1]))};
}

Complex ComplexNorm(const ComplexCall& complex_call) {
  const Call call(complex_call.context, complex_call.names, complex_call.arguments);
  const Complex z = complex_call[0];
  const Axes axes = call.AxisSet(z.real.rank());
  Axes with_parts = axes;
  with_parts.push_back(z.real.rank());
  const Value norm = Norm(Stack({z.real, ImaginaryOrZero(z)}, z.real.rank()), with_parts);
  return {call.Flag("keepdims") ? KeepDims(norm, axes) : norm};
}

Complex ProductOfElements(const ComplexCall& complex_call) {
  const Call call(complex_call.context, complex_call.names, complex_call.arguments);
  const Axes axes = call.AxisSet(complex_call[0].real.rank());
  const Complex product = ComplexProductAlong(complex_call[0], axes);
  if (!call.Flag("keepdims")) return product;
  return {KeepDims(product.real, axes), KeepDims(product.imaginary, axes)};
}

// `part`, with the shape and the floating type that it shares with `other`.
Value AsPart(Value part, Value other) {
  const Value both = AsFloat(part + other);
  return BroadcastTo(Cast(part, both.dtype()), both.shape());
}

Complex FromParts(const ComplexCall& call) {
  const Value real = call.context.ToArray(*call.arguments[0]);
  const Value imaginary = call.context.ToArray(*call.arguments[1]);
  return {AsPart(real, imaginary), AsPart(imaginary, real)};
}

using Rule = Complex (*)(const ComplexCall&);
using C = const ComplexCall&;

constexpr std::pair<absl::string_view, Rule> kRules[] = {
    {"negative stop_gradient sum mean cumsum segment_sum segment_mean reshape ravel transpose "
     "broadcast_to flip zeros_like tril triu diag diagonal trace",
     Linear<0, 1>},
    {"add subtract", Linear<0, 2>},
    {"full", Linear<1, 1>},
    {"where", Linear<1, 2>},
    {"stack column_stack concatenate", Joined},
    {"multiply matmul dot outer", Product},
    {"real len cols size shape", OfRealPart},
    {"complex", FromParts},
    {"norm", ComplexNorm},
    {"prod", ProductOfElements},
    {"equal", Equals},
    {"not_equal", [](C z) { return Complex{~Equals(z).real}; }},
    {"imag", [](C z) { return Complex{z[0].imaginary}; }},
    {"conj",
     [](C z) {
       return Complex{z[0].real, -z[0].imaginary};
     }},
    {"abs", [](C z) { return Complex{Magnitude(z[0])}; }},
    {"angle", [](C z) { return Complex{Angle(z[0])}; }},
    {"divide", [](C z) { return ComplexQuotient(z[0], z[1]); }},
    {"square", [](C z) { return ComplexProduct(z[0], z[0]); }},
    {"power", [](C z) { return ComplexPower(z[0], z[1]); }},
    {"exp", [](C z) { return ComplexExp(z[0]); }},
    {"log", [](C z) { return ComplexLog(z[0]); }},
    {"sqrt", [](C z) { return ComplexSqrt(z[0]); }},
};

// Null when `function` takes real arrays only.
Rule RuleFor(const Function& function) {
  for (const auto& [names, rule] : kRules) {
    for (const absl::string_view name : absl::StrSplit(names, ' ')) {
      if (FindFunction(name) == &function) return rule;
    }
  }
  return nullptr;
}

}  // namespace

ArrayType PairsType(ArrayType complex) {
  complex.shape.push_back(2);
  return {complex.dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64, complex.shape};
}

Meaning FromPairs(Value pairs) {
  const int last = pairs.rank() - 1;
  const auto part = [&](int k) { return KeepAxes(Slice(pairs, last, k, 1), AllAxes(last)); };
  return ToMeaning({part(0), part(1)});
}

Value ToPairs(Context& context, const Meaning& complex) {
  const Complex z = ToComplex(context, complex);
  return Stack({z.real, z.imaginary}, z.real.rank());
}

Meaning OnEachPart(Context& context, const Meaning& complex,
                   absl::FunctionRef<Value(Value)> linear) {
  const Complex z = ToComplex(context, complex);
  return ToMeaning({linear(z.real), z.imaginary ? linear(z.imaginary) : Value()});
}

std::optional<Meaning> CallIfComplex(Context& context, const Function& function,
                                     const std::vector<std::string>& names,
                                     const std::vector<const Meaning*>& arguments) {
  const bool takes_complex = std::ranges::any_of(
      arguments, [](const Meaning* argument) { return argument != nullptr && argument->complex; });
  if (!takes_complex && &function != FindFunction("complex")) return std::nullopt;
  const Rule rule = RuleFor(function);
  if (rule == nullptr) return std::nullopt;  // The real definition refuses the argument.
  return ToMeaning(rule({context, function, names, arguments}));
}

// These definitions serve real arguments, and give the real part of the result.
FunctionGroup ComplexFunctions() {
  return {
      "Complex numbers",
      {
          {"complex, to_complex", "re, im", "re + 1j * im", AsPart},
          {"real, get_real", "z", "The real part.", [](Value x) { return x; }},
          {"imag, get_imag", "z", "The imaginary part.", [](Value x) { return FullLike(x, 0); }},
          {"conj, conjugate", "z", "z with its imaginary part negated.", [](Value x) { return x; }},
          {"angle, arg", "z", "The angle from the positive real axis, from -pi to pi.",
           [](Value x) { return Angle({x}); }},
      }};
}

}  // namespace gradport
