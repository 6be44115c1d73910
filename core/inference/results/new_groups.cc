#include "core/inference/results/new_groups.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/loop_axes.h"
#include "core/graph/traverse.h"
#include "core/inference/results/conjugate_gradients.h"
#include "core/inference/results/effect_roles.h"
#include "core/inference/source_nodes.h"

namespace gradport::inference {
namespace {

using ValueMap = absl::flat_hash_map<Value, Value>;

constexpr const char* kNoNewGroups = "cannot predict for new groups or the population";

std::string FreshName(const std::string& effect) { return absl::StrCat("`fresh ", effect, "`"); }

// NOLINTNEXTLINE(misc-no-recursion): an index has a few checks and views at most.
Value Unchecked(Value index) {
  if (index->kind == Kind::kCheck) return Unchecked(index->operands[0]);
  return index->kind == Kind::kView ? Rebuild(index, {Unchecked(index->operands[0])}) : index;
}

// Whether the table's rows are group effects, and nothing else tells them apart.
bool IsOfGroups(Value table, const absl::flat_hash_set<Value>& effects) {
  const LoopAxes loops({table});
  bool found = false;
  for (const Value node : TopologicalOrder({table})) {
    if (effects.contains(node)) {
      found = true;
      continue;
    }
    for (int axis = 0; IsStored(node) && axis < node.rank(); ++axis) {
      if (loops.LoopOf(node, axis) == loops.LoopOf(table, 0)) return false;
    }
  }
  return found;
}

// For each gather of group effects, which of its codes are out of range.
ValueMap UnseenCodes(absl::Span<const Value> roots, const absl::flat_hash_set<Value>& effects) {
  ValueMap unseen;
  for (const Value node : TopologicalOrder(roots)) {
    ThrowIfError(InterruptScope::Check());
    if (node->kind != Kind::kGather || node->operands[0]->fixed || !node->operands[1]->fixed ||
        !IsOfGroups(node->operands[0], effects))
      continue;
    const Value codes = Unchecked(node->operands[1]);
    const Value count = Extent(node.graph(), node->operands[0].shape()[0]);
    unseen[node] = Less(codes, 0) | LessEqual(count, codes);
  }
  return unseen;
}

bool HasAny(const ValueMap& masks, const BoundData& data) {
  std::vector<Value> each;
  for (const auto& [gather, mask] : masks) each.push_back(mask);
  if (each.empty()) return false;
  std::ranges::sort(each, {}, [](Value mask) { return mask->id; });
  for (Value& mask : each) mask = Reduce(ReduceOp::kMax, mask, AllAxes(mask.rank()));
  return std::ranges::any_of(ValueOrThrow(data.Evaluate(each)),
                             [](const HostArray& any) { return any.IntegerAt(0) != 0; });
}

// A gather clamps its codes, so a new group stands in for a fitted one among the fresh effects.
std::vector<Value> TakingFresh(absl::Span<const Value> roots, const ValueMap& unseen,
                               const ValueMap& fresh, bool population) {
  const auto freshen = [&](Value old, Value rebuilt) {
    return fresh.contains(old) ? fresh.at(old) : rebuilt;
  };
  return Rewrite(roots, [&](Value old, Value rebuilt) {
    if (!unseen.contains(old)) return population ? freshen(old, rebuilt) : rebuilt;
    std::vector<Value> indices(old->operands.begin() + 1, old->operands.end());
    indices[0] = Unchecked(indices[0]);
    const Value of_new = Gather(Rewrite({old->operands[0]}, freshen)[0], indices);
    if (population) return of_new;
    return Where(BroadcastInto(unseen.at(old), old.shape(), AllAxes(indices[0].rank())), of_new,
                 Gather(old->operands[0], indices));
  });
}

// It gives the gradient of the effects' log prior, and its Hessian times a tangent.
absl::StatusOr<DraftCall> PriorOf(Model& model, const NamedArguments& inputs,
                                  const std::set<std::string>& effects) {
  FlatGraph source = model.source();
  for (const std::string& name : effects) {
    const FlatNode& declared = *FindDeclaration(source, name);
    if (!declared.constraint.empty() || HasBounds(declared)) {
      return Invalid(name, " has a constraint. Write it as a function of effects that have none");
    }
    if (PriorTerms(source, {name}).empty()) {
      return Invalid("the distribution of ", name, " uses data, so groups are not alike");
    }
  }
  Query wanted;
  source.outputs.clear();
  for (const int term : PriorTerms(source, effects)) {
    wanted.outputs.push_back(absl::StrCat("prior", wanted.outputs.size()));
    source.outputs.push_back({wanted.outputs.back(), term});
  }
  GP_ASSIGN_OR_RETURN(Draft draft, Draft::Create(model, source, inputs, wanted, Units::kNatural));
  return Catching([&] {
    BuiltModel& built = draft.built();
    for (const NamedValue& term : std::exchange(built.outputs, {})) {
      const Value total = Sum(AsFloat(term.value), AllAxes(term.value.rank()));
      built.result = built.result ? built.result + total : total;
    }
    const Slot tangent = VectorSlot(Slot::Use::kTangent, "", draft.point_size());
    return ValueOrThrow(
        std::move(draft).Finish({.slots = {tangent}, .gradient = true, .hvp = true}));
  });
}

}  // namespace

absl::StatusOr<std::optional<NewGroups>> NewGroups::Open(Model& model, const NamedArguments& inputs,
                                                         const std::set<std::string>& effects,
                                                         bool population, Draft& draft) {
  return Catching([&]() -> std::optional<NewGroups> {
    std::vector<Value> roots;
    std::set<std::string> used;
    for (const NamedValue& output : draft.built().outputs) {
      roots.push_back(output.value);
      used.merge(draft.ParametersIn(output.value));
    }
    if (std::ranges::none_of(used, [&](const auto& name) { return effects.contains(name); }))
      return std::nullopt;

    const std::vector<Variable> parameters = draft.Parameters();
    absl::flat_hash_set<Value> of_effects;
    for (const Variable& parameter : parameters) {
      if (effects.contains(parameter.name)) of_effects.insert(parameter.input);
    }
    const ValueMap unseen = UnseenCodes(roots, of_effects);
    if (!population && !HasAny(unseen, draft.data())) return std::nullopt;

    std::vector<Part> parts = draft.Parts();
    std::erase_if(parts, [&](const Part& part) { return !effects.contains(part.name); });
    ValueMap fresh;
    for (const Variable& parameter : parameters) {
      if (!effects.contains(parameter.name)) continue;
      fresh[parameter.input] =
          draft.AddParameter(FreshName(parameter.name), parameter.input.shape());
    }
    roots = TakingFresh(roots, unseen, fresh, population);
    for (size_t k = 0; k < roots.size(); ++k) draft.built().outputs[k].value = roots[k];
    absl::StatusOr<DraftCall> prior = PriorOf(model, inputs, effects);
    ThrowIfError(At(prior.status(), kNoNewGroups));
    return NewGroups(*std::move(prior), std::move(parts), population);
  });
}

NewGroups::NewGroups(DraftCall prior, std::vector<Part> effects, bool population)
    : prior_(std::move(prior)), effects_(std::move(effects)), population_(population) {
  for (const Part& part : effects_) {
    for (int64_t k = 0; k < part.size(); ++k) positions_.push_back(part.offset + k);
  }
}

Vector NewGroups::Placed(const Vector& of_effects) const {
  Vector placed = Vector::Zero(mode_.size());
  placed(positions_) = of_effects;
  return placed;
}

absl::StatusOr<std::pair<Vector, Vector>> NewGroups::Derivatives(const Vector& direction) const {
  GP_ASSIGN_OR_RETURN(const std::vector<Result> results, prior_.Run(mode_, {ViewOf(direction)}));
  return std::pair<Vector, Vector>(ToVector(results[0])(positions_),
                                   ToVector(results[1])(positions_));
}

// Groups are alike, so there are as few distinct curvatures as one group has effects.
absl::StatusOr<Vector> NewGroups::Solve(const Vector& right) const {
  const auto times = [&](const Vector& direction) -> absl::StatusOr<Vector> {
    GP_ASSIGN_OR_RETURN(const auto derivatives, Derivatives(Placed(direction)));
    return Vector(-derivatives.second);
  };
  GP_ASSIGN_OR_RETURN(const std::optional<Vector> solved, SolveByProducts(times, right, 1e-10));
  if (solved) return *solved;
  return Invalid(kNoNewGroups, ": the distribution of the group effects has no smooth mode");
}

absl::Status NewGroups::FindMode(const Vector& point) {
  constexpr int kMostSteps = 30;
  mode_ = point;
  for (const Part& part : effects_) {
    auto elements = mode_.segment(part.offset, part.size());
    if (part.size() > 0) elements.setConstant(elements.mean());
  }
  for (int steps = 0; steps < kMostSteps; ++steps) {
    GP_ASSIGN_OR_RETURN(const auto derivatives, Derivatives(Vector::Zero(point.size())));
    GP_ASSIGN_OR_RETURN(const Vector step, Solve(derivatives.first));
    mode_ += Placed(step);
    if (step.dot(derivatives.first) < 1e-8) return absl::OkStatus();
  }
  return Invalid(kNoNewGroups, ": the mode of the group effects' distribution was not found");
}

absl::Status NewGroups::Extend(Vector& point, std::optional<Spread>& spread) {
  const auto joined = [](const Vector& first, const Vector& second) {
    return Vector((Vector(first.size() + second.size()) << first, second).finished());
  };
  GP_RETURN_IF_ERROR(FindMode(point));
  point = joined(point, mode_(positions_));
  if (!spread) return absl::OkStatus();

  spread->follow = [this, joined](const Vector& direction) -> absl::StatusOr<Vector> {
    GP_ASSIGN_OR_RETURN(const auto derivatives,
                        Derivatives(direction - Placed(direction(positions_))));
    GP_ASSIGN_OR_RETURN(const Vector moved, Solve(derivatives.second));
    return joined(direction, moved);
  };
  if (population_) return absl::OkStatus();
  Effects& fresh = spread->effects.emplace_back();
  for (const Part& part : effects_) fresh.names.insert(FreshName(part.name));
  fresh.times_covariance = [this, joined](const Vector& right) -> absl::StatusOr<Vector> {
    GP_ASSIGN_OR_RETURN(const Vector solved, Solve(right.tail(std::ssize(positions_))));
    return joined(Vector::Zero(mode_.size()), solved);
  };
  return absl::OkStatus();
}

}  // namespace gradport::inference
