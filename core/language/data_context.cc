#include "core/language/data_context.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/loop.h"
#include "core/graph/traverse.h"
#include "core/language/quoting.h"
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
  if (std::ranges::any_of(TopologicalOrder({value}), IsStandIn))
    Refuse(what, " must be the same in every step of a loop");
  std::shared_ptr<const HostArray>& known = NextOfRows({value});
  std::shared_ptr<const HostArray>& contents = contents_[value];
  if (!contents) contents = known ? known : std::make_shared<const HostArray>(Evaluate(value));
  known = contents;
  return *contents;
}

const HostArray& DataContext::OfRows(absl::Span<const Value> from,
                                     absl::FunctionRef<HostArray()> learn) {
  std::shared_ptr<const HostArray>& known = NextOfRows(from);
  if (!known) known = std::make_shared<const HostArray>(learn());
  return *known;
}

// The expressions are part of the key because they may hold the sizes of arrays that change.
std::shared_ptr<const HostArray>& DataContext::NextOfRows(absl::Span<const Value> from) {
  return facts_
      .of_rows[absl::StrCat(DataFacts::KeyOf(node_, contents_asked_++), " ", ToString(from))];
}

std::string DataContext::Spell(int operand, long double id) {
  const Labels::Texts labels = labels_.OfCodes(OperandsOf(flat_.nodes[node_])[operand]);
  if (id >= 0 && id < labels.size()) return QuoteBriefly(labels[static_cast<size_t>(id)]);
  return id < 0 && !labels.empty() ? "a new ID" : absl::StrFormat("%.19g", id);
}

const HostArray& DataContext::AsFitted(absl::FunctionRef<HostArray()> learn) {
  if (!keeps_fitted_) return learned_ = learn();
  std::shared_ptr<const HostArray>& fitted =
      facts_.of_model[DataFacts::KeyOf(node_, fitted_asked_++)];
  if (!fitted) fitted = std::make_shared<const HostArray>(learn());
  return *fitted;
}

HostArray DataContext::Evaluate(Value value) const {
  if (!options_.evaluate)
    Refuse("this needs the contents of the data, and only its shapes are known");
  // The value may reach no result, so its checks cannot wait for a call.
  const auto run_check = [&](Value old, Value rebuilt) {
    if (old->kind != Kind::kCheck) return rebuilt;
    const Value ok = rebuilt->operands[1];
    const auto& check = old->as<CheckInfo>();
    if (check.scope == CheckInfo::Scope::kCall &&
        ValueOrThrow(options_.evaluate(Reduce(ReduceOp::kMin, ok, AllAxes(ok.rank()))))
                .IntegerAt(0) == 0)
      Refuse("at ", check.place, ", ", check.requirement);
    return rebuilt->operands[0];
  };
  const auto place = [&](Value) { return graph_.place(); };
  return ValueOrThrow(options_.evaluate(Rewrite(CheckOverflow({value}, place), run_check)[0]));
}

}  // namespace gradport
