#include "tests/support/derivatives.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <utility>

#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "tests/support/arrays.h"

namespace gradport {
namespace {

using reference::Arrays;
using reference::Interpret;

const std::string& NameOf(Value input) { return input->as<InputInfo>().name; }

std::vector<Value> RandomLiterals(absl::Span<const Value> like, std::mt19937_64& random) {
  std::vector<Value> literals;
  for (const Value value : like) {
    literals.push_back(Literal(value.graph(), RandomArray(value.type(), random)));
  }
  return literals;
}

// Fourth-order central differences.
std::vector<HostArray> FiniteDifferences(absl::Span<const Value> outputs,
                                         absl::Span<const Value> inputs, const Arrays& arrays,
                                         absl::Span<const HostArray> direction, double step) {
  constexpr std::array<std::pair<double, double>, 4> kStencil = {
      {{-2, 1.0 / 12}, {2, -1.0 / 12}, {-1, -8.0 / 12}, {1, 8.0 / 12}}};
  std::vector<HostArray> slopes;
  for (const Value output : outputs) slopes.push_back(HostArray::Zeros({.shape = output.shape()}));
  for (const auto& [offset, weight] : kStencil) {
    Arrays moved = arrays;
    for (size_t k = 0; k < inputs.size(); ++k) {
      const auto x = moved.at(NameOf(inputs[k])).mutable_elements<double>();
      for (size_t i = 0; i < x.size(); ++i) x[i] += offset * step * direction[k].DoubleAt(i);
    }
    const std::vector<HostArray> values = Interpret(outputs, moved).values;
    for (size_t k = 0; k < outputs.size(); ++k) {
      const auto slope = slopes[k].mutable_elements<double>();
      for (size_t i = 0; i < slope.size(); ++i) slope[i] += weight * values[k].DoubleAt(i) / step;
    }
  }
  return slopes;
}

struct InnerProduct {
  double value = 0;
  double magnitude = 0;  // The sum of the terms' absolute values.
};

InnerProduct Dot(absl::Span<const HostArray> a, absl::Span<const HostArray> b) {
  InnerProduct product;
  for (size_t k = 0; k < a.size(); ++k) {
    for (int64_t i = 0; i < Elements(a[k].type.shape); ++i) {
      const double term = a[k].DoubleAt(i) * b[k].DoubleAt(i);
      product.value += term;
      product.magnitude += std::abs(term);
    }
  }
  return product;
}

HostArray Stack(absl::Span<const HostArray> arrays) {
  HostArray stacked = {.type = arrays[0].type};
  stacked.type.shape.insert(stacked.type.shape.begin(), static_cast<int64_t>(arrays.size()));
  for (const HostArray& array : arrays) stacked.bytes += array.bytes;
  return stacked;
}

}  // namespace

std::vector<Value> Gradient(Value output, absl::Span<const Value> inputs) {
  return Vjp({output}, {FullLike(output, 1)}, inputs);
}

testing::AssertionResult DerivativesAgree(absl::Span<const Value> outputs,
                                          absl::Span<const Value> inputs, const Arrays& arrays,
                                          const DerivativeCheck& check) {
  std::mt19937_64 random(check.seed);
  const auto evaluate = [&](absl::Span<const Value> v) { return Interpret(v, arrays).values; };
  std::vector<Value> functions(outputs.begin(), outputs.end());
  std::erase_if(functions, [](Value output) { return !IsFloat(output.dtype()); });
  for (int order = 1; order <= check.order; ++order) {
    const std::vector<Value> direction = RandomLiterals(inputs, random);
    const std::vector<Value> seeds = RandomLiterals(functions, random);
    const std::vector<Value> tangents = Jvp(functions, inputs, direction);
    const std::vector<Value> adjoints = Vjp(functions, seeds, inputs);

    const std::vector<HostArray> values = evaluate(functions);
    const std::vector<HostArray> slopes = evaluate(tangents);
    const std::vector<HostArray> estimates =
        FiniteDifferences(functions, inputs, arrays, evaluate(direction), check.step);
    for (size_t k = 0; k < functions.size(); ++k) {
      const double size = 1 + LargestMagnitude(values[k]) + LargestMagnitude(slopes[k]);
      auto near = ArraysNear(slopes[k], estimates[k], {.absolute = check.tolerance * size});
      if (!near) return near << ", in forward mode, at order " << order << ", for result " << k;
    }

    const InnerProduct forward = Dot(evaluate(seeds), slopes);
    const InnerProduct reverse = Dot(evaluate(adjoints), evaluate(direction));
    const double allowed = 1e-10 * (1 + forward.magnitude + reverse.magnitude);
    if (const bool agree = std::abs(forward.value - reverse.value) <= allowed; !agree) {
      return testing::AssertionFailure() << "at order " << order << ", reverse mode gives "
                                         << reverse.value << " and forward mode " << forward.value;
    }
    functions = tangents;
    functions.insert(functions.end(), adjoints.begin(), adjoints.end());
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult GradientMatchesDifferences(Value target, absl::Span<const Value> inputs,
                                                    const Arrays& arrays,
                                                    absl::Span<const HostArray> gradient) {
  std::mt19937_64 random(1);
  std::vector<HostArray> direction;
  for (const Value input : inputs) direction.push_back(RandomArray(input.type(), random));
  const double slope = Dot(gradient, direction).value;
  auto failure = testing::AssertionFailure() << "the slope is " << slope << ", but estimates are";
  // Among many elements, a long step is likely to cross some corner.
  for (const double step : {1e-5, 1e-7}) {
    const double estimate =
        FiniteDifferences({target}, inputs, arrays, direction, step)[0].DoubleAt(0);
    if (std::abs(slope - estimate) <= 1e-5 * (1 + std::abs(estimate))) {
      return testing::AssertionSuccess();
    }
    failure << " " << estimate;
  }
  return failure;
}

testing::AssertionResult BatchAgrees(absl::Span<const Value> outputs,
                                     absl::Span<const Value> inputs,
                                     absl::Span<const Arrays> points) {
  Arrays arrays = points[0];
  std::vector<Value> stacked_inputs;
  for (const Value input : inputs) {
    std::vector<HostArray> each;
    for (const Arrays& point : points) each.push_back(point.at(NameOf(input)));
    const std::string name = "points of " + NameOf(input);
    arrays[name] = Stack(each);
    stacked_inputs.push_back(Input(input.graph(), name, arrays[name].type, /*fixed=*/false));
  }
  const auto size = static_cast<int64_t>(points.size());
  const std::vector<HostArray> batched =
      Interpret(Batch(outputs, inputs, stacked_inputs, size), arrays).values;

  std::vector<std::vector<HostArray>> looped(outputs.size());
  for (const Arrays& point : points) {
    const std::vector<HostArray> values = Interpret(outputs, point).values;
    for (size_t k = 0; k < outputs.size(); ++k) looped[k].push_back(values[k]);
  }
  for (size_t k = 0; k < outputs.size(); ++k) {
    auto near = ArraysNear(batched[k], Stack(looped[k]), {.relative = 1e-12, .absolute = 1e-12});
    if (!near) return near << ", in the batch of result " << k;
  }
  return testing::AssertionSuccess();
}

}  // namespace gradport
