#include "core/library/constraints.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/indexing.h"
#include "core/library/running_totals.h"
#include "core/library/special.h"

namespace gradport {
namespace {

// Elementwise constraints. An absent bound is an infinite one, whose cases fold away.

struct Elementwise {
  Elementwise(const Constraint& constraint, Value like) {
    const auto get = [&](const char* keyword, double otherwise) {
      const auto found = constraint.keywords.find(keyword);
      if (found == constraint.keywords.end()) return Scalar(like.graph(), otherwise, like.dtype());
      return Cast(found->second, like.dtype());
    };
    lower = get("lower", -kInfinity);
    upper = get("upper", kInfinity);
    offset = get("offset", 0);
    multiplier = get("multiplier", 1);
  }

  Value Select(Value both, Value lower_only, Value upper_only, Value neither) const {
    const Value has_upper = Less(upper, kInfinity);
    return Where(Less(-kInfinity, lower), Where(has_upper, both, lower_only),
                 Where(has_upper, upper_only, neither));
  }

  Value Choose(Value both, Value lower_only, Value upper_only, Value neither) const {
    const Value chosen = Select(both, lower_only, upper_only, neither);
    return Require(Require(chosen, Less(lower, upper), lower, "lower must be less than upper"),
                   Less(0, multiplier), multiplier, "the multiplier must be positive");
  }

  Value lower, upper, offset, multiplier;
};

Constrained ConstrainElements(const Elementwise& c, Value u) {
  const Value width = c.upper - c.lower;
  const Value above = width * Sigmoid(u), below = width * Sigmoid(-u);
  // Measured from the nearer bound, so that it keeps its precision there.
  const Value between = Where(Less(0, u), c.upper - below, c.lower + above);
  const Value scaled = IsUniform(c.offset, 0) ? c.multiplier * u : c.offset + c.multiplier * u;
  const Value natural = c.Choose(between, c.lower + Exp(u), c.upper - Exp(u), scaled);
  const Value far = FullLike(u, kInfinity);
  const Value from_lower = c.Select(above, Exp(u), far, far);
  const Value to_upper = c.Select(below, far, Exp(u), far);
  const bool has_lower = !IsUniform(c.lower, -kInfinity),
             has_upper = !IsUniform(c.upper, kInfinity);
  if (has_lower) WithLowerBound(natural, c.lower, from_lower);
  if (has_upper) WithUpperBound(natural, c.upper, to_upper);
  if (has_lower && has_upper) WithUpperBound(from_lower, width, to_upper);
  return {natural, c.Choose(Log(width) - Softplus(u) - Softplus(-u), u, u, Log(c.multiplier))};
}

Value UnconstrainElements(const Elementwise& c, Value x) {
  const Value above = Log(x - c.lower);
  const Value below = Log(c.upper - x);
  return c.Choose(above - below, above, below, (x - c.offset) / c.multiplier);
}

// Constraints on the last axes.

Value SliceLast(Value x, int64_t start, int64_t drop) {
  return Slice(x, x.rank() - 1, start, std::max<int64_t>(0, x.shape().back() - start - drop));
}

Value Steps(Value x) { return SliceLast(x, 1, 0) - SliceLast(x, 0, 1); }

Value WithFirst(Value first, Value rest) { return Concatenate({first, rest}, rest.rank() - 1); }

Value First(Value x) { return SliceLast(x, 0, x.shape().back() - 1); }

Value RunningSums(Value x) {
  constexpr int64_t kMostCutpoints = 64;  // So many still fuse with the rows that use them.
  return RunningSum(x, x.rank() - 1, kMostCutpoints);
}

Value RequireTotalOfOne(Value x, Value total, absl::string_view name, absl::string_view what) {
  const double tolerance = x.dtype() == DType::kFloat32 ? 1e-4 : 1e-8;
  return RequireOfRows(x, LessEqual(Abs(total - 1.0), tolerance), total,
                       absl::StrCat(what, name, " must be 1"));
}

Constrained ToSimplex(Value u, int64_t /*size*/) {
  Shape one = u.shape();
  one.back() = 1;
  const int last = u.rank() - 1;
  const Value logits = Concatenate({u, Full(u.graph(), 0, {u.dtype(), one})}, last);
  return {Softmax(logits, {last}), LogSoftmax(logits, {last})};
}

Value FromSimplex(Value x) {
  return Log(SliceLast(x, 0, 1)) - Log(SliceLast(x, x.shape().back() - 1, 0));
}

Value RequireSimplex(Value x, absl::string_view name) {
  return RequireTotalOfOne(
      Require(x, LessEqual(0, x), x, absl::StrCat(name, " must be at least 0")), SumLast(x), name,
      "the sum of ");
}

Constrained ToOrdered(Value u, int64_t /*size*/) {
  return {RunningSums(WithFirst(First(u), Exp(SliceLast(u, 1, 0)))), SliceLast(u, 1, 0)};
}

Value FromOrdered(Value x) { return WithFirst(First(x), Log(Steps(x))); }

Value RequireOrdered(Value x, absl::string_view name) {
  const Value rises = Less(SliceLast(x, 0, 1), SliceLast(x, 1, 0));
  return Require(x, WithFirst(Equal(First(x), First(x)), rises), x,
                 absl::StrCat(name, " must increase"));
}

Constrained ToPositiveOrdered(Value u, int64_t /*size*/) { return {RunningSums(Exp(u)), u}; }

Value FromPositiveOrdered(Value x) { return Log(WithFirst(First(x), Steps(x))); }

Value RequirePositiveOrdered(Value x, absl::string_view name) {
  return Require(RequireOrdered(x, name), LessEqual(0, x), x,
                 absl::StrCat(name, " must be at least 0"));
}

// The length is not identified, so the "Jacobian" gives it a standard normal's distribution.
Constrained ToUnitVector(Value u, int64_t /*size*/) {
  const Value square = SumLast(Square(u));
  return {RequireOfRows(u / AddLastAxis(Sqrt(square)), Less(0, square), square,
                        "an unconstrained unit vector must have a positive length"),
          -0.5 * square};
}

Value RequireUnitVector(Value x, absl::string_view name) {
  return RequireTotalOfOne(x, SumLast(Square(x)), name, "the squared length of ");
}

// Row i is its i free numbers and a 1, scaled to unit length.
Constrained ToCholeskyCorr(Value u, int64_t size) {
  const Value row = Iota(u.graph(), {size, size}, 0);
  const Value column = Iota(u.graph(), {size, size}, 1);
  const Value below = Less(column, row);
  const Value packed = Where(below, Apply("floor_divide", row * (row - 1), 2) + column, 0);
  const Value free = Where(below, TakeLast(u, packed), 0.0);
  const Value square = SumLast(Square(free));
  return {(free + Equal(row, column)) / AddLastAxis(Sqrt(1.0 + square)),
          -0.5 * Log1p(square) * (Iota(u.graph(), {size}, 0) + 2)};
}

Value FromCholeskyCorr(Value x) {
  const int64_t size = x.shape().back();
  const Value packed = Iota(x.graph(), {size * (size - 1) / 2}, 0);
  const Value root = Sqrt(1.0 + 8.0 * Cast(packed, DType::kFloat64));
  const Value row = Cast(0.5 * (1.0 + root), DType::kInt64);
  const Value column = packed - Apply("floor_divide", row * (row - 1), 2);
  Shape flat(x.shape().begin(), x.shape().end() - 1);
  flat.back() = size * size;
  return TakeLast(Reshape(x / AddLastAxis(Diagonal(x)), flat),
                  row * Extent(x.graph(), size) + column);
}

Value RequireCholeskyCorr(Value x, absl::string_view name) {
  const Shape square(2, x.shape().back());
  const Value row = Iota(x.graph(), square, 0);
  const Value column = Iota(x.graph(), square, 1);
  const Value ok = Less(column, row) | Where(Equal(row, column), Less(0, x), Equal(x, 0));
  return RequireTotalOfOne(
      Require(x, ok, x, absl::StrCat(name, " must be lower triangular with a positive diagonal")),
      SumLast(Square(x)), name, "the squared length of each row of ");
}

struct Transform {
  absl::string_view kind;
  int rank;
  int64_t (*free_size)(int64_t size);
  Constrained (*constrain)(Value free, int64_t size);
  Value (*unconstrain)(Value natural);
  Value (*require)(Value natural, absl::string_view name);
};

int64_t SameSize(int64_t size) { return size; }

constexpr Transform kTransforms[] = {
    {"simplex", 1, [](int64_t size) { return size - 1; }, ToSimplex, FromSimplex, RequireSimplex},
    {"ordered", 1, SameSize, ToOrdered, FromOrdered, RequireOrdered},
    {"positive_ordered", 1, SameSize, ToPositiveOrdered, FromPositiveOrdered,
     RequirePositiveOrdered},
    {"unit_vector", 1, SameSize, ToUnitVector, [](Value x) { return x; }, RequireUnitVector},
    {"cholesky_corr", 2, [](int64_t size) { return size * (size - 1) / 2; }, ToCholeskyCorr,
     FromCholeskyCorr, RequireCholeskyCorr},
};

[[noreturn]] void RefuseWord(absl::string_view word) {
  Refuse("unknown constraint ", word, "; there are lower=, upper=, offset=, multiplier=, simplex, ",
         "ordered, positive_ordered, unit_vector and cholesky_corr");
}

const Transform& TransformOf(absl::string_view kind) {
  const Transform* found = std::ranges::find(kTransforms, kind, &Transform::kind);
  if (found == std::end(kTransforms)) RefuseWord(kind);
  return *found;
}

}  // namespace

void CheckConstraintWords(absl::string_view kind, absl::Span<const std::string> keywords) {
  if (!kind.empty()) TransformOf(kind);
  bool bounded = false;
  bool scaled = false;
  for (const std::string& keyword : keywords) {
    const bool bound = keyword == "lower" || keyword == "upper";
    if (!bound && keyword != "offset" && keyword != "multiplier") RefuseWord(keyword);
    (bound ? bounded : scaled) = true;
  }
  if ((bounded && scaled) || (!kind.empty() && !keywords.empty()))
    Refuse("a name takes bounds, or an offset and multiplier, or one other constraint");
}

Shape UnconstrainedShape(const Constraint& constraint, const Shape& natural) {
  for (const auto& [keyword, value] : constraint.keywords) {
    if (BroadcastShapes(value.shape(), natural) != natural)
      Refuse(keyword, " has shape ", ToString(value.shape()), ", unlike ", ToString(natural));
  }
  if (constraint.kind.empty()) return natural;
  const Transform& transform = TransformOf(constraint.kind);
  if (natural.size() < transform.rank || natural.back() == 0 ||
      natural.back() != natural[natural.size() - transform.rank]) {
    Refuse(constraint.kind, " needs ", transform.rank == 1 ? "a vector" : "a square matrix",
           " that is not empty, but the shape is ", ToString(natural));
  }
  Shape shape(natural.begin(), natural.end() - transform.rank);
  shape.push_back(transform.free_size(natural.back()));
  return shape;
}

Constrained Constrain(const Constraint& constraint, Value free, const Shape& natural) {
  if (constraint.kind.empty()) return ConstrainElements({constraint, free}, free);
  return TransformOf(constraint.kind).constrain(free, natural.back());
}

Value Unconstrain(const Constraint& constraint, Value natural) {
  if (!constraint.kind.empty()) return TransformOf(constraint.kind).unconstrain(natural);
  if (constraint.keywords.empty()) return natural;
  return UnconstrainElements({constraint, natural}, natural);
}

Value RequireConstraint(const Constraint& constraint, Value natural, absl::string_view name) {
  if (!constraint.kind.empty()) return TransformOf(constraint.kind).require(natural, name);
  Value checked = natural;
  for (const auto& [keyword, bound] : constraint.keywords) {
    if (keyword != "lower" && keyword != "upper") continue;
    const bool lower = keyword == "lower";
    const std::string limit = bound->kind == Kind::kConstant
                                  ? AllDigits(bound->as<Constant>().real)
                                  : absl::StrCat("its ", keyword, " bound");
    checked =
        Require(checked, lower ? LessEqual(bound, natural) : LessEqual(natural, bound), natural,
                absl::StrCat(name, " must be at ", lower ? "least " : "most ", limit));
  }
  return checked;
}

}  // namespace gradport
