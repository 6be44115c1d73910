#include "tests/random_graphs/device_checks.h"

#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/traverse.h"
#include "tests/random_graphs/generator.h"
#include "tests/support/arrays.h"
#include "tests/support/derivatives.h"

namespace gradport {
namespace {

// A new argument for each parameter.
std::vector<Value> AddArguments(RandomGraph& g,
                                absl::FunctionRef<HostArray(const HostArray&)> make) {
  std::vector<Value> arguments;
  for (const Value parameter : g.parameters) {
    const std::string& name = parameter->as<InputInfo>().name;
    const HostArray array = make(g.arrays.at(name));
    g.arrays[name + "'"] = array;
    arguments.push_back(Input(*g.graph, name + "'", array.type, /*fixed=*/false));
  }
  return arguments;
}

// Three points, near enough to the generated one to be as safe.
HostArray NearbyPoints(const HostArray& point) {
  std::vector<double> values;
  for (const double factor : {1.0, 1 - 3e-7, 1 + 2e-7}) {
    for (const double x : ToDoubles(point)) values.push_back(factor * x);
  }
  ArrayType type = point.type;
  type.shape.insert(type.shape.begin(), 3);
  return HostArray::FromDoubles(type, values);
}

testing::AssertionResult Agrees(uint64_t seed, Scale scale, Schedule schedule, int steps) {
  RandomGraph g = GenerateGraph(seed, scale, steps);
  std::mt19937_64 random(~seed);
  const std::vector<Value> gradient = Gradient(g.outputs.back(), g.parameters);
  std::vector<Value> roots = gradient;
  roots.push_back(g.outputs.back());
  const uint64_t variant = random() % 6;
  std::vector<Value> more;
  if (variant == 0) {
    more = Jvp(gradient, g.parameters,
               AddArguments(g, [&](const HostArray& x) { return RandomArray(x.type, random); }));
  } else if (variant == 1) {
    roots = Batch(roots, g.parameters, AddArguments(g, NearbyPoints), 3);
  } else if (variant < 4) {
    more = g.outputs;
  }
  roots.insert(roots.end(), more.begin(), more.end());

  DeviceRunOptions options = {.plan = {schedule, static_cast<ScatterStrategy>(seed % 5)},
                              .resident_results = random() % 4 == 0};
  for (const Value node : TopologicalOrder(roots)) {
    if (node->kind != Kind::kInput || node->fixed || random() % 4 != 0) continue;
    options.resident_arguments.insert(node->as<InputInfo>().name);
  }

  std::vector<HostArray> values;
  auto agrees = DeviceAgrees(roots, g.arrays, options, g.rough ? 1e-3 : 1e-10, &values);
  if (agrees && !g.rough && variant != 1) {
    values.resize(gradient.size());
    agrees = GradientMatchesDifferences(g.outputs.back(), g.parameters, g.arrays, values);
  }
  if (agrees) return agrees;
  return agrees << "\nseed " << seed << ", " << steps << " steps, scatter strategy " << seed % 5
                << ":\n"
                << ToString(roots);
}

}  // namespace

testing::AssertionResult RandomGraphAgrees(uint64_t seed, Scale scale, Schedule schedule) {
  const int steps = 4 + static_cast<int>(seed % 7);
  auto whole = Agrees(seed, scale, schedule, steps);
  for (int fewer = 1; !whole && fewer < steps; ++fewer) {
    if (auto part = Agrees(seed, scale, schedule, fewer); !part) return part;
  }
  return whole;
}

}  // namespace gradport
