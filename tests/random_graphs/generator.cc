// Each step is first built on stand-ins: Inputs that hold the values of earlier results. That
// tells whether it is fit to keep. It is then rebuilt on the earlier results themselves.
#include "tests/random_graphs/generator.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "tests/random_graphs/steps.h"
#include "tests/support/arrays.h"

namespace gradport {
namespace {

using reference::Arrays;
using reference::Interpret;

const std::string& NameOf(Value input) { return input->as<InputInfo>().name; }

std::vector<Value> InputsOf(absl::Span<const Value> roots) {
  std::vector<Value> inputs = TopologicalOrder(roots);
  std::erase_if(inputs, [](Value node) { return node->kind != Kind::kInput; });
  return inputs;
}

// Moves each element by up to `size`. Zeros stay and equal elements move together: in random data
// such ties come from the graph's form, and survive both rounding and finite differences.
HostArray Nudged(const HostArray& array, double size) {
  std::vector<double> values = ToDoubles(array);
  for (double& x : values) {
    const uint64_t hash = std::bit_cast<uint64_t>(x) * 0x9E3779B97F4A7C15 >> 40;
    if (x != 0) x += size * (std::ldexp(static_cast<double>(hash), -23) - 1);
  }
  return HostArray::FromDoubles(array.type, values);
}

// True for a polynomial. Products are the largest steps, and this spares probing them.
bool IsAlwaysSmooth(Value formula) {
  return std::ranges::all_of(TopologicalOrder({formula}), [](Value node) {
    if (node->kind == Kind::kReduce) return node->as<Reduction>().op == ReduceOp::kSum;
    if (node->kind == Kind::kLoop) return false;
    return node->kind != Kind::kMap || IsMap(node, "multiply") || IsMap(node, "add");
  });
}

class Generator {
 public:
  Generator(uint64_t seed, Scale scale) : sampler_(*graph_, seed, scale) {
    margin_ =
        scale == Scale::kTiny || scale == Scale::kLoops ? 1e-3 : (sampler_.rough() ? 1e-4 : 1e-6);
    const Value first = sampler_.FirstLeaf();
    Keep(first, sampler_.arrays().at(NameOf(first)));
  }

  void AddStep() {
    Retry([&] {
      Value formula =
          sampler_.has_loops() && !sampler_.OneIn(3) ? RandomLoop(sampler_) : RandomStep(sampler_);
      // Left to chance, most graphs would soon be scalars, or have no derivative.
      const bool dull =
          formula.elements() <= 1 || !IsFloat(formula.dtype()) || Original(formula)->fixed;
      Require(!dull || sampler_.OneIn(3));
      HostArray array = Evaluate(formula);
      if (const double largest = LargestMagnitude(array); largest > 8) {
        Require(IsFloat(formula.dtype()) || largest < 1e4);
        if (IsFloat(formula.dtype())) formula = formula * (2 / largest);
        array = Interpret({formula}, sampler_.arrays()).values[0];
      }
      Keep(formula, std::move(array));
    });
  }

  RandomGraph Finish() && {
    std::vector<Value> outputs = unused_;
    Retry([&] {
      Value target = RandomSummary(sampler_, outputs[0]);
      for (size_t k = 1; k < outputs.size(); ++k) {
        target = target + RandomSummary(sampler_, outputs[k]);
      }
      Keep(target, Evaluate(target));
    });
    outputs.push_back(unused_.back());

    RandomGraph result = {.rough = sampler_.rough()};
    for (const Value stand_in : outputs) {
      result.outputs.push_back(originals_.at(stand_in));
      result.expected.push_back(sampler_.arrays().at(NameOf(stand_in)));
    }
    for (const Value input : InputsOf(result.outputs)) {
      result.arrays[NameOf(input)] = sampler_.arrays().at(NameOf(input));
      if (IsFloat(input.dtype()) && !input->fixed) result.parameters.push_back(input);
    }
    result.graph = std::move(graph_);
    return result;
  }

 private:
  static void Retry(absl::FunctionRef<void()> attempt) {
    for (int attempts = 0; attempts < 1000; ++attempts) {
      try {
        return attempt();
      } catch (const Unsuitable&) {
        continue;
      }
    }
    throw std::runtime_error("no step suits the graph");
  }

  Value Original(Value formula) const {
    return Rewrite({formula}, [&](Value old, Value rebuilt) {
      return originals_.contains(old) ? originals_.at(old) : rebuilt;
    })[0];
  }

  void Keep(Value formula, HostArray array) {
    for (const Value input : InputsOf({formula})) std::erase(unused_, input);
    const Value stand_in = sampler_.Bind("result", std::move(array), /*fixed=*/false);
    originals_[stand_in] = Original(formula);
    unused_.push_back(stand_in);
    sampler_.Offer(stand_in);
  }

  // The value of `formula`, provided that it is small, finite, and smooth within the margin. That
  // rules out every pole, jump and corner with no knowledge of the operations.
  HostArray Evaluate(Value formula) {
    Require(formula.rank() <= 4 && formula.elements() <= sampler_.max_elements());
    for (const Value node : TopologicalOrder({formula})) {
      Require(node.elements() <= 8 * sampler_.max_elements());
    }
    Arrays here, above, below;
    std::vector<Value> floats, direction;
    for (const Value input : InputsOf({formula})) {
      const std::string& name = NameOf(input);
      const bool real = IsFloat(input.dtype());
      here[name] = sampler_.arrays().at(name);
      above[name] = real ? Nudged(here[name], margin_) : here[name];
      below[name] = real ? Nudged(here[name], -margin_) : here[name];
      if (!real) continue;
      floats.push_back(input);
      direction.push_back(Literal(*graph_, RandomArray(input.type(), sampler_.random())));
    }
    // Finite differences judge the derivatives later, so here they only reject.
    std::vector<Value> probes = {formula};
    if (!IsAlwaysSmooth(formula)) probes.push_back(Jvp({formula}, floats, direction)[0]);
    std::vector<HostArray> values = Interpret(probes, here).values;
    const double size = 1 + LargestMagnitude(values[0]);
    Require(std::isfinite(size) && LargestMagnitude(values.back()) <= 30 * size);
    if (probes.size() == 1) return std::move(values[0]);

    const std::vector<HostArray> up = Interpret(probes, above).values;
    const std::vector<HostArray> down = Interpret(probes, below).values;
    for (size_t k = 0; k < probes.size(); ++k) {
      for (int64_t i = 0; i < formula.elements(); ++i) {
        const double middle = values[k].DoubleAt(i);
        const double bend = up[k].DoubleAt(i) + down[k].DoubleAt(i) - 2 * middle;
        Require(std::abs(bend) <= 0.1 * margin_ * (1 + std::abs(middle)));
      }
    }
    return std::move(values[0]);
  }

  std::unique_ptr<Graph> graph_ = std::make_unique<Graph>();
  Sampler sampler_;
  double margin_;
  absl::flat_hash_map<Value, Value> originals_;  // By stand-in.
  std::vector<Value> unused_;                    // Stand-ins.
};

}  // namespace

RandomGraph GenerateGraph(uint64_t seed, Scale scale, int steps) {
  Generator generator(seed, scale);
  for (int step = 0; step < steps; ++step) generator.AddStep();
  return std::move(generator).Finish();
}

std::vector<uint64_t> Seeds(uint64_t first, uint64_t count) {
  if (const char* range = std::getenv("GRADPORT_SEEDS")) {
    const std::vector<absl::string_view> ends = absl::StrSplit(range, absl::MaxSplits('-', 1));
    uint64_t last = 0;
    if (!absl::SimpleAtoi(ends.front(), &first) || !absl::SimpleAtoi(ends.back(), &last) ||
        last < first) {
      throw std::invalid_argument("GRADPORT_SEEDS must be a seed, or a range such as 100-199");
    }
    count = last - first + 1;
  }
  std::vector<uint64_t> seeds(count);
  std::iota(seeds.begin(), seeds.end(), first);
  return seeds;
}

}  // namespace gradport
