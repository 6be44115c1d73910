// Binds a model's declarations to the arrays supplied.
#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "core/language/build.h"
#include "core/library/call.h"
#include "core/library/constraints.h"

namespace gradport {

// Methods throw GraphError.
class Variables {
 public:
  Variables(const FlatGraph& flat, const BuildOptions& options, Context& context);

  // Binds a `data`, `param`, `input` or undeclared name, and returns its value in natural units.
  Meaning Declare(const FlatNode& node, absl::Span<const Meaning* const> sizes,
                  const Constraint& constraint);

  const std::vector<Variable>& declared() const { return declared_; }
  Value log_jacobian() const { return log_jacobian_; }

 private:
  void BindParam(Variable& variable, absl::Span<const Meaning* const> sizes,
                 const Constraint& constraint);
  void BindSupplied(Variable& variable, absl::Span<const Meaning* const> sizes,
                    const Constraint& constraint);
  void BindComplex(Variable& variable, absl::Span<const Meaning* const> sizes,
                   const Constraint& constraint);
  Meaning BindSparse(const std::string& name, absl::Span<const Meaning* const> sizes,
                     const Constraint& constraint) const;
  Shape FittedShape(absl::Span<const Meaning* const> sizes) const;
  Shape ShapeOf(absl::Span<const Meaning* const> sizes) const;
  const ArrayType* Supplied(const std::string& name) const;

  const BuildOptions& options_;
  Context& context_;
  absl::flat_hash_set<std::string> wrt_;
  std::vector<Variable> declared_;
  absl::flat_hash_map<std::string, Meaning> values_;
  Value log_jacobian_;
};

}  // namespace gradport
