#include "core/model/text_use.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

constexpr int kAnywhere = WindowAxis::kNoAxis;

// Says that some elements of a node come from a column of text.
struct Trace {
  int column = 0;
  // They lie at this position on this axis, so other columns of a matrix stay clear of suspicion.
  int axis = kAnywhere;
  int64_t position = 0;
  bool as_number = false;  // Otherwise the codes have only been moved.
  int line = 0;            // Where they were first taken for numbers.

  auto Key() const { return std::tie(column, axis, position, as_number); }

  Trace At(int new_axis, int64_t new_position = 0) const {
    return {column, new_axis, new_axis == kAnywhere ? 0 : new_position, as_number, line};
  }
  Trace UsedBy(Value node) const {
    return as_number ? *this : Trace{column, axis, position, true, node->line};
  }
};

std::optional<Trace> ThroughView(Value view, const Trace& trace) {
  if (trace.axis == kAnywhere) return trace;
  const auto [axis, start, step] = view->as<Window>()[trace.axis];
  const int64_t offset = trace.position - start;
  if (axis == WindowAxis::kNoAxis || step == 0)
    return offset == 0 ? std::optional(trace.At(kAnywhere)) : std::nullopt;
  if (offset % step != 0 || offset / step < 0 || offset / step >= view.shape()[axis])
    return std::nullopt;
  return trace.At(axis, offset / step);
}

std::optional<Trace> ThroughGather(Value gather, const Trace& trace) {
  if (trace.axis == kAnywhere) return trace;
  const int indices = static_cast<int>(gather->operands.size()) - 1;
  if (trace.axis >= indices)
    return trace.At(trace.axis - indices + gather->operands[1].rank(), trace.position);
  const Value index = gather->operands[1 + trace.axis];
  if (index->kind != Kind::kLiteral) return trace.At(kAnywhere);
  std::optional<Trace> picked;
  for (int64_t k = 0; k < index.elements(); ++k) {
    if (index->as<LiteralInfo>()->IntegerAt(k) != trace.position) continue;
    picked = trace.At(picked || index.rank() != 1 ? kAnywhere : 0, k);
  }
  return picked;
}

// An axis survives if it keeps its size and the number of elements before it.
Trace ThroughReshape(Value reshape, const Trace& trace) {
  if (trace.axis == kAnywhere) return trace;
  const auto extent = [](const Shape& shape, int axis) {
    return std::pair(Elements(Shape(shape.begin(), shape.begin() + axis)), shape[axis]);
  };
  for (int axis = 0; axis < reshape.rank(); ++axis) {
    if (extent(reshape.shape(), axis) == extent(reshape->operands[0].shape(), trace.axis))
      return trace.At(axis, trace.position);
  }
  return trace.At(kAnywhere);
}

std::optional<Trace> ThroughReduction(Value total, const Trace& trace) {
  const auto& [op, axes] = total->as<Reduction>();
  if (op == ReduceOp::kMax && !trace.as_number) return std::nullopt;  // It counts the levels.
  if (trace.axis == kAnywhere || std::ranges::count(axes, trace.axis) > 0)
    return trace.UsedBy(total).At(kAnywhere);
  const auto before = std::ranges::count_if(axes, [&](int axis) { return axis < trace.axis; });
  return trace.UsedBy(total).At(trace.axis - static_cast<int>(before), trace.position);
}

// As in `dose > 50`, where the 50 is far beyond the codes and so must be milligrams.
bool ComparesWithQuantity(Value comparison, const TextColumn& column) {
  return column.has_quantities && std::ranges::any_of(comparison->operands, [&](Value operand) {
           const std::optional<Constant> bound = UniformConstant(operand);
           return bound && !bound->from_shape && std::isfinite(bound->real) &&
                  bound->real > static_cast<double>(column.levels);
         });
}

std::optional<Trace> ThroughMap(Value map, const Trace& trace, const TextColumn& column) {
  if (IsMap(map, "cast") || IsMap(map, "where")) return trace;
  if (map->as<const ScalarOp*>()->types == TypeRule::kLogical) return trace;
  if (map.dtype() != DType::kBool) return trace.UsedBy(map);
  if (trace.as_number || !ComparesWithQuantity(map, column)) return std::nullopt;
  return trace.UsedBy(map);
}

// What becomes in `node` of a trace in one of its operands.
std::optional<Trace> Through(Value node, size_t operand, const Trace& trace,
                             const TextColumn& column) {
  switch (node->kind) {
    case Kind::kMap:
      return ThroughMap(node, trace, column);
    case Kind::kView:
      return ThroughView(node, trace);
    case Kind::kReshape:
      return ThroughReshape(node, trace);
    case Kind::kReduce:
      return ThroughReduction(node, trace);
    case Kind::kGather:
      return operand == 0 ? ThroughGather(node, trace) : std::nullopt;
    case Kind::kScatterAdd:
      return operand == 0 ? std::optional(trace.UsedBy(node).At(kAnywhere)) : std::nullopt;
    case Kind::kCheck:
      return operand == 0 ? std::optional(trace) : std::nullopt;
    case Kind::kLoop:  // Its step is not followed.
      return std::nullopt;
    case Kind::kEmbed:
    case Kind::kJoin:
      return trace.At(kAnywhere);
    default:
      return trace.UsedBy(node).At(kAnywhere);
  }
}

// The traces of each node, by its ID.
std::vector<std::vector<Trace>> Follow(absl::Span<const Value> roots, const Graph& graph,
                                       const std::vector<TextColumn>& columns) {
  int64_t steps_left = 1 << 22;  // A huge model over many columns is checked only in part.
  std::vector<std::vector<Trace>> all(graph.size());
  for (const Value node : TopologicalOrder(roots)) {
    std::vector<Trace>& traces = all[node->id];
    for (int k = 0; node->kind == Kind::kInput && k < std::ssize(columns); ++k) {
      const std::optional<int64_t> position = columns[k].position;
      if (columns[k].array != node->as<InputInfo>().name) continue;
      traces.push_back({k, position && node.rank() >= 2 ? 1 : kAnywhere, position.value_or(0)});
    }
    for (size_t k = 0; k < node->operands.size() && steps_left > 0; ++k) {
      for (const Trace& trace : all[node->operands[k]->id]) {
        if (const auto next = Through(node, k, trace, columns[trace.column]))
          traces.push_back(*next);
        --steps_left;
      }
    }
    std::ranges::stable_sort(traces, {}, &Trace::Key);
    traces.erase(std::ranges::unique(traces, {}, &Trace::Key).begin(), traces.end());
  }
  return all;
}

// Whatever its two labels say, such an outcome is 0 or 1, though its density may multiply by it.
std::set<std::string> BinaryOutcomes(const FlatGraph& source) {
  std::set<std::string> names;
  for (const FlatNode& node : source.nodes) {
    const std::string& density = node.op == "sample" ? node.name : node.op;
    if (!density.starts_with("bernoulli") || node.args.empty()) continue;
    if (RoleOf(source.nodes[node.args[0]])) names.insert(source.nodes[node.args[0]].name);
  }
  return names;
}

}  // namespace

std::vector<std::string> TextUsedAsNumbers(const FlatGraph& source, const BuiltModel& model,
                                           std::vector<TextColumn> columns) {
  const std::set<std::string> outcomes = BinaryOutcomes(source);
  std::erase_if(columns, [&](const TextColumn& column) { return outcomes.contains(column.array); });
  if (columns.empty()) return {};

  std::vector<Value> roots;
  if (model.result) roots.push_back(model.result);
  for (const NamedValue& output : model.outputs) roots.push_back(output.value);
  const std::vector<std::vector<Trace>> traces = Follow(roots, *model.graph, columns);
  std::map<int, int> lines;  // By column.
  for (const Value root : roots) {
    for (const Trace& trace : traces[root->id]) {
      if (trace.as_number) lines.emplace(trace.column, trace.line);
    }
  }

  std::vector<std::string> warnings;
  warnings.reserve(lines.size());
  for (const auto& [column, line] : lines) {
    warnings.push_back(absl::StrCat(columns[column].description, ", and ",
                                    line > 0 ? absl::StrCat("line ", line) : "the model",
                                    " uses those codes as numbers. ", columns[column].advice));
  }
  return warnings;
}

}  // namespace gradport
