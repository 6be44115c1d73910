#include "server/fitted.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "core/base/status.h"
#include "server/errors.h"
#include "server/expressions.h"
#include "server/handlers.h"
#include "server/wire_array.h"

namespace gradport {
namespace {

using Axis = v1::ModelInfo::Axis;

// The core files a fact under its node's position, which any edit of the model would change.
std::string CoreKey(size_t node) { return absl::StrCat(node, ".0"); }

std::string PublicKey(const FlatNode& node, const std::string& text) {
  return node.op == "param" ? "param " + text : text;
}

// The core trusts its own facts, and these come from outside.
bool IsPossible(const FlatNode& node, const HostArray& fact) {
  const auto& [dtype, shape] = fact.type;
  if (node.op == "factor") return shape.size() == 1 && !IsComplex(dtype);
  if (dtype != DType::kInt64) return false;
  const Shape sizes(fact.elements<int64_t>().begin(), fact.elements<int64_t>().end());
  return IsValid(sizes) && shape == (node.op == "param" ? Shape{std::ssize(node.args)} : Shape{});
}

class AxisFinder {
 public:
  explicit AxisFinder(Model& model)
      : nodes_(model.source().nodes),
        texts_(ExpressionTexts(model.source())),
        fitted_(model.Fitted()) {}

  // By how each parameter is declared or, failing that, first used.
  void Describe(v1::ModelInfo& info) const {
    absl::flat_hash_map<std::string, v1::ModelInfo::Parameter*> parameters;
    for (v1::ModelInfo::Parameter& parameter : *info.mutable_parameters()) {
      parameters[parameter.name()] = &parameter;
      while (parameter.axes_size() < parameter.shape_size()) parameter.add_axes();
    }
    const auto suggest = [&](const FlatNode& node, int axis, absl::FunctionRef<Axis()> find) {
      if (node.op != "param") return;
      v1::ModelInfo::Parameter& parameter = *parameters.at(node.name);
      if (axis >= parameter.axes_size() || parameter.axes(axis).ByteSizeLong() > 0) return;
      Axis found = find();
      if (found.names_size() != parameter.shape(axis)) found.clear_names();
      *parameter.mutable_axes(axis) = std::move(found);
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
  }

 private:
  Axis Sized(const FlatNode& size) const {
    if (size.args.empty()) return {};
    if (size.op == "levels") return Codes(size.args[0]);
    return size.op == "cols" ? Columns(nodes_[size.args[0]]) : Axis();
  }

  Axis Codes(int position) const {
    constexpr int64_t kMaxNames = 10'000;
    const FlatNode& node = nodes_[position];
    Axis axis;
    if (node.op == "data") axis.set_codes_of(node.name);
    const auto fact = fitted_.find(CoreKey(position));
    if (node.op != "factor" || node.args.empty() || fact == fitted_.end()) return axis;
    if (nodes_[node.args[0]].op == "data") axis.set_codes_of(nodes_[node.args[0]].name);
    const HostArray& ids = *fact->second;
    for (int64_t i = 0; i < ids.type.shape[0] && ids.type.shape[0] <= kMaxNames; ++i) {
      axis.add_names(IsFloat(ids.type.dtype) ? absl::StrFormat("%.15g", ids.DoubleAt(i))
                                             : absl::StrCat(ids.IntegerAt(i)));
    }
    return axis;
  }

  Axis Columns(const FlatNode& matrix) const {
    Axis axis;
    if (matrix.op == "data") axis.set_columns_of(matrix.name);
    if (matrix.args.empty() || RoleOf(matrix)) return axis;
    if (matrix.op == "one_hot") return Codes(matrix.args[0]);
    const auto along = matrix.keywords.find("axis");
    const bool side_by_side =
        matrix.op == "column_stack" ||
        (matrix.op == "stack" && along != matrix.keywords.end() && texts_[along->second] != "0");
    const FlatNode& list = nodes_[matrix.args[0]];
    if (!side_by_side || list.op != "list") return axis;
    for (const int item : list.args) axis.add_names(texts_[item]);
    return axis;
  }

  const std::vector<FlatNode>& nodes_;
  const std::vector<std::string> texts_;
  const DataFacts::Table fitted_;
};

}  // namespace

absl::StatusOr<DataFacts::Table> ReadFitted(const v1::Fitted& message, const FlatGraph& source) {
  const std::vector<std::string> texts = ExpressionTexts(source);
  DataFacts::Table facts;
  for (size_t k = 0; k < texts.size(); ++k) {
    const std::string key = PublicKey(source.nodes[k], texts[k]);
    const auto found = message.facts().find(key);
    if (found == message.facts().end()) continue;
    Scratch scratch;
    const absl::StatusOr<HostView> view = ReadInline(found->second, scratch);
    if (!view.ok()) return At(view.status(), "fitted `", key, "`");
    auto fact = std::make_shared<const HostArray>(HostArray{view->type, std::string(view->bytes)});
    if (!IsPossible(source.nodes[k], *fact)) {
      return Invalid("fitted `", key,
                     "` does not suit this model: it is from another, or was edited");
    }
    facts[CoreKey(k)] = std::move(fact);
  }
  return facts;
}

void DescribeAxes(Model& model, v1::ModelInfo& info) {
  if (!model.parameters().empty()) AxisFinder(model).Describe(info);
}

absl::Status Handle(Tenant& tenant, const v1::GetFittedRequest& request, v1::Fitted& reply) {
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, tenant.models.Find(request.model()));
  const DataFacts::Table facts = model->Fitted();
  const std::vector<std::string> texts = ExpressionTexts(model->source());
  for (size_t k = 0; k < texts.size(); ++k) {
    const auto fact = facts.find(CoreKey(k));
    if (fact == facts.end()) continue;
    v1::Array& array = (*reply.mutable_facts())[PublicKey(model->source().nodes[k], texts[k])];
    array.Clear();  // An expression may be written twice.
    WriteArray(*fact->second, {}, tenant, array);
  }
  return absl::OkStatus();
}

}  // namespace gradport
