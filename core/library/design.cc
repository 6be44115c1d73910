// What linear predictors are made of: tables of coefficients for factors, and bases for curves.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/function.h"

namespace gradport {
namespace {

// The host makes tables of these sizes.
constexpr int64_t kMaxPlaces = 1 << 24;
constexpr int64_t kMaxKnots = 500;
constexpr int64_t kMaxDegree = 20;

using Numbers = std::vector<double>;

Value WithReference(const Call& call) {
  Value table = call[0];
  RequireRank(table, 1, "b");
  for (const int axis : call.AxisSet(table.rank())) {
    ArrayType first = table.type();
    first.shape[axis] = 1;
    table = Concatenate({Full(call.graph(), 0, first), table}, axis);
  }
  return table;
}

Value Place(const Call& call) {
  const bool skips = call.Has("skip");
  if (skips == call.Has("at")) Refuse("give either at or skip");
  const Shape shape = call.Sizes("shape");
  const int64_t size = Elements(shape), count = call[0].elements();
  if (size > kMaxPlaces) Refuse("the shape may have at most ", kMaxPlaces, " elements");

  const Value list = call.Array(skips ? "skip" : "at");
  if (list.elements() > 0) RequireIntegers(list, "the positions");
  const HostArray& positions = call.context().Contents(list, "the positions");
  std::vector<bool> listed(size);
  for (int64_t k = 0, previous = -1; k < list.elements(); ++k) {
    const int64_t position = positions.IntegerAt(k);
    if (position <= previous || position >= size)
      Refuse("the positions must ascend from 0 and stay below ", size, ", but one is ", position);
    listed[previous = position] = true;
  }
  std::vector<int64_t> sources(size);
  int64_t filled = 0;
  for (int64_t i = 0; i < size; ++i) sources[i] = listed[i] == skips ? 0 : ++filled;
  if (filled != count) Refuse("b has ", count, " elements for ", filled, " positions");
  const Value zero = Full(call.graph(), 0, {call[0].dtype(), {1}});
  return Gather(Concatenate({zero, Reshape(call[0], {count})}, 0),
                {Literal(call.graph(), HostArray::FromIntegers(shape, sources))});
}

Numbers NumbersOf(const Call& call, absl::string_view name, int64_t least, int64_t most) {
  const Value given = call.Array(name);
  if (given.rank() != 1 || given.elements() < least || given.elements() > most)
    Refuse(name, " must be a vector of ", least, " to ", most, " numbers");
  const HostArray& array = call.context().Contents(given, name);
  Numbers numbers(given.elements());
  for (int64_t i = 0; i < given.elements(); ++i) {
    numbers[i] = array.DoubleAt(i);
    if (!std::isfinite(numbers[i])) Refuse(name, " must be finite");
  }
  return numbers;
}

Value OrthogonalPolynomials(const Call& call) {
  const Value x = AsFloat(call[0]);
  const Numbers centers = NumbersOf(call, "centers", 1, kMaxDegree);
  const int64_t degree = std::ssize(centers);
  const Numbers steps = NumbersOf(call, "steps", degree + 1, degree + 1);
  std::vector<Value> columns = {FullLike(x, 0), FullLike(x, 1 / steps[0])};
  for (int k = 0; k < degree; ++k)
    columns.push_back(((x - centers[k]) * columns[k + 1] - steps[k] * columns[k]) / steps[k + 1]);
  return Stack(absl::MakeSpan(columns).subspan(2), x.rank());
}

// Every function of a basis, from one knot to the next, as a polynomial in x - origin.
struct Piece {
  double origin = 0;
  std::vector<Numbers> by_power;  // Each has one number for each function.

  Numbers Derivative(int order, double x) const {
    Numbers values(by_power[0].size());
    for (int power = std::ssize(by_power) - 1; power >= order; --power) {
      double factor = 1;
      for (int k = 0; k < order; ++k) factor *= power - k;
      for (size_t j = 0; j < values.size(); ++j)
        values[j] = values[j] * (x - origin) + factor * by_power[power][j];
    }
    return values;
  }
};

// De Boor's recurrence on polynomials. `knots` has each end `degree` + 1 times.
Piece PieceFrom(int start, const Numbers& knots, int degree) {
  const double origin = knots[start];
  std::vector<Numbers> basis(degree + 1, Numbers(knots.size() - degree - 1));
  basis[0][start] = 1;
  for (int order = 1; order <= degree; ++order) {
    for (int j = start - order + 1; j <= start; ++j) {
      // Function j of the degree below gives its rising share to j, and the rest to j - 1.
      const double width = knots[j + order] - knots[j];
      for (int power = order; power >= 0; --power) {
        const double old = basis[power][j], lower = power > 0 ? basis[power - 1][j] : 0;
        basis[power][j - 1] += ((knots[j + order] - origin) * old - lower) / width;
        basis[power][j] = ((origin - knots[j]) * old + lower) / width;
      }
    }
  }
  return {origin, basis};
}

std::vector<Piece> BSplines(Numbers knots, int degree, bool intercept) {
  if (!std::ranges::is_sorted(knots) || knots.front() == knots.back())
    Refuse("knots must ascend, and the last must be more than the first");
  const Numbers before(degree, knots.front()), after(degree, knots.back());
  knots.insert(knots.begin(), before.begin(), before.end());
  knots.insert(knots.end(), after.begin(), after.end());
  std::vector<Piece> pieces;
  for (int start = 0; start + 1 < knots.size(); ++start) {
    if (knots[start] == knots[start + 1]) continue;
    pieces.push_back(PieceFrom(start, knots, degree));
    for (Numbers& row : pieces.back().by_power) row.erase(row.begin(), row.begin() + !intercept);
  }
  return pieces;
}

// The first and last pieces go on for ever.
Value Evaluate(const std::vector<Piece>& pieces, Value x) {
  const auto table = [&](const Shape& shape, const Numbers& numbers) {
    return Literal(x.graph(), HostArray::FromDoubles({x.dtype(), shape}, numbers));
  };
  const int64_t count = std::ssize(pieces), width = std::ssize(pieces[0].by_power[0]);
  Numbers origins(count);
  std::ranges::transform(pieces, origins.begin(), &Piece::origin);
  const Value starts = table({count}, origins);
  const Value piece = SumLast(LessEqual(Slice(starts, 0, 1, count - 1), AddLastAxis(x)));
  const Value distance = AddLastAxis(x - Gather(starts, {piece}));

  Value result;
  for (int power = std::ssize(pieces[0].by_power) - 1; power >= 0; --power) {
    Numbers all;
    for (const Piece& each : pieces)
      all.insert(all.end(), each.by_power[power].begin(), each.by_power[power].end());
    const Value coefficients = Gather(table({count, width}, all), {piece});
    result = result ? result * distance + coefficients : coefficients;
  }
  return result;
}

Value BSpline(const Call& call) {
  const int64_t degree = call.Integer("degree", 3);
  if (degree < 1 || degree > kMaxDegree) Refuse("the degree must be from 1 to ", kMaxDegree);
  return Evaluate(BSplines(NumbersOf(call, "knots", 2, kMaxKnots), degree, call.Flag("intercept")),
                  AsFloat(call[0]));
}

// Turns the basis so that only its first function has any of `condition`, and drops that one. The
// reflection's sign is LINPACK's, so that the others are R's.
void Impose(Numbers condition, const std::vector<Numbers*>& rows) {
  const auto dot = [&](const Numbers& row) {
    return std::inner_product(row.begin(), row.end(), condition.begin(), 0.0);
  };
  const double length = std::sqrt(dot(condition));
  condition[0] += condition[0] < 0 ? -length : length;
  const double half_square = dot(condition) / 2;
  for (Numbers* row : rows) {
    const double share = dot(*row) / half_square;
    for (size_t j = 0; j < row->size(); ++j) (*row)[j] -= share * condition[j];
    row->erase(row->begin());
  }
}

Value NaturalSpline(const Call& call) {
  const Numbers knots = NumbersOf(call, "knots", 2, kMaxKnots);
  std::vector<Piece> pieces = BSplines(knots, 3, call.Flag("intercept"));
  const Numbers first_bend = pieces.front().Derivative(2, knots.front());
  Numbers last_bend = pieces.back().Derivative(2, knots.back());
  // Rounding must not choose a reflection's sign.
  const double noise = 1e-12 * std::ranges::max(last_bend);
  std::ranges::replace_if(
      last_bend, [&](double bend) { return std::abs(bend) < noise; }, 0);

  std::vector<Numbers*> rows;
  for (Piece& piece : pieces) {
    for (Numbers& row : piece.by_power) rows.push_back(&row);
  }
  rows.push_back(&last_bend);
  Impose(first_bend, rows);
  rows.pop_back();
  Impose(last_bend, rows);

  const auto tangent = [](const Piece& piece, double x) {
    const Numbers none(piece.by_power[0].size());
    return Piece{x, {piece.Derivative(0, x), piece.Derivative(1, x), none, none}};
  };
  pieces.insert(pieces.begin(), tangent(pieces.front(), knots.front()));
  pieces.push_back(tangent(pieces.back(), knots.back()));
  return Evaluate(pieces, AsFloat(call[0]));
}

}  // namespace

FunctionGroup DesignFunctions() {
  return {"Factors and curves in regressions",
          {
              {"with_reference", "b, *, axis?",
               "b with a 0 before it along the axis, or all axes. So `with_reference(b)[g]` is the "
               "effect of each row's level, against the first.",
               WithReference},
              {"place", "b, shape, *, at?, skip?",
               "Zeros, with b's elements at the ascending row-major positions `at`, or at all but "
               "`skip`.",
               Place},
              {"orthogonal_poly", "x, centers, steps",
               "The polynomials p[1], p[2]... on a new last axis, where p[0] = 1 / steps[0] and "
               "steps[k + 1] * p[k + 1] = (x - centers[k]) * p[k] - steps[k] * p[k - 1].",
               OrthogonalPolynomials},
              {"bspline", "x, knots, *, degree?, intercept?",
               "B-splines on a new last axis, as from R's bs. The knots include both ends, beyond "
               "which the polynomials go on. They are cubic by default, and the first is left out "
               "unless intercept=True.",
               BSpline},
              {"natural_spline", "x, knots, *, intercept?",
               "Cubic splines that are straight beyond the first and last knots, as from R's ns.",
               NaturalSpline},
          }};
}

}  // namespace gradport
