#include "core/formula/terms.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

// NOLINTBEGIN(misc-no-recursion): the parser limits a tree's depth.
namespace gradport::formula {
namespace {

// The ascending numbers of a term's variables, which count in the order of their first use.
using Product = std::vector<int>;
using Sum = std::vector<Product>;

Product Union(const Product& a, const Product& b) {
  Product both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

bool IsBar(const Expr& expr) { return expr.Joiner() == "|" || expr.Joiner() == "||"; }

// What all parts of one formula share.
struct Scope {
  // A few characters can stand for any number of terms.
  void Spend(double terms) { ThrowIfError(limits.nodes.Check(spent += terms, "terms to expand")); }

  const ModelLimits& limits;
  std::vector<std::string> others;  // What `.` stands for.
  double spent = 0;
};

class Expander {
 public:
  explicit Expander(Scope& scope) : scope_(scope) {}

  // A term that is just the `response`, which may be null, is left out.
  Terms Run(const ExprPtr& right, const ExprPtr& response) {
    const Sum itself = response ? Variable(response) : Sum();
    Sum sum = Without(Expanded(right), itself);
    std::ranges::stable_sort(sum, {}, &Product::size);
    Terms terms = {.intercept = intercept_};
    for (const Product& product : sum) {
      Term& term = terms.terms.emplace_back();
      for (const int variable : product) term.push_back(variables_[variable]);
    }
    return terms;
  }

 private:
  Sum Variable(const ExprPtr& expr) {
    scope_.Spend(1);
    const auto [entry, is_new] = numbers_.emplace(Deparse(*expr), variables_.size());
    if (is_new) variables_.push_back(expr);
    return {{entry->second}};
  }

  // Repeats go too.
  Sum Without(Sum sum, const Sum& unwanted) {
    scope_.Spend(static_cast<double>(sum.size()) / 16);
    absl::flat_hash_set<Product> seen(unwanted.begin(), unwanted.end());
    std::erase_if(sum, [&](const Product& product) { return !seen.insert(product).second; });
    return sum;
  }

  Sum Pairs(const Sum& left, const Sum& right) {
    Sum pairs;
    for (const Product& a : left) {
      for (const Product& b : right)
        scope_.Spend(1 + static_cast<double>(pairs.emplace_back(Union(a, b)).size()) / 16);
    }
    return Without(std::move(pairs), {});
  }

  Sum Whole(const Sum& sum) {
    Product all;
    for (const Product& product : sum) all.insert(all.end(), product.begin(), product.end());
    scope_.Spend(static_cast<double>(all.size()) / 16);
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return {all};
  }

  Sum Removed(const ExprPtr& expr) {
    adding_ = !adding_;
    Sum sum = Expanded(expr);
    adding_ = !adding_;
    return sum;
  }

  Sum Power(const Expr& expr) {
    const double power = expr[1].number;
    if (power < 1 || power != std::floor(power))
      RefuseIn(expr, "a power of terms must be a whole number; for arithmetic write I(...)");
    const Sum base = Expanded(expr.operands[0].expr);
    Sum sum = base;
    for (size_t k = 1; static_cast<double>(k) < power && k < base.size(); ++k)
      sum = Pairs(base, sum);
    return sum;
  }

  Sum Joined(Sum left, const Expr::Operand& operand, const Expr& whole) {
    const std::string& op = operand.tag;
    if (op == "-") return Without(std::move(left), Removed(operand.expr));
    const Sum right = Expanded(operand.expr);
    if (op == ":") return Pairs(left, right);
    if (op == "%in%") return Pairs(left, Whole(right));
    if (op != "+" && op != "*" && op != "/") RefuseIn(whole, "for arithmetic write I(...)");
    const Sum crossed = op == "+" ? Sum() : Pairs(op == "*" ? left : Whole(left), right);
    if (op != "/") left.insert(left.end(), right.begin(), right.end());
    left.insert(left.end(), crossed.begin(), crossed.end());
    return left;
  }

  Sum Expanded(const ExprPtr& written) {
    using enum Expr::Kind;
    const ExprPtr expr = WithoutParentheses(written);
    const absl::string_view op = expr->Joiner();
    if (expr->kind == kNumber && (expr->number == 0 || expr->number == 1)) {
      intercept_ = (expr->number == 1) == adding_;
      return {};
    }
    if (expr->kind == kNumber || expr->kind == kString)
      RefuseIn(*expr,
               "a term is a column, a function of columns, 0 or 1; for arithmetic write I(...)");
    if (expr->kind == kUnary && expr->text == "+") return Expanded(expr->operands[0].expr);
    if (expr->kind == kUnary && expr->text == "-")
      return Without({}, Removed(expr->operands[0].expr));
    if (op == "^") return Power(*expr);
    if (IsBar(*expr) && expr == written)
      RefuseIn(*expr, "put group effects in parentheses, as in x + (1 | g)");

    Sum sum;
    if (expr->kind == kColumn && expr->text == ".") {
      if (scope_.others.empty()) Refuse(". stands for the other columns, but none are known");
      for (const std::string& name : scope_.others)
        sum.push_back(Variable(std::make_shared<const Expr>(Expr{kColumn, name}))[0]);
    } else if (op == "+" || op == "-" || op == "*" || op == "/" || op == ":" || op == "%in%") {
      sum = Expanded(expr->operands[0].expr);
      for (size_t k = 1; k < expr->operands.size(); ++k)
        sum = Joined(std::move(sum), expr->operands[k], *expr);
    } else {
      sum = Variable(expr);
    }
    return sum;
  }

  Scope& scope_;
  std::vector<ExprPtr> variables_;
  absl::flat_hash_map<std::string, int> numbers_;
  bool intercept_ = true;
  bool adding_ = true;
};

bool IsSpecial(const ExprPtr& variable) {
  return IsBar(*variable) || variable->Calls("offset") || variable->Calls("strata");
}

void AddFactors(const ExprPtr& written, std::vector<ExprPtr>& factors) {
  const ExprPtr expr = WithoutParentheses(written);
  if (expr->kind == Expr::Kind::kColumn || expr->kind == Expr::Kind::kCall)
    return factors.push_back(expr);
  if (expr->Joiner() != ":") RefuseIn(*expr, "groups are written g, g1:g2 or g1/g2");
  for (const Expr::Operand& operand : expr->operands) AddFactors(operand.expr, factors);
}

// For a/b/c they are c:(b:a), b:a and a.
std::vector<GroupTerm> Groupings(const ExprPtr& written, Scope& scope) {
  const ExprPtr expr = WithoutParentheses(written);
  const bool nested = expr->Joiner() == "/";
  std::vector<GroupTerm> groupings;
  for (const auto& [op, level] : nested ? expr->operands : std::vector{Expr::Operand{"", expr}}) {
    if (op == "*") RefuseIn(*expr, "groups are written g, g1:g2 or g1/g2");
    GroupTerm grouping = {Deparse(*WithoutParentheses(level))};
    AddFactors(level, grouping.factors);
    if (!groupings.empty()) {
      const auto& [name, factors, effects] = groupings.back();
      absl::StrAppend(&grouping.group, ":", factors.size() > 1 ? "(" + name + ")" : name);
      grouping.factors.insert(grouping.factors.end(), factors.begin(), factors.end());
    }
    scope.Spend(grouping.factors.size() + grouping.group.size());
    groupings.push_back(std::move(grouping));
  }
  std::ranges::reverse(groupings);
  return groupings;
}

void AddGroupTerms(const Expr& bar, Scope& scope, std::vector<GroupTerm>& groups) {
  if (bar.operands.size() > 2) RefuseIn(bar, "group effects have one bar");
  const Terms all = Expander(scope).Run(bar.operands[0].expr, nullptr);
  if (!all.intercept && all.terms.empty()) RefuseIn(bar, "there is no effect before the bar");
  const bool apart = bar.Joiner() == "||";
  std::vector<Terms> blocks;
  if (!apart || all.intercept) blocks.push_back(apart ? Terms() : all);
  int64_t variables = 1;
  for (const Term& term : all.terms) {
    if (std::ranges::any_of(term, IsSpecial))
      RefuseIn(bar, "group effects cannot hold offsets, strata or other group effects");
    if (apart) blocks.push_back({.intercept = false, .terms = {term}});
    variables += std::ssize(term);
  }
  for (GroupTerm& grouping : Groupings(bar.operands[1].expr, scope)) {
    scope.Spend(variables + blocks.size() * (grouping.factors.size() + grouping.group.size()));
    for (const Terms& block : blocks) groups.emplace_back(grouping).effects = block;
  }
}

}  // namespace

std::vector<ExprPtr> Predictor::Variables() const {
  std::vector<ExprPtr> all;
  const auto add = [&](const std::vector<ExprPtr>& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  std::ranges::for_each(fixed.terms, add);
  add(offsets);
  for (const GroupTerm& group : groups) {
    std::ranges::for_each(group.effects.terms, add);
    add(group.factors);
  }
  // A variable may be long, and part of many terms.
  absl::flat_hash_set<ExprPtr> seen;
  std::erase_if(all, [&](const ExprPtr& variable) { return !seen.insert(variable).second; });
  return all;
}

Predictor Expand(const Sides& sides, absl::Span<const std::string> header,
                 const ModelLimits& limits) {
  Scope scope = {limits};
  std::vector<std::string> left;
  if (sides.left) AddColumns(*sides.left, left);
  const absl::flat_hash_set<std::string> taken(left.begin(), left.end());
  std::ranges::copy_if(header, std::back_inserter(scope.others),
                       [&](const auto& name) { return !name.empty() && !taken.contains(name); });

  const Terms all = Expander(scope).Run(sides.right, sides.left);
  Predictor predictor = {.fixed = {.intercept = all.intercept}};
  for (const Term& term : all.terms) {
    const auto found = std::ranges::find_if(term, IsSpecial);
    if (found == term.end()) {
      predictor.fixed.terms.push_back(term);
      continue;
    }
    const Expr& special = **found;
    if (term.size() > 1) RefuseIn(special, "this cannot be part of an interaction");
    if (IsBar(special)) AddGroupTerms(special, scope, predictor.groups);
    if (special.Calls("offset")) predictor.offsets.push_back(Arguments(special, {"object"})[0]);
    if (!special.Calls("strata")) continue;
    for (const auto& [tag, factor] : special.operands) {
      if (!tag.empty()) RefuseIn(special, "strata takes only factors");
      predictor.strata.push_back(factor);
    }
  }
  return predictor;
}

}  // namespace gradport::formula
// NOLINTEND(misc-no-recursion)
