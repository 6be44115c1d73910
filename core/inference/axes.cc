#include "core/inference/axes.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/inference/expression_texts.h"

namespace gradport::inference {
namespace {

class AxisFinder {
 public:
  explicit AxisFinder(Model& model)
      : parameters_(model.parameters()),
        nodes_(model.source().nodes),
        legends_(model.data().legends),
        texts_(ExpressionTexts(model.source())),
        fitted_(model.Fitted()) {}

  // By how each parameter is declared or, failing that, first used.
  ParameterAxes Find() const {
    ParameterAxes axes;
    std::map<std::string, Shape> shapes;
    for (const ParameterLayout& parameter : parameters_) {
      axes[parameter.name].resize(parameter.type.shape.size());
      shapes[parameter.name] = parameter.type.shape;
    }
    const auto suggest = [&](const FlatNode& node, int position, absl::FunctionRef<Axis()> find) {
      if (node.op != "param" || position >= axes.at(node.name).size()) return;
      Axis& axis = axes.at(node.name)[position];
      if (axis != Axis()) return;
      axis = find();
      if (axis.names.size() != shapes.at(node.name)[position]) axis.names.clear();
    };
    for (const FlatNode& node : nodes_) {
      for (int k = 0; k < node.args.size(); ++k) {
        const int argument = node.args[k];
        const FlatNode& first = nodes_[node.args[0]];
        suggest(node, k, [&] { return Sized(nodes_[argument]); });
        if (node.op == "index" && k > 0) {
          if (nodes_[argument].op == "none" || nodes_[argument].op == "ellipsis") break;
          suggest(first, k - 1, [&] { return Codes(argument); });
        } else if (node.op == "matmul" && k == 1 && nodes_[argument].args.size() <= 2) {
          suggest(nodes_[argument], 0, [&] { return Columns(first); });
        }
      }
    }
    return axes;
  }

 private:
  const Legend& LegendOf(const std::string& data) const {
    static const Legend kNone;
    const auto found = legends_.find(data);
    return found == legends_.end() ? kNone : found->second;
  }

  Axis Sized(const FlatNode& size) const {
    if (size.args.empty()) return {};
    if (size.op == "levels") return Codes(size.args[0]);
    return size.op == "cols" ? Columns(nodes_[size.args[0]]) : Axis();
  }

  Axis Codes(int position) const {
    constexpr int64_t kMaxNames = 10'000;
    const FlatNode& node = nodes_[position];
    Axis axis;
    if (node.op == "data") axis = {.codes_of = node.name, .names = LegendOf(node.name).labels};
    const auto fact = fitted_.find(DataFacts::KeyOf(position));
    if (node.op != "factor" || node.args.empty() || fact == fitted_.end()) return axis;
    if (nodes_[node.args[0]].op == "data") axis.codes_of = nodes_[node.args[0]].name;
    const HostArray& ids = *fact->second;
    const std::vector<std::string>& labels = LegendOf(axis.codes_of).labels;
    if (labels.empty() && ids.type.shape[0] > kMaxNames) return axis;
    for (int64_t i = 0; i < ids.type.shape[0]; ++i) {
      const double id = ids.DoubleAt(i);
      if (id >= 0 && id < static_cast<double>(labels.size())) {
        axis.names.push_back(labels[static_cast<size_t>(id)]);
      } else if (labels.empty()) {
        axis.names.push_back(IsFloat(ids.type.dtype) ? absl::StrFormat("%.15g", id)
                                                     : absl::StrCat(ids.IntegerAt(i)));
      }
    }
    return axis;
  }

  Axis Columns(const FlatNode& matrix) const {
    Axis axis;
    if (matrix.op == "data") axis.columns_of = matrix.name;
    for (const Legend::Column& column : LegendOf(axis.columns_of).columns)
      axis.names.push_back(column.name);
    if (std::ranges::count(axis.names, "") == std::ssize(axis.names)) axis.names.clear();
    if (matrix.args.empty() || RoleOf(matrix)) return axis;
    if (matrix.op == "one_hot") return Codes(matrix.args[0]);
    const auto along = matrix.keywords.find("axis");
    const bool side_by_side =
        matrix.op == "column_stack" ||
        (matrix.op == "stack" && along != matrix.keywords.end() && texts_[along->second] != "0");
    const FlatNode& list = nodes_[matrix.args[0]];
    if (!side_by_side || list.op != "list") return axis;
    for (const int item : list.args) axis.names.push_back(texts_[item]);
    return axis;
  }

  const std::vector<ParameterLayout>& parameters_;
  const std::vector<FlatNode>& nodes_;
  const Legends& legends_;
  const std::vector<std::string> texts_;
  const DataFacts::Table fitted_;
};

}  // namespace

ParameterAxes DescribeAxes(Model& model) {
  return model.parameters().empty() ? ParameterAxes() : AxisFinder(model).Find();
}

}  // namespace gradport::inference
