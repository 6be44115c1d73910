// Bases for curves in regressions: orthogonal polynomials, B-splines and natural splines.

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
constexpr int64_t kMaxKnots = 500;
constexpr int64_t kMaxDegree = 20;

using Numbers = std::vector<double>;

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
struct Segment {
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
Segment SegmentFrom(int start, const Numbers& knots, int degree) {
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

std::vector<Segment> BSplines(Numbers knots, int degree, bool intercept) {
  if (!std::ranges::is_sorted(knots) || knots.front() == knots.back())
    Refuse("knots must ascend, and the last must be more than the first");
  const Numbers before(degree, knots.front()), after(degree, knots.back());
  knots.insert(knots.begin(), before.begin(), before.end());
  knots.insert(knots.end(), after.begin(), after.end());
  std::vector<Segment> segments;
  for (int start = 0; start + 1 < knots.size(); ++start) {
    if (knots[start] == knots[start + 1]) continue;
    segments.push_back(SegmentFrom(start, knots, degree));
    for (Numbers& row : segments.back().by_power) row.erase(row.begin(), row.begin() + !intercept);
  }
  return segments;
}

// The first and last segments go on for ever.
Value Evaluate(const std::vector<Segment>& segments, Value x) {
  const auto table = [&](const Shape& shape, const Numbers& numbers) {
    return Literal(x.graph(), HostArray::FromDoubles({x.dtype(), shape}, numbers));
  };
  const int64_t count = std::ssize(segments), width = std::ssize(segments[0].by_power[0]);
  Numbers origins(count);
  std::ranges::transform(segments, origins.begin(), &Segment::origin);
  const Value starts = table({count}, origins);
  const Value segment = SumLast(LessEqual(Slice(starts, 0, 1, count - 1), AddLastAxis(x)));
  const Value distance = AddLastAxis(x - Gather(starts, {segment}));

  Value result;
  for (int power = std::ssize(segments[0].by_power) - 1; power >= 0; --power) {
    Numbers all;
    for (const Segment& each : segments)
      all.insert(all.end(), each.by_power[power].begin(), each.by_power[power].end());
    const Value coefficients = Gather(table({count, width}, all), {segment});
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
  std::vector<Segment> segments = BSplines(knots, 3, call.Flag("intercept"));
  const Numbers first_bend = segments.front().Derivative(2, knots.front());
  Numbers last_bend = segments.back().Derivative(2, knots.back());
  // Rounding must not choose a reflection's sign.
  const double noise = 1e-12 * std::ranges::max(last_bend);
  std::ranges::replace_if(
      last_bend, [&](double bend) { return std::abs(bend) < noise; }, 0);

  std::vector<Numbers*> rows;
  for (Segment& segment : segments) {
    for (Numbers& row : segment.by_power) rows.push_back(&row);
  }
  rows.push_back(&last_bend);
  Impose(first_bend, rows);
  rows.pop_back();
  Impose(last_bend, rows);

  const auto tangent = [](const Segment& segment, double x) {
    const Numbers none(segment.by_power[0].size());
    return Segment{x, {segment.Derivative(0, x), segment.Derivative(1, x), none, none}};
  };
  segments.insert(segments.begin(), tangent(segments.front(), knots.front()));
  segments.push_back(tangent(segments.back(), knots.back()));
  return Evaluate(segments, AsFloat(call[0]));
}

}  // namespace

FunctionGroup CurveFunctions() {
  return {"Curves in regressions",
          {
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
