// Random graphs on the interpreter alone: the builder's simplifications and the transforms.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/structure.h"
#include "core/graph/traverse.h"
#include "tests/random_graphs/generator.h"
#include "tests/support/arrays.h"
#include "tests/support/derivatives.h"

namespace gradport {
namespace {

using reference::Interpret;

void ForEachGraph(uint64_t count,
                  absl::FunctionRef<testing::AssertionResult(const RandomGraph&)> check) {
  for (const uint64_t seed : Seeds(0, count)) {
    const RandomGraph g = GenerateGraph(seed, Scale::kTiny, 2 + static_cast<int>(seed % 11));
    ASSERT_TRUE(check(g)) << "seed " << seed << "\n" << ToString(g.outputs);
  }
}

TEST(RandomGraphs, CoverEveryKindAndOperation) {
  std::set<Kind> kinds;
  std::set<absl::string_view> missing;
  for (const ScalarOp& op : BasicOps()) missing.insert(op.name);
  for (const ScalarOp& op : MathOps()) missing.insert(op.name);
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    const RandomGraph g = GenerateGraph(seed, Scale::kTiny, 10);
    for (const Value node : TopologicalOrder(g.outputs)) {
      kinds.insert(node->kind);
      if (node->kind == Kind::kMap) missing.erase(node->as<const ScalarOp*>()->name);
    }
  }
  EXPECT_THAT(missing, testing::IsEmpty());
  EXPECT_EQ(kinds.size(), static_cast<size_t>(Kind::kTriangularSolve) + 1);
}

TEST(RandomGraphs, SimplifyingChangesNoValue) {
  ForEachGraph(2000, [](const RandomGraph& g) {
    const std::vector<HostArray> values = Interpret(g.outputs, g.arrays).values;
    const double error = g.rough ? 1e-4 : 1e-11;
    for (size_t k = 0; k < values.size(); ++k) {
      auto near = ArraysNear(values[k], g.expected[k], {error, error});
      if (!near) return near << ", in output " << k;
    }
    return testing::AssertionSuccess();
  });
}

TEST(RandomGraphs, DerivativesMatchFiniteDifferences) {
  ForEachGraph(2000, [](const RandomGraph& g) {
    if (g.rough) return testing::AssertionSuccess();
    return DerivativesAgree(g.outputs, g.parameters, g.arrays, {.step = 1e-6});
  });
}

TEST(RandomGraphs, ABatchOfGradientsMatchesALoop) {
  ForEachGraph(1000, [](const RandomGraph& g) {
    if (g.rough) return testing::AssertionSuccess();
    std::vector<Value> results = Gradient(g.outputs.back(), g.parameters);
    results.insert(results.end(), g.outputs.begin(), g.outputs.end());
    // Two of every three arguments vary, indices among them. Floats stay near the safe point.
    std::mt19937_64 random(1);
    std::vector<Value> varying;
    reference::Arrays other = g.arrays;
    for (const Value node : TopologicalOrder(g.outputs)) {
      if (node->kind != Kind::kInput || node->fixed || random() % 3 == 0) continue;
      varying.push_back(node);
      HostArray& array = other.at(node->as<InputInfo>().name);
      std::vector<double> values = ToDoubles(array);
      for (double& x : values) x *= IsFloat(node.dtype()) ? 1 - 1e-4 : 1;
      if (!IsFloat(node.dtype())) std::ranges::reverse(values);
      array = HostArray::FromDoubles(array.type, values);
    }
    return BatchAgrees(results, varying, {g.arrays, other, other});
  });
}

TEST(RandomGraphs, NothingLiesOutsideABand) {
  int bands = 0;
  ForEachGraph(1000, [&](const RandomGraph& g) {
    std::vector<Value> roots = Gradient(g.outputs.back(), g.parameters);
    roots.push_back(g.outputs.back());
    for (const auto& [node, band] : InferBands(roots)) {
      ++bands;
      const auto values = Interpret({node, InBand(*g.graph, node.shape(), band)}, g.arrays).values;
      for (int64_t i = 0; i < node.elements(); ++i) {
        if (values[0].DoubleAt(i) == 0 || values[1].IntegerAt(i) == 1) continue;
        return testing::AssertionFailure() << "element " << i << " of\n" << ToString({node});
      }
    }
    return testing::AssertionSuccess();
  });
  EXPECT_GT(bands, 0);
}

}  // namespace
}  // namespace gradport
