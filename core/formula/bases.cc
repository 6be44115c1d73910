// scale, poly, bs and ns, with the centres and knots that R would choose.

#include <algorithm>
#include <cmath>
#include <set>

#include "core/formula/translation.h"

// NOLINTBEGIN(misc-no-recursion): the parser limits a tree's depth.
namespace gradport::formula {
namespace {

constexpr int kMaxDegree = 20;
constexpr int kMaxFunctions = 400;

// A call whose first argument is a number for each row.
class Basis {
 public:
  Basis(const Expr& call, std::vector<absl::string_view> parameters, const Table& table)
      : call_(call),
        table_(table),
        parameters_(std::move(parameters)),
        given_(Arguments(call, parameters_)),
        x_(Quantity(*given_[0], table)) {
    if (!x_.varies) RefuseIn(call, "x is the same for all rows");
  }

  Translation Scale() const {
    const std::vector<double> numbers = Rows();
    const double center = Choice("center", Mean(numbers), 0);
    const double scale = Choice("scale", Spread(numbers, center), 1);
    if (!(scale > 0)) RefuseIn(call_, "the scale must be more than 0");
    return {.phrase = {absl::StrCat("(", x_.phrase.As(Binding::kSum), center < 0 ? " + " : " - ",
                                    Spelled(std::abs(center)).text, ") / ",
                                    Spelled(scale).As(Binding::kUnary)),
                       Binding::kProduct}};
  }

  Translation Polynomials() const {
    const int degree = Count("degree", 1, kMaxDegree);
    if (Flag("raw")) {
      std::string powers = x_.phrase.text;
      for (int power = 2; power <= degree; ++power)
        absl::StrAppend(&powers, ", ", x_.phrase.As(Binding::kAtom), "**", power);
      return Matrix("stack([" + powers + "], axis=1)", degree);
    }
    const std::vector<double> x = Rows();
    std::set<double> distinct;
    for (size_t i = 0; i < x.size() && distinct.size() <= degree; ++i) distinct.insert(x[i]);
    if (distinct.size() <= degree)
      RefuseIn(call_, "the degree must be less than the number of different values");

    // Stieltjes's procedure: each polynomial comes from the two before it.
    std::vector<double> centers, steps = {std::sqrt(x.size())};
    std::vector<double> before(x.size()), now(x.size(), 1 / steps[0]);
    for (int k = 0; k < degree; ++k) {
      long double center = 0, squares = 0;
      for (size_t i = 0; i < x.size(); ++i) center += x[i] * now[i] * now[i];
      centers.push_back(center);
      for (size_t i = 0; i < x.size(); ++i) {
        before[i] = (x[i] - centers[k]) * now[i] - steps[k] * before[i];
        squares += before[i] * before[i];
      }
      steps.push_back(std::sqrt(squares));
      std::swap(before, now);
      for (double& value : now) value /= steps.back();
    }
    return Matrix(absl::StrCat("orthogonal_poly(", x_.phrase.text, ", centers=", Listed(centers),
                               ", steps=", Listed(steps), ")"),
                  degree);
  }

  Translation Splines(bool natural) const {
    const int degree = natural ? 3 : Count("degree", 3, kMaxDegree);
    const bool intercept = Flag("intercept");
    const int without_knots = (natural ? 1 : degree) + intercept;
    const std::vector<double> knots = Knots(Count("df", 1, kMaxFunctions) - without_knots);
    return Matrix(absl::StrCat(natural ? "natural_spline(" : "bspline(", x_.phrase.text, ", knots=",
                               Listed(knots), degree == 3 ? "" : absl::StrCat(", degree=", degree),
                               intercept ? ", intercept=True)" : ")"),
                  without_knots + std::ssize(knots) - 2);
  }

 private:
  std::vector<double> Rows() const { return NumbersOf(x_, *given_[0], table_); }

  const Expr* Given(absl::string_view name) const {
    return given_[std::ranges::find(parameters_, name) - parameters_.begin()].get();
  }

  bool Flag(absl::string_view name) const {
    return Given(name) != nullptr && Constant(*Given(name), table_) != 0;
  }

  int Count(absl::string_view name, int otherwise, int most) const {
    const double count = Given(name) != nullptr ? Constant(*Given(name), table_) : otherwise;
    if (!IsWithin(count, 1, most) || count != std::floor(count))
      RefuseIn(call_, name, " must be a whole number from 1 to ", most);
    return static_cast<int>(count);
  }

  // Of an argument that is a number, or else TRUE, as by default, or FALSE.
  double Choice(absl::string_view name, double if_true, double if_false) const {
    const Expr* given = Given(name);
    if (given == nullptr) return if_true;
    const bool is_truth = given->kind == Expr::Kind::kNumber &&
                          (given->text.starts_with('T') || given->text.starts_with('F'));
    return !is_truth ? Constant(*given, table_) : given->number != 0 ? if_true : if_false;
  }

  // Both ends, and between them the given knots or else `count` quantiles.
  std::vector<double> Knots(int count) const {
    std::vector<double> x = Rows();
    std::vector<double> ends = {std::ranges::min(x), std::ranges::max(x)}, knots;
    if (const Expr* given = Given("Boundary.knots")) ends = Constants(*given, table_);
    if (ends.size() != 2 || !std::isfinite(ends[1] - ends[0]) || ends[0] >= ends[1])
      RefuseIn(call_, "the boundary knots, by default the range of x, must be two rising numbers");
    const auto outside = [&](double value) { return !IsWithin(value, ends[0], ends[1]); };
    std::erase_if(x, outside);
    if (const Expr* given = Given("knots")) {
      knots = Constants(*given, table_);
    } else {
      if (x.empty()) RefuseIn(call_, "no row lies between the boundary knots");
      for (int k = 1; k <= count; ++k) knots.push_back(Quantile(x, k * (1.0 / (count + 1))));
    }
    if (knots.size() > kMaxFunctions || std::ranges::any_of(knots, outside))
      RefuseIn(call_, "there may be up to ", kMaxFunctions, " knots, from ", ends[0], " to ",
               ends[1]);
    knots.insert(knots.end(), ends.begin(), ends.end());
    std::ranges::sort(knots);
    return knots;
  }

  static Translation Matrix(std::string text, int64_t columns) {
    Translation matrix = {Translation::Kind::kMatrix, {std::move(text)}};
    for (int64_t k = 1; k <= columns; ++k) matrix.labels.push_back(absl::StrCat(k));
    return matrix;
  }

  const Expr& call_;
  const Table& table_;
  const std::vector<absl::string_view> parameters_;
  const std::vector<ExprPtr> given_;
  const Translation x_;
};

}  // namespace

std::optional<Translation> BasisCall(const Expr& call, const Table& table) {
  if (call.Calls("scale")) return Basis(call, {"x", "center", "scale"}, table).Scale();
  if (call.Calls("poly")) return Basis(call, {"x", "degree", "raw"}, table).Polynomials();
  if (call.Calls("bs")) {
    return Basis(call, {"x", "df", "knots", "degree", "intercept", "Boundary.knots"}, table)
        .Splines(/*natural=*/false);
  }
  if (!call.Calls("ns")) return std::nullopt;
  return Basis(call, {"x", "df", "knots", "intercept", "Boundary.knots"}, table)
      .Splines(/*natural=*/true);
}

}  // namespace gradport::formula
// NOLINTEND(misc-no-recursion)
