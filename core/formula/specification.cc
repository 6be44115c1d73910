#include "core/formula/specification.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/language/messages.h"
#include "core/language/quoting.h"

namespace gradport::formula {
namespace {

// Nothing for an empty text. Its tilde may be left out.
std::optional<Predictor> SidePredictor(absl::string_view what, const std::string& text,
                                       const Sides& main, const Request& request,
                                       const ModelLimits& limits) {
  if (text.empty()) return std::nullopt;
  const absl::StatusOr<Predictor> predictor = Catching([&] {
    const bool has_tilde = text.find('~') != std::string::npos;
    const Sides sides = ParseSides(has_tilde ? text : "~" + text, request.header, limits);
    if (sides.left) Refuse("there can be no left side: write ~ 1, or ~ x");
    Predictor expanded = Expand({main.left, sides.right}, request.header, limits);
    if (!expanded.strata.empty()) Refuse("there can be no strata");
    return expanded;
  });
  ThrowIfError(At(predictor.status(), "in the formula of the ", what));
  return *predictor;
}

std::vector<ExprPtr> PartsOfResponse(const ExprPtr& left, const Family& family) {
  const bool timed = family.response == Family::Response::kTimes;
  if (timed != left->Calls("Surv"))
    RefuseIn(*left, "the family cox, and no other, has Surv(time, event) on the left side");
  if (timed && left->operands.size() != 2)
    RefuseIn(*left, "write Surv(time, event); delayed entry is not supported");
  if (timed) return Arguments(*left, {"time", "event"}, 2);
  // As a predictor, an ordered factor would need other contrasts.
  if (left->Calls("ordered") || left->Calls("as.ordered"))
    return {std::make_shared<const Expr>(Expr{left->kind, "factor", 0, left->operands})};
  if (!left->Calls("cbind")) return {left};
  if (family.response != Family::Response::kSuccesses || left->operands.size() != 2)
    RefuseIn(*left, "only the family binomial takes two columns, as cbind(successes, failures)");
  return {left->operands[0].expr, left->operands[1].expr};
}

void RequireKnown(absl::Span<const std::string> columns, const std::vector<std::string>& header) {
  const absl::flat_hash_set<absl::string_view> known(header.begin(), header.end());
  for (const std::string& name : columns) {
    if (name.size() > kMaxNameBytes)
      Refuse("the name of the column ", Brief(name), " has more than ", kMaxNameBytes, " bytes");
    if (!header.empty() && !known.contains(name))
      Refuse("the table has no column ", QuoteName(name), Suggestion(name, header));
  }
}

std::vector<std::string> DistinctColumns(absl::Span<const ExprPtr> variables) {
  std::vector<std::string> columns;
  for (const ExprPtr& variable : variables) AddColumns(*variable, columns);
  absl::flat_hash_set<std::string> seen;
  std::erase_if(columns, [&](const std::string& name) { return !seen.insert(name).second; });
  return columns;
}

}  // namespace

Specification::Specification(const Request& request, const ModelLimits& limits) {
  const Sides sides = ParseSides(request.formula, request.header, limits);
  if (!sides.left) Refuse("the formula needs a response before its ~");
  family =
      &FindFamily(request.family.empty() && sides.left->Calls("Surv") ? "cox" : request.family);
  link = &FindLink(*family, request.link);
  response = PartsOfResponse(sides.left, *family);
  if (!request.case_weights.empty())
    weights = std::make_shared<const Expr>(Expr{Expr::Kind::kColumn, request.case_weights});
  mean = Expand(sides, request.header, limits);
  mean.fixed.intercept |= hides_intercept();
  zero_inflation = SidePredictor("zero inflation", request.zero_inflation, sides, request, limits);
  dispersion = SidePredictor("dispersion", request.dispersion, sides, request, limits);

  if (!mean.strata.empty() && !is_cox()) Refuse("only the family cox has strata");
  if (zero_inflation && family->zeros == Family::Zeros::kNotInflated)
    Refuse("the family ", family->name, " has no zero inflation");
  if (dispersion && family->dispersion.name.empty())
    Refuse("the family ", family->name, " has no dispersion");
  if (request.reml && hides_intercept()) Refuse("the family ", family->name, " has no REML");
  if (request.reml && request.priors) Refuse("REML is for fits, and means nothing to a sampler");
  RequireKnown(ColumnsInUse().all, request.header);
}

Columns Specification::ColumnsInUse() const {
  std::vector<ExprPtr> predictors = mean.Variables(), all = response;
  const auto add = [](std::vector<ExprPtr>& to, const std::vector<ExprPtr>& more) {
    to.insert(to.end(), more.begin(), more.end());
  };
  if (zero_inflation) add(predictors, zero_inflation->Variables());
  add(all, predictors);
  add(all, mean.strata);
  if (dispersion) add(all, dispersion->Variables());
  if (weights) all.push_back(weights);
  return {DistinctColumns(all), DistinctColumns(predictors)};
}

}  // namespace gradport::formula
