// The numbers that expressions stand for, on the host, and summaries of them.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_join.h"
#include "core/base/interrupt.h"
#include "core/formula/script.h"
#include "core/formula/translation.h"

// NOLINTBEGIN(misc-no-recursion): the parser limits a tree's depth.
namespace gradport::formula {
namespace {

constexpr int64_t kMaxConstants = 10'000;

std::vector<double> Steps(const Expr& expr, double from, double to, double step) {
  const double count = std::floor((to - from) / step + 1e-10) + 1;
  if (!IsWithin(count, 1, kMaxConstants))
    RefuseIn(expr, "a sequence must have from 1 to ", kMaxConstants, " numbers");
  std::vector<double> numbers(static_cast<size_t>(count));
  for (size_t k = 0; k < numbers.size(); ++k) numbers[k] = from + static_cast<double>(k) * step;
  return numbers;
}

std::vector<double> ValuesOf(const Expr& expr, const Table& table) {
  return NumbersOf(Quantity(expr, table), expr, table);
}

}  // namespace

std::vector<HostArray> Contents(absl::Span<const Translation* const> all, const Table& table) {
  ThrowIfError(InterruptScope::Check());
  Script script(table, ModelLimits());
  bool computes = false;
  for (const Translation* x : all) {
    if (!x->column.empty()) continue;
    script.Line("output ", script.NewName("value"), " = ", x->phrase.text);
    computes = true;
  }
  std::vector<HostArray> computed;
  if (computes) computed = ValueOrThrow(table.evaluate(script.text()));
  std::vector<HostArray> arrays;
  auto next = computed.begin();
  for (const Translation* x : all)
    arrays.push_back(x->column.empty() ? std::move(*next++) : ValueOrThrow(table.read(x->column)));
  return arrays;
}

void RequireFinite(const HostArray& numbers, const Expr& expr) {
  if (!IsFloat(numbers.type.dtype)) return;
  const Shape& shape = numbers.type.shape;
  for (int64_t i = 0, count = Elements(shape); i < count; ++i) {
    if (std::isfinite(numbers.DoubleAt(i))) continue;
    RefuseIn(expr, "this must be finite, but is ",
             std::abs(numbers.DoubleAt(i)) > 0 ? "infinite" : "NaN", " in row ",
             (shape.size() == 2 ? i / shape[1] : i) + 1, " of those in use");
  }
}

std::vector<double> NumbersOf(const Translation& x, const Expr& expr, const Table& table) {
  const HostArray contents = std::move(Contents({&x}, table)[0]);
  RequireFinite(contents, expr);
  std::vector<double> numbers(Elements(contents.type.shape));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = contents.DoubleAt(i);
  return numbers;
}

std::vector<ExprPtr> ItemsOf(const ExprPtr& expr) {
  if (!expr->Calls("c")) return {expr};
  std::vector<ExprPtr> items(expr->operands.size());
  std::ranges::transform(expr->operands, items.begin(), &Expr::Operand::expr);
  return items;
}

std::vector<double> Constants(const Expr& expr, const Table& table) {
  if (expr.kind == Expr::Kind::kNumber) return {expr.number};
  if (expr.kind == Expr::Kind::kUnary && expr.text == "-") return {-Constant(expr[0], table)};
  std::vector<double> numbers;
  if (expr.Calls("c") || expr.Calls("")) {
    for (const Expr::Operand& item : expr.operands) {
      std::ranges::copy(Constants(*item.expr, table), std::back_inserter(numbers));
      if (numbers.size() > kMaxConstants)
        RefuseIn(expr, "a list has at most ", kMaxConstants, " numbers");
    }
  } else if (expr.Joiner() == ":" && expr.operands.size() == 2) {
    const double from = Constant(expr[0], table), to = Constant(expr[1], table);
    numbers = Steps(expr, from, to, from <= to ? 1 : -1);
  } else if (expr.Calls("seq")) {
    const std::vector<ExprPtr> given = Arguments(expr, {"from", "to", "by"}, 2);
    numbers = Steps(expr, Constant(*given[0], table), Constant(*given[1], table),
                    given[2] ? Constant(*given[2], table) : 1);
  } else if (expr.Calls("quantile")) {
    const std::vector<ExprPtr> given = Arguments(expr, {"x", "probs"});
    std::vector<double> rows = ValuesOf(*given[0], table);
    for (const double p : given[1] ? Constants(*given[1], table) : Steps(expr, 0, 1, 0.25)) {
      if (!IsWithin(p, 0, 1)) RefuseIn(expr, "probabilities lie between 0 and 1");
      numbers.push_back(Quantile(rows, p));
    }
  } else if (const std::optional<double> summary = SummaryCall(expr, table)) {
    numbers = {*summary};
  } else {
    const Translation x = Quantity(expr, table);
    if (x.varies) RefuseIn(expr, "this must be the same for all rows");
    numbers = NumbersOf(x, expr, table);
  }
  return numbers;
}

double Constant(const Expr& expr, const Table& table) {
  const std::vector<double> numbers = Constants(expr, table);
  if (numbers.size() != 1) RefuseIn(expr, "this must be one number");
  return numbers[0];
}

std::optional<double> SummaryCall(const Expr& call, const Table& table) {
  if (call.Calls("quantile")) return Constant(call, table);
  const auto rows = [&] { return ValuesOf(*Arguments(call, {"x", "na.rm"})[0], table); };
  if (call.Calls("min")) return std::ranges::min(rows());
  if (call.Calls("max")) return std::ranges::max(rows());
  if (call.Calls("mean")) return Mean(rows());
  if (!call.Calls("median") && !call.Calls("sum") && !call.Calls("sd") && !call.Calls("var"))
    return std::nullopt;
  std::vector<double> numbers = rows();
  if (call.Calls("median")) return Quantile(numbers, 0.5);
  if (call.Calls("sum")) return std::accumulate(numbers.begin(), numbers.end(), 0.0L);
  return std::pow(Spread(numbers, Mean(numbers)), call.Calls("var") ? 2 : 1);
}

double Mean(absl::Span<const double> numbers) {
  return std::accumulate(numbers.begin(), numbers.end(), 0.0L) / numbers.size();
}

double Spread(absl::Span<const double> numbers, double center) {
  long double squares = 0;
  for (const long double number : numbers) squares += (number - center) * (number - center);
  return std::sqrt(squares / (numbers.size() - 1));
}

double Quantile(std::vector<double>& numbers, double probability) {
  ThrowIfError(InterruptScope::Check());
  const double place = probability * static_cast<double>(numbers.size() - 1);
  const double share = place - std::floor(place);
  const auto below = numbers.begin() + static_cast<int64_t>(place);
  std::ranges::nth_element(numbers, below);
  if (share == 0) return *below;
  const double above = *std::min_element(below + 1, numbers.end());
  return above == *below ? above : (1 - share) * *below + share * above;
}

}  // namespace gradport::formula
// NOLINTEND(misc-no-recursion)
