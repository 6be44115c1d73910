#include "server/fitted.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "server/expression_texts.h"
#include "server/handlers.h"
#include "server/wire_array.h"

namespace gradport {
namespace {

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
    facts[DataFacts::KeyOf(k)] = std::move(fact);
  }
  return facts;
}

absl::Status Handle(Tenant& tenant, const v1::GetFittedRequest& request, v1::Fitted& reply) {
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, tenant.models.Find(request.model()));
  const DataFacts::Table facts = model->Fitted();
  const std::vector<std::string> texts = ExpressionTexts(model->source());
  for (size_t k = 0; k < texts.size(); ++k) {
    const auto fact = facts.find(DataFacts::KeyOf(k));
    if (fact == facts.end()) continue;
    v1::Array& array = (*reply.mutable_facts())[PublicKey(model->source().nodes[k], texts[k])];
    array.Clear();  // An expression may be written twice.
    WriteArray(*fact->second, {}, tenant, array);
  }
  return absl::OkStatus();
}

}  // namespace gradport
