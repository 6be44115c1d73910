// Describes the columns of R's design matrix for a formula. The matrix itself is never stored.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/formula/aliasing.h"
#include "core/formula/terms.h"
#include "core/formula/variables.h"

namespace gradport::formula {

// One variable of a term, and whether the term gives it a reference level.
struct Part {
  const Variable* variable = nullptr;
  bool has_reference = false;  // The first level has no column.

  // Factors and matrices have an axis in a table of coefficients, and plain numbers do not.
  bool has_axis() const { return !variable->labels.empty(); }
  int64_t size() const { return has_axis() ? std::ssize(variable->labels) - has_reference : 1; }
};

// The columns of a term: every product of one column of each part, the first changing fastest.
// With no parts it is the intercept.
struct Block {
  std::vector<Part> parts;

  int64_t size() const;
  bool has_levels() const;
  std::string Label() const;
  std::string NameOf(int64_t column) const;
  // The column as an expression of the model language. It is empty for the intercept.
  std::string TextOf(int64_t column) const;
  // Appends a row's entries, numbering the columns from `first`.
  void Read(int64_t row, int32_t first, std::vector<Entry>& entries) const;
};

// The means and spread of a block's numeric columns, with its factors left out. They are estimated
// from a sample of the rows.
struct Moments {
  std::vector<double> means;
  double spread = 1;  // The least of their standard deviations, and 1 if none varies.
};
Moments MomentsOf(const Block& block, int64_t rows);

struct Design {
  struct Effects {
    std::string group;
    const Variable* groups = nullptr;
    std::vector<Block> blocks;
  };

  std::vector<Block> fixed;  // The intercept, if there is one, is first.
  std::vector<Effects> effects;
  std::vector<const Variable*> offsets;
  // Groups whose lone intercept was left out of `effects`, as no data could tell it from the
  // others.
  std::vector<std::string> aliased_intercepts;
  // Groups with several sets of effects that each include an intercept. The data determines only
  // the sum of those intercepts' variances.
  std::vector<std::string> shared_intercepts;
};

Design DesignOf(const Predictor& predictor, Variables& variables);

}  // namespace gradport::formula
