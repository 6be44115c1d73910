// Translates R's functions of columns into the model language. What they learn from the data, such
// as a mean or knots, is written as numbers, so that it stays as fitted for new rows.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/formula/syntax.h"
#include "core/formula/table.h"

namespace gradport::formula {

// The model language's precedences.
enum class Binding : uint8_t { kComparison, kOr, kAnd, kSum, kProduct, kUnary, kPower, kAtom };

// An expression of the model language.
struct Phrase {
  std::string text;
  Binding binding = Binding::kAtom;

  // The text, in parentheses if its operator binds less tightly than `least`.
  std::string As(Binding least) const { return binding < least ? "(" + text + ")" : text; }
};

// An expression of R, with its text in the model language and what is known of its values.
struct Translation {
  enum class Kind : uint8_t { kNumber, kLogical, kMatrix, kFactor };

  Kind kind = Kind::kNumber;
  Phrase phrase;       // Of a factor: its codes.
  bool varies = true;  // From row to row.
  std::string column;  // Set when the phrase is just this column.
  // What R appends to a name for each level of a factor, or each column of a matrix.
  std::vector<std::string> labels;

  // These are set for a factor, all of whose levels occur. `codes` has each row's level. In the
  // model, `source == literals[k]` tests for level k.
  std::vector<int32_t> codes;
  Phrase source;
  std::vector<std::string> literals;
};

// False for NaN.
inline bool IsWithin(double x, double least, double most) { return x >= least && x <= most; }

// translation.cc
Translation Translate(const Expr& expr, const Table& table);
// These refuse a factor or a matrix.
void RequireQuantity(const Translation& x, const Expr& expr);
Translation Quantity(const Expr& expr, const Table& table);
// A number with all its digits, and a list of them.
Phrase Spelled(double number);
std::string Listed(absl::Span<const double> numbers);

// factors.cc. FactorCall, BasisCall and SummaryCall return nothing for a call of any other
// function.
std::optional<Translation> FactorCall(const Expr& call, const Table& table);
Translation AsFactor(const Expr& expr, const Table& table);
Translation TextColumn(const std::string& name, const Table& table);
// A factor with a level for each pair of levels that occurs. Its labels are empty.
Translation Interaction(const Translation& slow, const Translation& fast);
// The level that a string or a number names.
std::optional<int32_t> FindLevel(const Translation& factor, const Expr& label);

// bases.cc
std::optional<Translation> BasisCall(const Expr& call, const Table& table);

// contents.cc
std::vector<HostArray> Contents(absl::Span<const Translation* const> all, const Table& table);
// `expr` names the numbers in the refusal.
void RequireFinite(const HostArray& numbers, const Expr& expr);
// The values of `x`, which is the translation of `expr`. They are finite, and there is at least
// one.
std::vector<double> NumbersOf(const Translation& x, const Expr& expr, const Table& table);
// The items of c(...), or else `expr` alone.
std::vector<ExprPtr> ItemsOf(const ExprPtr& expr);
// Numbers that are the same for all rows: 2, c(1, 5), 1:3 or quantile(x, 0.5).
std::vector<double> Constants(const Expr& expr, const Table& table);
double Constant(const Expr& expr, const Table& table);
// The result of mean(x) and its like.
std::optional<double> SummaryCall(const Expr& call, const Table& table);
double Mean(absl::Span<const double> numbers);
// The standard deviation about `center`, with n - 1 as the divisor.
double Spread(absl::Span<const double> numbers, double center);
// The quantile by R's default rule, type 7. It reorders the numbers.
double Quantile(std::vector<double>& numbers, double probability);

}  // namespace gradport::formula
