#include "core/model/jacobian.h"

#include <algorithm>

#include "absl/functional/function_ref.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/linear_algebra.h"

namespace gradport {
namespace {

int64_t TotalElements(absl::Span<const Value> values) {
  int64_t total = 0;
  for (Value value : values) total = std::min(total + value.elements(), kMaxElements);
  return total;
}

// Applies a linear map to every unit array shaped like `like`. Each result has the shape of `like`
// followed by its own.
std::vector<Value> OnUnitArrays(Value like, absl::FunctionRef<std::vector<Value>(Value)> map) {
  if (like.rank() == 0) return map(FullLike(like, 1));
  Graph& graph = like.graph();
  const int64_t size = like.elements();
  const Value identity = Cast(OnDiagonal(graph, {size, size}), like.dtype());
  // Backticks quote names, so no name has one.
  const Value unit = Input(graph, "`unit", like.type(), /*fixed=*/false);
  std::vector<Value> images =
      Batch(map(unit), {unit}, {Reshape(identity, Joined({size}, like.shape()))}, size);
  for (Value& image : images) {
    const Shape own(image.shape().begin() + 1, image.shape().end());
    image = Reshape(image, Joined(like.shape(), own));
  }
  return images;
}

}  // namespace

std::vector<std::vector<Value>> Jacobian(absl::Span<const Value> outputs,
                                         absl::Span<const Value> inputs) {
  std::vector<std::vector<Value>> blocks(outputs.size());
  if (TotalElements(outputs) < TotalElements(inputs)) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      blocks[i] =
          OnUnitArrays(outputs[i], [&](Value seed) { return Vjp({outputs[i]}, {seed}, inputs); });
    }
    return blocks;
  }
  for (Value input : inputs) {
    const std::vector<Value> column =
        OnUnitArrays(input, [&](Value tangent) { return Jvp(outputs, {input}, {tangent}); });
    for (size_t i = 0; i < outputs.size(); ++i) {
      blocks[i].push_back(MoveLeadingAxesLast(column[i], input.rank()));
    }
  }
  return blocks;
}

}  // namespace gradport
