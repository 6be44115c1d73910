// A graph may reach its limit at any node, and so inside the rules of a loop.
#include "core/autodiff/autodiff.h"
#include "core/graph/error.h"
#include "core/graph/selection.h"
#include "tests/language/fixture.h"
#include "tests/support/derivatives.h"

namespace gradport {
namespace {

using NodeLimit = ModelTest;

TEST_F(NodeLimit, IsAnErrorWhereverItIsReached) {
  Data("y", {4}, {1, 2, 3, 4});
  Data("id", {4}, {0, 1, 0, 0}, DType::kInt32);
  const auto differentiate = [&] {
    const BuiltModel model = ValueOrThrow(TryBuild(
        "data y, id\nparam b\nfor i in series(id) {\n  state s = b\n  y[i] ~ normal(s, 1)\n"
        "  next s = tanh(b * s + y[i])\n}"));
    const Value b = model.variables.back().input;
    return Jvp(Gradient(WithoutChecks({model.result})[0], {b}), {b}, {b}).size();
  };
  absl::Status status;
  for (options_.max_nodes.most = 1; !(status = Catching(differentiate).status()).ok();
       options_.max_nodes.most += 3) {
    ASSERT_TRUE(absl::IsResourceExhausted(status)) << status;
  }
  EXPECT_GT(options_.max_nodes.most, 100);
}

}  // namespace
}  // namespace gradport
