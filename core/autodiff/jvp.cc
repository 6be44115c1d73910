#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/autodiff/autodiff.h"
#include "core/autodiff/loop_rules.h"
#include "core/autodiff/partials.h"
#include "core/autodiff/sequential_rules.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

class ForwardSweep {
 public:
  void Seed(Value input, Value tangent) {
    inputs_.insert(input);
    if (!IsFloat(input.dtype())) return;
    tangents_[input] = AddDerivatives(tangents_[input], NullIfZero(tangent));
  }

  void Visit(Value node) {
    if (inputs_.contains(node)) return;
    const OnBehalfOf origin(node);
    if (const Value tangent = NullIfZero(Propagate(node))) tangents_[node] = tangent;
  }

  Value TangentOf(Value node) const {
    const auto found = tangents_.find(node);
    return found == tangents_.end() ? Value() : found->second;
  }

 private:
  Value Propagate(Value node) {
    if (IsSequential(node) || node->kind == Kind::kLoop) {
      auto tangents = node->operands;
      for (Value& operand : tangents) operand = TangentOf(operand);
      if (std::ranges::count(tangents, Value()) == tangents.size()) return {};
      if (node->kind != Kind::kLoop) return SequentialTangent(node, tangents);
      // Not try_emplace: abseil's maps are left broken if a constructor throws inside them.
      if (!loops_.contains(node)) loops_.emplace(node, LoopTangents(node, tangents));
      return loops_.at(node).Of(node);
    }
    if (node->kind == Kind::kJoin) {
      auto tangents = node->operands;
      for (Value& piece : tangents)
        piece = TangentOf(piece) ? TangentOf(piece) : FullLike(piece, 0);
      return Rebuild(node, tangents);
    }
    Value total;
    for (int by = 0; by < node->operands.size(); ++by) {
      total = AddDerivatives(total, Contribution(node, by));
    }
    return total;
  }

  // The part of a node's tangent that comes through one operand.
  Value Contribution(Value node, int by) const {
    const Value tangent = TangentOf(node->operands[by]);
    if (!tangent || !CarriesDerivative(node, by)) return {};
    switch (node->kind) {
      case Kind::kMap:
        return ChainThroughMap(node, by, tangent);
      case Kind::kReduce:
        return ThroughReduction(node, tangent);
      case Kind::kView:
      case Kind::kEmbed:
      case Kind::kReshape:
      case Kind::kGather:
      case Kind::kScatterAdd: {
        auto operands = node->operands;  // The node is linear in the first.
        operands[0] = tangent;
        return Rebuild(node, operands);
      }
      case Kind::kCheck:
        return tangent;
      default:
        Refuse("no rule of forward mode covers a node");
    }
  }

  Value ThroughReduction(Value node, Value tangent) const {
    const auto& [op, axes] = node->as<Reduction>();
    if (op != ReduceOp::kSum) return Sum(Chain(tangent, ReductionPartial(node)), axes);
    const Value summed = node->operands[0];
    if (!IsBroadcastProduct(summed) || inputs_.contains(summed)) return Sum(tangent, axes);
    // dA @ B + A @ dB, so that each is still a matrix product.
    Value total;
    for (int by = 0; by < 2; ++by) {
      if (const Value term = Contribution(summed, by))
        total = AddDerivatives(total, Sum(term, axes));
    }
    return total;
  }

  absl::flat_hash_set<Value> inputs_;
  absl::flat_hash_map<Value, Value> tangents_;
  ByLoop<LoopTangents> loops_;
};

}  // namespace

std::vector<Value> Jvp(absl::Span<const Value> outputs, absl::Span<const Value> inputs,
                       absl::Span<const Value> tangents) {
  RequireMatchingTypes(inputs, tangents, "tangent");
  ForwardSweep sweep;
  for (size_t k = 0; k < inputs.size(); ++k) sweep.Seed(inputs[k], tangents[k]);
  for (const Value node : TopologicalOrder(outputs)) sweep.Visit(node);

  std::vector<Value> results;
  for (const Value output : outputs) {
    const Value tangent = sweep.TangentOf(output);
    results.push_back(tangent ? tangent : FullLike(output, 0));
  }
  return results;
}

}  // namespace gradport
