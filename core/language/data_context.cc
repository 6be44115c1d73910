#include "core/language/data_context.h"

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/library/overflow.h"

namespace gradport {

void DataContext::Enter(int node, bool keeps_fitted) {
  keeps_fitted_ = keeps_fitted;
  node_ = node;
  contents_asked_ = fitted_asked_ = 0;
}

bool DataContext::IsFitted(int node) const {
  return facts_.of_model.contains(DataFacts::KeyOf(node));
}

const HostArray& DataContext::Contents(Value value, absl::string_view what) {
  if (value->kind == Kind::kLiteral) return *value->as<LiteralInfo>();
  if (!value->fixed) Refuse(what, " must depend on data alone, not on what changes each call");
  // The expression is part of the key because it may hold the sizes of arrays that change.
  const std::string key =
      absl::StrCat(DataFacts::KeyOf(node_, contents_asked_++), " ", ToString({value}));
  std::shared_ptr<const HostArray>& contents = contents_[value];
  if (const auto known = facts_.of_rows.find(key); known != facts_.of_rows.end()) {
    if (!contents) contents = known->second;
  } else {
    if (!contents) contents = std::make_shared<const HostArray>(Evaluate(value));
    facts_.of_rows[key] = contents;
  }
  return *contents;
}

const HostArray& DataContext::AsFitted(absl::FunctionRef<HostArray()> learn) {
  if (!keeps_fitted_) return learned_ = learn();
  std::shared_ptr<const HostArray>& fitted =
      facts_.of_model[DataFacts::KeyOf(node_, fitted_asked_++)];
  if (!fitted) fitted = std::make_shared<const HostArray>(learn());
  return *fitted;
}

HostArray DataContext::Evaluate(Value value) const {
  if (!evaluate_) Refuse("this needs the contents of the data, and only its shapes are known");
  // The value may reach no result, so its checks cannot wait for a call.
  const auto run_check = [&](Value old, Value rebuilt) {
    if (old->kind != Kind::kCheck) return rebuilt;
    const Value ok = rebuilt->operands[1];
    const auto& check = old->as<CheckInfo>();
    if (check.scope == CheckInfo::Scope::kCall &&
        ValueOrThrow(evaluate_(Reduce(ReduceOp::kMin, ok, AllAxes(ok.rank())))).IntegerAt(0) == 0)
      Refuse("at ", check.place, ", ", check.requirement);
    return rebuilt->operands[0];
  };
  const auto place = [&](Value) { return graph_.place(); };
  return ValueOrThrow(evaluate_(Rewrite(CheckOverflow({value}, place), run_check)[0]));
}

}  // namespace gradport
