// R's expressions as trees. Here and in the library's other private headers, a fault in the formula
// or its data throws GraphError.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/base/limit.h"
#include "core/graph/error.h"

namespace gradport::formula {

struct Expr;
using ExprPtr = std::shared_ptr<const Expr>;

struct Expr {
  enum class Kind : uint8_t {
    kColumn,
    kNumber,
    kString,
    kCall,  // Parentheses are a call of the empty name.
    kUnary,
    kChain,  // Operands joined by operators of one precedence, so that a long sum is not deep.
  };
  struct Operand {
    std::string tag;  // An argument's name, or in a chain the operator before the operand.
    ExprPtr expr;
  };

  Kind kind = Kind::kColumn;
  // The name, the string or the unary operator. For a number, it is the number as R prints it.
  std::string text;
  double number = 0;
  std::vector<Operand> operands;

  const Expr& operator[](size_t k) const { return *operands[k].expr; }
  // A call's name without its package.
  absl::string_view Callee() const { return absl::string_view(text).substr(text.rfind(':') + 1); }
  bool Calls(absl::string_view name) const {
    return kind == Kind::kCall && Callee() == name && name.empty() == text.empty();
  }
  // A chain's first operator, and otherwise nothing.
  absl::string_view Joiner() const {
    return kind == Kind::kChain ? absl::string_view(operands[1].tag) : "";
  }
};

struct Sides {
  ExprPtr left;  // Null for "~ x".
  ExprPtr right;
};

inline bool IsNameByte(char byte) {
  return !absl::ascii_isascii(byte) || absl::ascii_isalnum(byte) || byte == '_' || byte == '.';
}

// Parses a formula. pi, T and F are numbers, unless `header` has such a column.
Sides ParseSides(absl::string_view text, absl::Span<const std::string> header,
                 const ModelLimits& limits);

// The expression as R prints it, which is how R names its coefficients.
std::string Deparse(const Expr& expr);
// With up to 15 digits, as R prints a number.
std::string DeparseNumber(double number);

ExprPtr WithoutParentheses(ExprPtr expr);
// Appends the names of the expression's columns in the order of their use, repeats included.
void AddColumns(const Expr& expr, std::vector<std::string>& columns);

// One argument or null for each of `parameters`, by R's rules: first by name, or the start of one,
// and then by position. The first `required` must be given.
std::vector<ExprPtr> Arguments(const Expr& call, absl::Span<const absl::string_view> parameters,
                               int required = 1);

// The start of a text that may be long, on one line.
std::string Brief(absl::string_view text, size_t most_bytes = 100);

template <typename... Pieces>
[[noreturn]] void RefuseIn(const Expr& expr, const Pieces&... pieces) {
  Refuse(Brief(Deparse(expr)), ": ", pieces...);
}

}  // namespace gradport::formula
