// The variables of a formula, each with a name in the model and its values on the host.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/formula/script.h"
#include "core/formula/translation.h"

namespace gradport::formula {

// A logical variable has the labels and codes of a factor, and numbers too.
struct Variable : Translation {
  ExprPtr expr;
  std::string label;  // R's name for it.
  std::string name;   // The model's.
  HostArray numbers;  // Of all but a factor.

  bool has_levels() const { return kind == Kind::kFactor || kind == Kind::kLogical; }
  // In the model, for a variable with levels: each row's code, and the number of levels.
  std::string Index() const { return kind == Kind::kLogical ? "int(" + name + ")" : name; }
  std::string Count() const { return kind == Kind::kLogical ? "2" : "levels(" + name + ")"; }
};

// Translates each variable once. One that is not just a column gets a line in the script when it is
// first asked for.
class Variables {
 public:
  Variables(const Table& table, Script& script) : table_(table), script_(script) {}

  const Variable& Of(const ExprPtr& expr);
  // Refuses a factor or a matrix.
  const Variable& Numbers(const ExprPtr& expr);
  // A level for each combination of the values of `parts` that occurs.
  const Variable& Factor(absl::Span<const ExprPtr> parts);

  // Fills in every variable's `numbers`, and the `codes` of logical ones. It evaluates at most one
  // model to do so.
  void Load();

 private:
  const Variable& Add(Translation translation, const ExprPtr& expr, const std::string& label);

  const Table& table_;
  Script& script_;
  std::map<std::string, Variable> by_text_;
  absl::flat_hash_map<ExprPtr, const Variable*> by_expr_;
};

}  // namespace gradport::formula
