#include "core/inference/results/row_terms.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/autodiff/autodiff.h"
#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/loop_axes.h"
#include "core/graph/traverse.h"
#include "core/inference/results/effect_roles.h"
#include "core/inference/source_nodes.h"
#include "core/language/analysis.h"
#include "core/model/checks.h"

namespace gradport::inference {
namespace {

using Nodes = absl::flat_hash_set<Value>;

// Its rows meet in risk sets, but it shares out their effects on each other, and takes weights.
bool IsCoxPartial(const FlatNode& node) { return node.op == "cox_partial"; }

// Those that are made from an array of data.
Nodes NodesOfData(absl::Span<const Value> order) {
  Nodes nodes;
  for (const Value node : order) {
    const auto is_of_data = [&](Value operand) { return nodes.contains(operand); };
    if ((IsStored(node) && node->fixed && node.rank() > 0) ||
        std::ranges::any_of(node->operands, is_of_data)) {
      nodes.insert(node);
    }
  }
  return nodes;
}

// The sums over rows that lie within no other, each with its operand's axis of rows.
absl::flat_hash_map<Value, int> OutermostSums(absl::Span<const Value> order, const Nodes& of_data) {
  const LoopAxes loops({order.back()});
  absl::flat_hash_map<Value, int> sums;
  Nodes outside = {order.back()};
  for (const Value node : std::views::reverse(order)) {
    if (!outside.contains(node)) continue;
    Axes axes = IsSum(node) && of_data.contains(node) ? node->as<Reduction>().axes : Axes();
    const auto facts = [&](int axis) {
      return loops.FactsOf(loops.LoopOf(node->operands[0], axis));
    };
    axes.erase(
        std::remove_if(axes.begin(), axes.end(), [&](int axis) { return facts(axis).of_argument; }),
        axes.end());
    if (axes.empty()) {
      outside.insert(node->operands.begin(), node->operands.end());
      continue;
    }
    sums[node] = std::ranges::max(
        axes, {}, [&](int axis) { return std::pair(facts(axis).leads, facts(axis).extent); });
    if (facts(sums[node]).repeated) Refuse("the target sums over pairs of rows");
  }
  return sums;
}

// Whether a node passes what the parameters do in one row on to others. Lags and recurrences do not
// count: there each term is conditional on the past, and so the scores are uncorrelated.
bool JoinsRows(Value node, int64_t rows, const Nodes& of_data) {
  if (node->fixed || node->operands.empty()) return false;
  const Value from = node->operands[0];
  const bool varies = !from->fixed && of_data.contains(from);
  switch (node->kind) {
    case Kind::kReduce:
      return varies &&
             std::ranges::count(SizesAt(from.shape(), node->as<Reduction>().axes), rows) > 0;
    case Kind::kScatterAdd:
      return varies && from.shape()[0] == rows;
    case Kind::kGather:
      return varies && from.shape()[0] >= rows;
    case Kind::kScan:  // A running sum, as of a risk set.
      return node.shape()[0] >= rows && (from->fixed || node->as<ScanOp>() == ScanOp::kLogSum);
    case Kind::kCholesky:
    case Kind::kTriangularSolve:
      return from.shape().back() == rows;
    default:
      return false;
  }
}

}  // namespace

int64_t CountRows(const Model& model) {
  int64_t rows = 0;
  for (const auto& [name, role] : NamesOf(model.source())) {
    const auto sparse = model.data().sparse.find(name);
    const auto dense = model.data().arrays.find(name);
    if (dense == model.data().arrays.end()) continue;
    const Shape& shape =
        sparse != model.data().sparse.end() ? sparse->second : dense->second->type.shape;
    if (shape.empty() || shape[0] <= rows) continue;
    if (role != Role::kData || TargetUses(model.source(), name)) rows = shape[0];
  }
  return rows;
}

absl::StatusOr<int64_t> CountObservations(Model& model, const NamedArguments& inputs) {
  std::vector<int> terms = model.source().target;
  if (model.source().result) terms.push_back(*model.source().result);
  const std::vector<bool> in_target = NodesUnder(model.source(), terms);
  Query wanted;
  std::vector<FlatOutput> events;
  for (size_t k = 0; k < in_target.size(); ++k) {
    const FlatNode& node = model.source().nodes[k];
    if (!in_target[k] || !IsCoxPartial(node)) continue;
    wanted.outputs.push_back(absl::StrCat("events", events.size()));
    events.push_back(
        {wanted.outputs.back(), node.args.size() > 1 ? node.args[1] : node.keywords.at("event")});
  }
  if (events.empty()) return CountRows(model);

  FlatGraph source = model.source();
  source.outputs = std::move(events);
  GP_ASSIGN_OR_RETURN(const Draft draft,
                      Draft::Create(model.joint(), source, inputs, wanted, Units::kUnconstrained));
  return Catching([&] {
    std::vector<Value> flags;
    for (const NamedValue& output : draft.built().outputs) flags.push_back(output.value);
    int64_t count = 0;
    for (HostArray& array : ValueOrThrow(draft.data().Evaluate(WithoutChecks(flags))))
      count += std::llround(ToVector(std::move(array)).sum());
    return count;
  });
}

Value RowTerms(Draft& draft) {
  const Value target = AsFloat(WithoutChecks({draft.built().result})[0]);
  const std::vector<Value> order = TopologicalOrder({target});
  // A loop's steps lie in slots of its own, which are not the table's rows.
  if (std::ranges::any_of(order,
                          [](Value node) { return node->kind == Kind::kLoop && !node->fixed; }))
    Refuse("the target has a loop or an ode, whose steps cannot be taken for independent rows");
  const Nodes of_data = NodesOfData(order);
  const absl::flat_hash_map<Value, int> sums = OutermostSums(order, of_data);
  std::set<int64_t> lengths;
  std::vector<Value> summed;
  for (const auto& [sum, axis] : sums) {
    summed.push_back(sum->operands[0]);
    lengths.insert(summed.back().shape()[axis]);
  }
  if (lengths.empty()) Refuse("the target has no sum over rows of the data");
  const int64_t rows = *lengths.rbegin();
  if (lengths.size() > 1) {
    Refuse("the target has sums over ", *lengths.begin(), " and over ", rows,
           " rows. Write it with one term for each independent unit");
  }
  if (std::ranges::none_of(draft.source().nodes, IsCoxPartial)) {
    for (const Value node : TopologicalOrder(summed)) {
      if (!JoinsRows(node, rows, of_data)) continue;
      Refuse(node->line > 0 ? absl::StrCat("at line ", node->line, ", ") : "",
             "one row's term depends on other rows. Write one term for each independent unit, as "
             "segment_sum gives, or use cox_partial for Cox's model");
    }
  }

  const Value weights = Input(target.graph(), "`weights`", {target.dtype(), {rows}}, false);
  const Value weighted = Rewrite({target}, [&](Value old, Value rebuilt) {
    if (!sums.contains(old)) return rebuilt;
    const Value each = BroadcastInto(weights, old->operands[0].shape(), {sums.at(old)});
    return Sum(old->operands[0] * each, old->as<Reduction>().axes);
  })[0];
  return Rewrite(
      Vjp({weighted}, {FullLike(weighted, 1)}, {weights}),
      [&](Value old, Value rebuilt) { return old == weights ? FullLike(weights, 1) : rebuilt; })[0];
}

absl::StatusOr<FlatGraph> WithRowWeights(Model& model, const NamedArguments& inputs,
                                         const std::string& weights) {
  GP_ASSIGN_OR_RETURN(Draft draft, Draft::Create(model, model.source(), inputs, {.value = true},
                                                 Units::kUnconstrained));
  GP_RETURN_IF_ERROR(Catching([&] { return RowTerms(draft); }).status());
  FlatGraph source = model.source();
  const auto add = [&](FlatNode node) {
    source.nodes.push_back(std::move(node));
    return static_cast<int>(source.nodes.size()) - 1;
  };
  std::set<std::string> parameters;
  for (const ParameterLayout& parameter : model.parameters()) parameters.insert(parameter.name);
  const std::vector<int> priors = PriorTerms(source, parameters);
  if (source.target.empty()) return Invalid("the model needs ~ or target +=");

  const int data = add({.op = "data", .name = weights});
  for (size_t k = 0; k < source.target.size(); ++k) {
    int& term = source.target[k];
    if (std::ranges::count(priors, term) > 0) continue;
    FlatNode node = source.nodes[term];
    const bool whole = IsCoxPartial(node) || std::ranges::none_of(source.nodes, IsCoxPartial);
    if (!whole || draft.built().terms[k].value.shape() != Shape{CountRows(model)}) {
      return Invalid(draft.built().terms[k].place, ": this is not one term for each row");
    }
    if (!IsCoxPartial(node)) {
      node = {.op = "multiply", .args = {data, term}};
    } else if (const auto [given, added] = node.keywords.emplace("weights", data); !added) {
      given->second = add({.op = "multiply", .args = {data, given->second}});
    }
    term = add(std::move(node));
  }
  return source;
}

}  // namespace gradport::inference
