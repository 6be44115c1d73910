#include "core/plan/steering.h"

#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {

std::vector<Value> WithoutSteering(absl::Span<const Value> roots) {
  return Rewrite(roots, [](Value /*old*/, Value node) {
    const bool steers =
        IsMap(node, "stop_gradient") || IsMap(node, "forward_only") || IsMap(node, "with_slope");
    return steers ? node->operands[0] : node;
  });
}

}  // namespace gradport
