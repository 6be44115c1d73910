// The steps, in order: take the checks out, join the parameters into a flat vector, differentiate,
// and last connect the one-point graph to the arrays as supplied, which makes it a batch.
#include "core/model/formulation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/model/complex_arrays.h"
#include "core/model/jacobian.h"

namespace gradport {
namespace {

using Quantity = Caption::Quantity;
using Substitution = absl::flat_hash_map<Value, Value>;

// Transforms several values in one go, so that they keep sharing their nodes. Skips null ones.
void Update(std::vector<Value*> places,
            absl::FunctionRef<std::vector<Value>(absl::Span<const Value>)> transform) {
  std::erase_if(places, [](const Value* place) { return !*place; });
  std::vector<Value> values;
  values.reserve(places.size());
  for (const Value* place : places) values.push_back(*place);
  values = transform(values);
  for (size_t k = 0; k < places.size(); ++k) *places[k] = values[k];
}

std::vector<Value> Substitute(absl::Span<const Value> roots, const Substitution& substitution) {
  return Rewrite(roots, [&](Value old, Value rebuilt) {
    const auto found = substitution.find(old);
    return found == substitution.end() ? rebuilt : found->second;
  });
}

// An integer result has derivatives too: zeros.
std::vector<Value> FloatsOf(absl::Span<const NamedValue> named) {
  std::vector<Value> values;
  for (const NamedValue& entry : named) values.push_back(AsFloat(entry.value));
  return values;
}

class Formulator {
 public:
  Formulator(BuiltModel model, const Query& query, const BoundData& data)
      : model_(std::move(model)), query_(query), data_(data), graph_(*model_.graph) {}

  Formulation Run() && {
    CollectPrimals();
    TakeOutChecks();
    if (query_.flat()) {
      JoinParameters();
    } else {
      NameVariables();
    }
    for (const Variable& variable : model_.variables) {
      if (IsIntegrated(variable) && query_.Find(Slot::Use::kTangent, variable.name) != nullptr)
        variables_.push_back({variable.name, variable.input});
    }
    for (const NamedValue& variable : variables_) out_.variables.push_back(variable.name);
    AddValues();
    AddDerivatives();
    ConnectArguments();
    FinishCaptions();
    out_.graph = std::move(model_.graph);
    return std::move(out_);
  }

 private:
  // The result, the outputs that the query uses, and the parameters, whose constraints always hold.
  void CollectPrimals() {
    if (model_.result) {
      const bool adjust = query_.log_jacobian && model_.is_target;
      Value result = adjust ? model_.result + model_.log_jacobian : model_.result;
      for (const Variable& variable : model_.variables) {
        if (variable.log_jacobian) result = result + variable.log_jacobian;
      }
      primals_.push_back({"", result, model_.complex});
    }
    for (const NamedValue& output : model_.outputs) {
      if (IsShown(output.name) || query_.Find(Slot::Use::kSeed, output.name) != nullptr) {
        primals_.push_back(output);
      }
    }
    for (const Variable& variable : model_.variables) {
      if (!IsRemaining(variable)) continue;
      const bool unconstrain = query_.task == Query::Task::kUnconstrain;
      parameters_.push_back(
          {variable.name, unconstrain ? variable.unconstrained : variable.natural});
    }
  }

  void TakeOutChecks() {
    std::vector<Value> roots;
    for (const Value* place : PrimalPlaces()) roots.push_back(*place);
    for (const Variable& variable : model_.variables) {
      const bool given = IsIntegrated(variable) && query_.Find(Slot::Use::kInput, variable.name);
      if (given || IsRemaining(variable)) roots.push_back(variable.natural);
    }
    out_.conditions = OpenConditions(roots, [&](absl::Span<const Value> values) {
      return ValueOrThrow(data_.Evaluate(values));
    });
    std::vector<Value> masks;
    masks.reserve(out_.conditions.size() + model_.terms.size());
    for (const Condition& condition : out_.conditions) masks.push_back(condition.broken);
    const bool has_checks = !masks.empty();

    // These cost a row nothing: a NaN among a term's elements shows in its total.
    for (const auto& [value, total, place] : model_.result ? model_.terms : std::vector<Term>{}) {
      const CheckInfo info = {CheckInfo::Scope::kPoint, "the target must be a number", place};
      out_.conditions.push_back({info, NotEqual(value, value), FullLike(value, std::nan(""))});
      masks.push_back(NotEqual(total, total));
    }
    if (has_checks || masks.size() > 1) out_.first_broken = FirstBroken(masks);
    out_.findings = Findings(out_.conditions);
    Update(PrimalPlaces(/*with_checks=*/true), WithoutChecks);
  }

  void JoinParameters() {
    int64_t size = 0;
    for (const Variable& variable : model_.variables) {
      if (!IsRemaining(variable)) continue;
      size = std::min(size + variable.input.elements(), kMaxElements + 1);
    }
    if (parameters_.empty() && data_.integration.names.empty())
      Refuse("a flat vector needs a model that declares parameters");
    const Value flat = Expect(*query_.Find(Slot::Use::kInput, ""), {data_.default_float, {size}},
                              /*complex=*/false);

    Substitution segments;
    int64_t offset = 0;
    for (const Variable& variable : model_.variables) {
      if (!IsRemaining(variable)) continue;
      const Value segment = variable.input;
      segments[segment] = Reshape(Slice(flat, 0, offset, segment.elements()), segment.shape());
      offset += segment.elements();
    }
    Update(PrimalPlaces(/*with_checks=*/true),
           [&](absl::Span<const Value> values) { return Substitute(values, segments); });
    variables_ = {{"", flat}};
  }

  void NameVariables() {
    for (const Variable& variable : model_.variables) {
      if (variable.differentiated && !IsIntegrated(variable)) {
        variables_.push_back({variable.name, variable.input, variable.complex});
      }
    }
  }

  void AddValues() {
    for (const auto& [name, value, complex] : primals_) {
      if (name.empty() && model_.is_target) out_.target = value;
      if (IsShown(name)) Add(Quantity::kValue, name, "", value, complex);
    }
    if (query_.task == Query::Task::kConstrain) {
      for (const NamedValue& parameter : parameters_) {
        Add(Quantity::kPoint, parameter.name, "", parameter.value);
      }
    }
    if (query_.task == Query::Task::kUnconstrain) {
      std::vector<Value> segments = {Full(graph_, 0, {data_.default_float, {0}})};
      for (const NamedValue& parameter : parameters_) {
        segments.push_back(Reshape(parameter.value, {parameter.value.elements()}));
      }
      Add(Quantity::kPoint, "", "", Concatenate(segments, 0));
    }
  }

  void AddDerivatives() {
    const std::vector<Value> inputs = FloatsOf(variables_);
    const std::vector<Value> direction = Direction();
    const bool has_direction = query_.Has(Slot::Use::kTangent);
    if (query_.hvp && !has_direction) Refuse("a Hessian-vector product needs a tangent");

    std::vector<NamedValue> shown = primals_;
    std::erase_if(shown, [&](const NamedValue& primal) { return !IsShown(primal.name); });
    if (query_.task == Query::Task::kConstrain) {
      shown.insert(shown.end(), parameters_.begin(), parameters_.end());
    }
    if (has_direction && !query_.hvp) {
      const std::vector<Value> tangents = Jvp(FloatsOf(shown), inputs, direction);
      for (size_t k = 0; k < shown.size(); ++k) {
        Add(Quantity::kTangent, shown[k].name, "", tangents[k], shown[k].complex);
      }
    }
    if (query_.jacobian) AddBlocks(Quantity::kJacobian, shown, Jacobian(FloatsOf(shown), inputs));

    const auto [seeded, seeds] = Objective();
    if (seeded.empty() && (query_.hvp || query_.hessian)) {
      Refuse("second derivatives need a result that is a real scalar, or a seed");
    }
    if (seeded.empty() || !(query_.gradient || query_.hvp || query_.hessian)) return;
    const std::vector<Value> gradient = Vjp(seeded, seeds, inputs);
    if (query_.gradient) AddByVariable(Quantity::kGradient, gradient);
    if (query_.hvp) AddByVariable(Quantity::kHvp, Jvp(gradient, inputs, direction));
    if (query_.hessian) AddBlocks(Quantity::kHessian, variables_, Jacobian(gradient, inputs));
  }

  // A tangent for each variable.
  std::vector<Value> Direction() {
    std::vector<Value> tangents;
    tangents.reserve(variables_.size());
    for (const NamedValue& variable : variables_) tangents.push_back(FullLike(variable.value, 0));
    for (const Slot& slot : query_.slots) {
      if (slot.use != Slot::Use::kTangent) continue;
      const auto variable = std::ranges::find(variables_, slot.name, &NamedValue::name);
      if (variable == variables_.end()) {
        Refuse(Describe(slot.use, slot.name),
               " is not for a variable that the call differentiates");
      }
      tangents[variable - variables_.begin()] =
          Expect(slot, variable->value.type(), variable->complex);
    }
    return tangents;
  }

  // The seeded values, and their seeds. None when there is nothing to take a gradient of.
  std::pair<std::vector<Value>, std::vector<Value>> Objective() {
    if (query_.Find(Slot::Use::kSeed, "") != nullptr && !model_.result) {
      Refuse("there is a seed, but the model has no result");
    }
    std::vector<Value> seeded;
    std::vector<Value> seeds;
    for (const auto& [name, value, complex] : primals_) {
      const Slot* slot = query_.Find(Slot::Use::kSeed, name);
      const bool by_default = name.empty() && value.rank() == 0 && !query_.Has(Slot::Use::kSeed);
      if (slot == nullptr && !by_default) continue;
      seeded.push_back(AsFloat(value));
      // As a constant, the usual seed folds away.
      seeds.push_back(by_default ? FullLike(seeded.back(), 1)
                                 : Expect(*slot, seeded.back().type(), complex));
    }
    return {seeded, seeds};
  }

  void ConnectArguments() {
    absl::flat_hash_map<std::string, Value> declared;
    for (const Variable& variable : model_.variables) declared[variable.name] = variable.input;

    Substitution shared;
    std::vector<Value> batched;
    std::vector<Value> points;
    bool batch = false;
    for (const Slot& slot : query_.slots) {
      out_.arguments.push_back(InputFor(graph_, InputName(slot), slot.type, /*fixed=*/false));
      if (slot.batched) out_.points = slot.type.shape[0];
      batch |= slot.batched;

      const Value seen = expected_.contains(&slot) ? expected_[&slot] : declared[slot.name];
      if (!seen) continue;
      const Value supplied = Cast(Unpacked(out_.arguments.back(), slot.type), seen.dtype());
      if (slot.batched) {
        batched.push_back(seen);
        points.push_back(supplied);
      } else {
        shared[seen] = supplied;
      }
    }

    std::vector<Value*> places = {&out_.first_broken, &out_.target};
    for (Value& value : out_.results) places.push_back(&value);
    for (Value& value : out_.findings) places.push_back(&value);
    Update(places, [&](absl::Span<const Value> values) {
      std::vector<Value> connected = Substitute(values, shared);
      return batch ? Batch(connected, batched, points, out_.points) : connected;
    });
  }

  void FinishCaptions() {
    for (size_t k = 0; k < out_.results.size(); ++k) {
      Caption& caption = out_.captions[k];
      Value& result = out_.results[k];
      caption.type = complex_[k] ? AsComplex(result.type()) : result.type();
      caption.resident = query_.resident_results && !caption.type.shape.empty();
      if (complex_[k]) result = Reshape(result, {result.elements()});
    }
  }

  // The Input that stands for one point of `slot`, which must have the shape of `type`.
  Value Expect(const Slot& slot, const ArrayType& type, bool complex) {
    if (IsComplex(slot.type.dtype) != complex) {
      Refuse(Describe(slot.use, slot.name), " must be ", complex ? "complex" : "real");
    }
    const Shape given = slot.PointType().shape;
    const Shape needed = complex ? AsComplex(type).shape : type.shape;
    if (given != needed) {
      Refuse(Describe(slot.use, slot.name), " has shape ", ToString(given),
             slot.batched ? " at each point" : "", ", but needs ", ToString(needed));
    }
    return expected_[&slot] = Input(graph_, InputName(slot), type, /*fixed=*/false);
  }

  bool IsIntegrated(const Variable& variable) const {
    return data_.integration.names.contains(variable.name);
  }
  bool IsRemaining(const Variable& variable) const {
    return variable.role == Role::kParam && !IsIntegrated(variable);
  }

  bool IsShown(const std::string& name) const {
    return name.empty() ? query_.value : std::ranges::count(query_.outputs, name) > 0;
  }

  std::vector<Value*> PrimalPlaces(bool with_checks = false) {
    std::vector<Value*> places;
    places.reserve(primals_.size() + parameters_.size());
    for (NamedValue& primal : primals_) places.push_back(&primal.value);
    for (NamedValue& parameter : parameters_) places.push_back(&parameter.value);
    if (!with_checks) return places;
    places.push_back(&out_.first_broken);
    for (Value& finding : out_.findings) places.push_back(&finding);
    return places;
  }

  void Add(Quantity quantity, const std::string& of, const std::string& by, Value value,
           bool complex = false) {
    complex_.push_back(complex);
    const bool seeded_alone = std::ranges::none_of(query_.slots, [](const Slot& slot) {
      return slot.use == Slot::Use::kSeed && !slot.name.empty();
    });
    const bool seeded = quantity == Quantity::kGradient || quantity == Quantity::kHvp ||
                        quantity == Quantity::kHessian;
    const bool forward = quantity == Quantity::kTangent || quantity == Quantity::kJacobian;
    out_.captions.push_back(
        {.quantity = quantity,
         .of = of,
         .by = by,
         .of_target = model_.is_target && (seeded ? seeded_alone : forward && of.empty())});
    out_.results.push_back(value);
  }

  void AddByVariable(Quantity quantity, absl::Span<const Value> values) {
    for (size_t k = 0; k < values.size(); ++k) {
      Add(quantity, "", variables_[k].name, values[k], variables_[k].complex);
    }
  }

  void AddBlocks(Quantity quantity, absl::Span<const NamedValue> rows,
                 const std::vector<std::vector<Value>>& blocks) {
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t j = 0; j < variables_.size(); ++j) {
        Add(quantity, rows[i].name, variables_[j].name, blocks[i][j]);
      }
    }
  }

  BuiltModel model_;
  const Query& query_;
  const BoundData& data_;
  Graph& graph_;

  std::vector<NamedValue> primals_;     // The result, which has no name, and outputs.
  std::vector<NamedValue> parameters_;  // On the scale that the task asks for.
  std::vector<NamedValue> variables_;   // The Inputs to differentiate by.
  absl::flat_hash_map<const Slot*, Value> expected_;
  std::vector<bool> complex_;  // For each caption. Blocks keep the axes of parts.
  Formulation out_;
};

}  // namespace

absl::StatusOr<Formulation> Formulate(BuiltModel model, const Query& query, const BoundData& data) {
  return Catching([&] { return Formulator(std::move(model), query, data).Run(); });
}

}  // namespace gradport
