#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/graph/loop.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

Axes Shifted(Axes axes) {
  for (int& axis : axes) ++axis;
  return axes;
}

Window WithBatchAxis(Window window) {
  for (WindowAxis& w : window) {
    if (w.axis != WindowAxis::kNoAxis) ++w.axis;
  }
  window.insert(window.begin(), {.axis = 0});
  return window;
}

Value FirstAxisToLast(Value value) { return MoveLeadingAxesLast(value, 1); }
Value LastAxisToFirst(Value value) { return MoveLeadingAxesLast(value, value.rank() - 1); }

class Batcher {
 public:
  explicit Batcher(int64_t size) : size_(size) {}

  void Bind(Value input, Value points) {
    const ArrayType expected = {input.dtype(), Widened(input.shape())};
    if (points.type() != expected) {
      Refuse("a batch must be ", ToString(expected), ", but is ", ToString(points.type()));
    }
    batched_[input] = points;
  }

  void Visit(Value node) {
    if (size_ == 0 || Varies(node) || !AnyVaries(node->operands)) return;
    const OnBehalfOf origin(node);
    const Value batched = Transform(node);
    batched_[node] = batched;
  }

  // `node` at every point.
  Value Batched(Value node) const {
    if (Varies(node)) return batched_.at(node);
    return BroadcastInto(node, Widened(node.shape()), Shifted(AllAxes(node.rank())));
  }

 private:
  bool Varies(Value node) const { return batched_.contains(node); }

  bool AnyVaries(absl::Span<const Value> nodes) const {
    return std::ranges::any_of(nodes, [this](Value node) { return Varies(node); });
  }

  Shape Widened(Shape shape) const {
    shape.insert(shape.begin(), size_);
    return shape;
  }

  std::vector<Value> AllBatched(absl::Span<const Value> nodes) const {
    std::vector<Value> batched;
    for (const Value node : nodes) batched.push_back(Batched(node));
    return batched;
  }

  Value Transform(Value node) const {
    const Value first = Batched(node->operands[0]);
    const Shape shape = Widened(node.shape());
    switch (node->kind) {
      case Kind::kMap:
      case Kind::kCholesky:
        return Rebuild(node, AllBatched(node->operands));
      case Kind::kView:
        return View(first, shape, WithBatchAxis(node->as<Window>()));
      case Kind::kEmbed:
        return Embed(first, shape, WithBatchAxis(node->as<Window>()));
      case Kind::kReshape:
        return Reshape(first, shape);
      case Kind::kJoin:
        return Concatenate(AllBatched(node->operands), node->as<JoinInfo>().axis + 1);
      case Kind::kReduce:
        return Reduce(node->as<Reduction>().op, first, Shifted(node->as<Reduction>().axes));
      case Kind::kGather:
        return TransformGather(node);
      case Kind::kScatterAdd:
        return TransformScatter(node);
      case Kind::kCheck:
        return TransformCheck(node);
      case Kind::kScan: {
        std::vector<Value> operands = AllBatched(node->operands);
        std::ranges::transform(operands, operands.begin(), FirstAxisToLast);
        return LastAxisToFirst(Rebuild(node, operands));
      }
      case Kind::kTriangularSolve:
        return TransformSolve(node);
      case Kind::kLoop:
        return TransformLoop(node);
      default:
        Refuse("no rule of batching covers a node");
    }
  }

  // Indices that address the batch axis too.
  std::vector<Value> WithPointIndex(absl::Span<const Value> indices) const {
    std::vector<Value> batched = AllBatched(indices);
    batched.insert(batched.begin(), Iota(batched[0].graph(), batched[0].shape(), 0));
    return batched;
  }

  // Shared indices stay as they are, and the batch rides along as a trailing axis: data indices
  // are then read, and sorted, once.
  Value TransformGather(Value node) const {
    const Value table = node->operands[0];
    const auto indices = absl::MakeConstSpan(node->operands).subspan(1);
    if (!Varies(table)) return Gather(table, AllBatched(indices));
    if (AnyVaries(indices)) return Gather(Batched(table), WithPointIndex(indices));
    return LastAxisToFirst(Gather(FirstAxisToLast(Batched(table)), indices));
  }

  Value TransformScatter(Value node) const {
    const Value updates = Batched(node->operands[0]);
    const auto indices = absl::MakeConstSpan(node->operands).subspan(1);
    if (AnyVaries(indices)) {
      return ScatterAdd(updates, WithPointIndex(indices), Widened(node.shape()));
    }
    Shape shape = node.shape();
    shape.push_back(size_);
    return LastAxisToFirst(ScatterAdd(FirstAxisToLast(updates), indices, shape));
  }

  // Points that share the triangle are more columns of one solve.
  Value TransformSolve(Value node) const {
    const Value lower = node->operands[0];
    if (Varies(lower)) return Rebuild(node, AllBatched(node->operands));
    const Value b = FirstAxisToLast(Batched(node->operands[1]));
    Shape wide = node.shape();
    wide.back() *= size_;
    const Value solved = TriangularSolve(lower, Reshape(b, wide), node->as<SolveInfo>());
    return LastAxisToFirst(Reshape(solved, b.shape()));
  }

  // Each point has its own series. The step stays as it is.
  Value TransformLoop(Value node) const {
    Node loop = *node;
    loop.shape = Widened(node.shape());
    for (size_t k = 0; k < loop.operands.size(); ++k) {
      if (k != LoopBody::kOffsets) loop.operands[k] = Batched(loop.operands[k]);
    }
    return node.graph().Intern(std::move(loop));
  }

  Value TransformCheck(Value node) const {
    Node check = *node;
    check.shape = Widened(node.shape());
    check.operands[0] = Batched(node->operands[0]);
    Shape condition = node->operands[1].shape();
    const bool elementwise = BroadcastShapes(condition, node.shape()) == node.shape();
    if (!elementwise || AnyVaries(absl::MakeConstSpan(node->operands).subspan(1))) {
      // Broadcasting aligns trailing axes, so the batch axes meet only at equal ranks.
      if (elementwise) condition.insert(condition.begin(), node.rank() - condition.size(), 1);
      for (size_t k = 1; k < node->operands.size(); ++k) {
        check.operands[k] = Reshape(Batched(node->operands[k]), Widened(condition));
      }
    }
    return node.graph().Intern(std::move(check));
  }

  int64_t size_;
  absl::flat_hash_map<Value, Value> batched_;  // Only the nodes that differ between points.
};

}  // namespace

std::vector<Value> Batch(absl::Span<const Value> outputs, absl::Span<const Value> inputs,
                         absl::Span<const Value> points, int64_t size) {
  if (inputs.size() != points.size()) {
    Refuse("expected ", inputs.size(), " batched inputs, but got ", points.size());
  }
  Batcher batcher(size);
  for (size_t k = 0; k < inputs.size(); ++k) batcher.Bind(inputs[k], points[k]);
  for (const Value node : TopologicalOrder(outputs)) batcher.Visit(node);

  std::vector<Value> results;
  for (const Value output : outputs) results.push_back(batcher.Batched(output));
  return results;
}

}  // namespace gradport
