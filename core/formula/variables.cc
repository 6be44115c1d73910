#include "core/formula/variables.h"

#include <utility>

namespace gradport::formula {

const Variable& Variables::Of(const ExprPtr& expr) {
  const Variable*& known = by_expr_[expr];
  if (known != nullptr) return *known;
  const std::string label = Deparse(*expr);
  const auto found = by_text_.find(label);
  known = found != by_text_.end() ? &found->second : &Add(Translate(*expr, table_), expr, label);
  return *known;
}

const Variable& Variables::Numbers(const ExprPtr& expr) {
  const Variable& variable = Of(expr);
  RequireQuantity(variable, *expr);
  return variable;
}

const Variable& Variables::Factor(absl::Span<const ExprPtr> parts) {
  std::string label;
  for (const ExprPtr& part : parts)
    absl::StrAppend(&label, label.empty() ? "" : ":", Deparse(*part));
  label = "factor(" + label + ")";
  if (const auto found = by_text_.find(label); found != by_text_.end()) return found->second;
  Translation all = AsFactor(*parts[0], table_);
  for (const ExprPtr& part : parts.subspan(1)) all = Interaction(all, AsFactor(*part, table_));
  return Add(std::move(all), parts[0], label);
}

const Variable& Variables::Add(Translation translation, const ExprPtr& expr,
                               const std::string& label) {
  if (!translation.varies) RefuseIn(*expr, "this must have a value for each row");
  Variable& variable = by_text_[label] = {std::move(translation), expr, label};
  if (variable.kind == Translation::Kind::kLogical) variable.labels = {"FALSE", "TRUE"};
  variable.name = variable.phrase.text;
  if (variable.column.empty()) {
    // A function's name and its first argument say enough: ns_age, for ns(age, df = 3).
    variable.name = script_.NewName(label.substr(0, label.find(',')));
    script_.Line(variable.name, " = ", variable.phrase.text);
  }
  return variable;
}

void Variables::Load() {
  std::vector<Variable*> wanting;
  for (auto& [text, variable] : by_text_) {
    if (variable.kind != Translation::Kind::kFactor) wanting.push_back(&variable);
  }
  std::vector<HostArray> contents =
      Contents(std::vector<const Translation*>(wanting.begin(), wanting.end()), table_);
  for (size_t k = 0; k < wanting.size(); ++k) {
    Variable& variable = *wanting[k];
    RequireFinite(variable.numbers = std::move(contents[k]), *variable.expr);
    if (variable.has_levels())
      variable.codes.assign(variable.numbers.bytes.begin(), variable.numbers.bytes.end());
  }
}

}  // namespace gradport::formula
