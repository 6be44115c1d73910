#include "core/inference/axes.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "core/graph/loop_axes.h"
#include "core/graph/traverse.h"
#include "core/inference/expression_texts.h"
#include "core/language/labels.h"

namespace gradport::inference {
namespace {

using SharedAxis = std::shared_ptr<const Axis>;

// Null if it says nothing. An axis may have fewer positions than its codes have labels.
SharedAxis Fitting(const SharedAxis& axis, int64_t size) {
  if (axis == nullptr || *axis == Axis()) return nullptr;
  if (axis->names.empty() || std::ssize(axis->names) == size) return axis;
  Axis cut = {.codes_of = axis->codes_of, .columns_of = axis->columns_of};
  if (!cut.codes_of.empty() && std::ssize(axis->names) > size)
    cut.names.assign(axis->names.begin(), axis->names.begin() + size);
  return cut == Axis() ? nullptr : std::make_shared<const Axis>(std::move(cut));
}

// Reads what the model's source says of the axes of its nodes.
class AxisFinder {
 public:
  // The first `skipped` labels belong to positions that the node lacks.
  using Visitor = absl::FunctionRef<void(int node, size_t axis, const SharedAxis&, int skipped)>;

  explicit AxisFinder(Model& model)
      : nodes_(model.source().nodes),
        texts_(ExpressionTexts(model.source())),
        fitted_(model.Fitted()),
        labels_(model.source(), &model.data().legends, fitted_) {}

  // In the order of the source, so a declaration comes before any use.
  void ForEachClue(Visitor visit) {
    for (int k = 0; k < std::ssize(nodes_); ++k) {
      const FlatNode& node = nodes_[k];
      for (size_t axis = 0; RoleOf(node) && axis < node.args.size(); ++axis)
        visit(k, axis, Sized(nodes_[node.args[axis]]), 0);
      if (node.op == "index") VisitTable(node, visit);
      if (node.args.size() < 2) continue;
      if (node.op == "matmul" && nodes_[node.args[1]].args.size() <= 2)
        visit(node.args[1], 0, Columns(node.args[0]), 0);
      if (node.op.starts_with("segment_")) visit(k, 0, Codes(node.args[1]), 0);
    }
  }

  SharedAxis Columns(int position) {
    SharedAxis& known = columns_[position];
    if (known != nullptr) return known;
    const FlatNode& matrix = nodes_[position];
    if (matrix.op == "one_hot" && !matrix.args.empty()) return Codes(matrix.args[0]);
    Axis axis;
    if (matrix.op == "data") {
      const Labels::Texts names = labels_.OfColumns(position);
      axis = {.columns_of = matrix.name, .names = {names.begin(), names.end()}};
    }
    const auto along = matrix.keywords.find("axis");
    const bool side_by_side =
        matrix.op == "column_stack" ||
        (matrix.op == "stack" && along != matrix.keywords.end() && texts_[along->second] != "0");
    if (side_by_side && !matrix.args.empty() && nodes_[matrix.args[0]].op == "list") {
      for (const int item : nodes_[matrix.args[0]].args) axis.names.push_back(texts_[item]);
    }
    return known = std::make_shared<const Axis>(std::move(axis));
  }

 private:
  // An array that is indexed by codes has their labels. So has one that it is made of by adding a
  // reference level, at either end.
  void VisitTable(const FlatNode& index, Visitor visit) {
    const FlatNode& table = nodes_[index.args[0]];
    const bool has_operand = !table.args.empty();
    const std::vector<int> pieces = table.op == "concatenate" && has_operand &&
                                            table.keywords.empty() &&
                                            nodes_[table.args[0]].op == "list"
                                        ? nodes_[table.args[0]].args
                                        : std::vector<int>();
    for (size_t axis = 0; axis + 1 < index.args.size(); ++axis) {
      const int subscript = index.args[axis + 1];
      if (nodes_[subscript].op == "none" || nodes_[subscript].op == "ellipsis") return;
      const SharedAxis codes = Codes(subscript);
      visit(index.args[0], axis, codes, 0);
      if (table.op == "with_reference" && has_operand && OperandsOf(table).size() == 1)
        visit(table.args[0], axis, codes, 1);
      if (pieces.size() != 2 || axis > 0) continue;
      visit(pieces[0], 0, codes, 0);
      const FlatNode& first = nodes_[pieces[0]];
      if ((first.op == "list" && first.args.size() == 1) || texts_[pieces[0]] == "zeros(1)")
        visit(pieces[1], 0, codes, 1);
    }
  }

  SharedAxis Sized(const FlatNode& size) {
    if (size.args.empty()) return nullptr;
    if (size.op == "levels") return Codes(size.args[0]);
    return size.op == "cols" ? Columns(size.args[0]) : nullptr;
  }

  SharedAxis Codes(int position) {
    // More would not fit in the 4 MiB that gRPC clients take by default.
    constexpr int64_t kMaxNumbers = 250'000;
    position = labels_.SourceOfCodes(position);
    SharedAxis& known = codes_[position];
    if (known != nullptr) return known;
    const FlatNode& node = nodes_[position];
    const auto ids = fitted_.find(DataFacts::KeyOf(position));
    if (node.op != "data" && (!IsFactor(node) || ids == fitted_.end())) return nullptr;
    const int data = node.op == "factor" ? OperandsOf(node)[0] : position;
    Axis axis = {.codes_of = nodes_[data].op == "data" ? nodes_[data].name : ""};
    if (node.op != "factor" || ids->second->type.shape[0] <= kMaxNumbers ||
        !labels_.OfCodes(data).empty()) {
      const Labels::Texts names = labels_.OfCodes(position);
      axis.names.assign(names.begin(), names.end());
    }
    return known = std::make_shared<const Axis>(std::move(axis));
  }

  const std::vector<FlatNode>& nodes_;
  const std::vector<std::string> texts_;
  const DataFacts::Table fitted_;
  Labels labels_;
  std::map<int, SharedAxis> codes_;
  std::map<int, SharedAxis> columns_;
};

// Takes a clue for an axis of this size, unless it has had one.
void Suggest(SharedAxis& axis, int64_t size, const SharedAxis& clue, int skipped) {
  if (axis != nullptr || clue == nullptr) return;
  if (skipped == 0) {
    axis = Fitting(clue, size);
  } else if (std::ssize(clue->names) >= skipped + size) {
    const auto first = clue->names.begin() + skipped;
    axis = std::make_shared<const Axis>(Axis{.names = {first, first + size}});
  }
}

std::vector<std::string> OutputsAtHand(Model& model) {
  const FlatGraph& source = model.source();
  const DataFacts::Table fitted = model.Fitted();
  std::vector<bool> at_hand;
  for (const FlatNode& node : source.nodes) {
    const bool is_size = node.op == "levels" && fitted.contains(DataFacts::KeyOf(at_hand.size()));
    const bool supplied = !RoleOf(node) || model.data().arrays.contains(node.name);
    const bool made = std::ranges::all_of(OperandsOf(node), [&](int k) { return at_hand[k]; });
    at_hand.push_back(node.op == "param" || is_size || (supplied && made));
  }
  std::vector<std::string> names;
  for (const auto& [name, node] : source.outputs) {
    if (at_hand[node]) names.push_back(name);
  }
  return names;
}

// What is known of the axes of a graph's nodes.
class NodeAxes {
 public:
  std::vector<SharedAxis>& Of(Value value) {
    return axes_.try_emplace(value, value.rank()).first->second;
  }

  void Suggest(Value value, size_t axis, const SharedAxis& clue, int skipped = 0) {
    // Equal constants and ranges are one node, wherever they stand.
    if (!value || axis >= value.rank() || value->weak || value->kind == Kind::kIota) return;
    inference::Suggest(Of(value)[axis], value.shape()[axis], clue, skipped);
  }

  // Passes what is known of each operand's axes on to the same loops of its users.
  void Spread(absl::Span<const Value> roots) {
    const auto worth = [](const SharedAxis& axis) {
      return axis == nullptr ? 0 : axis->names.empty() ? 1 : 2;
    };
    for (const Value node : TopologicalOrder(roots)) {
      for (int by = 0; by < std::ssize(node->operands); ++by) {
        const std::vector<SharedAxis> theirs = Of(node->operands[by]);
        const Axes images = ImagesOf(node, by);
        for (size_t k = 0; k < theirs.size(); ++k) {
          if (images[k] >= 0 && worth(theirs[k]) > worth(Of(node)[images[k]]))
            Of(node)[images[k]] = theirs[k];
        }
      }
    }
  }

 private:
  absl::flat_hash_map<Value, std::vector<SharedAxis>> axes_;
};

}  // namespace

ParameterAxes DescribeAxes(Model& model) {
  if (model.parameters().empty()) return {};
  std::map<std::string, std::pair<Shape, std::vector<SharedAxis>>> found;
  for (const auto& parameter : model.parameters()) {
    const Shape& shape = parameter.type.shape;
    found[parameter.name] = {shape, std::vector<SharedAxis>(shape.size())};
  }
  AxisFinder(model).ForEachClue([&](int node, size_t axis, const SharedAxis& clue, int skipped) {
    const FlatNode& declaration = model.source().nodes[node];
    if (declaration.op != "param" || !found.contains(declaration.name)) return;
    auto& [shape, axes] = found[declaration.name];
    if (axis < axes.size()) Suggest(axes[axis], shape[axis], clue, skipped);
  });
  ParameterAxes described;
  for (const auto& [name, parameter] : found) {
    std::vector<Axis>& axes = described[name];
    for (const SharedAxis& axis : parameter.second) axes.push_back(axis ? *axis : Axis());
  }
  return described;
}

std::vector<OutputAxes> DescribeOutputs(Model& model) {
  const std::vector<std::string> names = OutputsAtHand(model);
  if (names.empty()) return {};
  // A fault is for the call that asks for the output to report.
  const absl::StatusOr<BuiltModel> built = model.Outline(names);
  if (!built.ok()) return {};

  const FlatGraph& source = model.source();
  const std::vector<Value>& values = built->values;
  NodeAxes known;
  AxisFinder finder(model);
  finder.ForEachClue([&](int node, size_t axis, const SharedAxis& clue, int skipped) {
    known.Suggest(values[node], axis, clue, skipped);
  });
  const auto rows = std::make_shared<const Axis>(Axis{.rows = true});
  for (int k = 0; k < std::ssize(values); ++k) {
    const FlatNode& node = source.nodes[k];
    if (values[k] && values[k].rank() == 2) known.Suggest(values[k], 1, finder.Columns(k));
    // The codes of IDs are made on the host, so they do not stem from the data's node.
    const bool is_data = node.op == "data" || node.op == "groups" || IsFactor(node);
    const bool of_series = node.op == "each_row" &&
                           source.nodes[source.nodes[node.args[0]].args[0]].op == "for_series";
    if (is_data || of_series) known.Suggest(values[k], 0, rows);
  }

  std::vector<Value> roots;
  std::vector<OutputAxes> outputs;
  for (const auto& [name, node] : source.outputs) {
    if (outputs.size() == names.size() || name != names[outputs.size()]) continue;
    roots.push_back(values[node]);
    outputs.push_back({name, values[node].shape()});
  }
  known.Spread(roots);
  for (size_t k = 0; k < roots.size(); ++k) outputs[k].axes = known.Of(roots[k]);
  return outputs;
}

}  // namespace gradport::inference
