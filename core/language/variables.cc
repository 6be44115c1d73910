#include "core/language/variables.h"

#include <algorithm>

#include "core/graph/error.h"
#include "core/language/habits.h"
#include "core/language/messages.h"
#include "core/library/arrays.h"
#include "core/library/complex.h"

namespace gradport {
namespace {

void RequireShape(const std::string& name, const Shape& declared, const Shape& supplied) {
  if (declared == supplied) return;
  Refuse(name, " is declared with shape ", ToString(declared), ", but its array has shape ",
         ToString(supplied));
}

}  // namespace

Variables::Variables(const FlatGraph& flat, const BuildOptions& options, Context& context)
    : options_(options),
      context_(context),
      log_jacobian_(Scalar(context.graph(), 0, options.default_float)) {
  std::vector<std::string> known;
  for (const auto& [name, role] : NamesOf(flat)) {
    known.push_back(name);
    const auto argument = options.arguments.find(name);
    const bool floating =
        argument != options.arguments.end() && argument->second.dtype > DType::kInt64;
    if (role == Role::kParam || (role == Role::kUndeclared && floating)) wrt_.insert(name);
  }
  if (!options.wrt) return;
  wrt_ = {options.wrt->begin(), options.wrt->end()};
  const absl::flat_hash_set<std::string> names(known.begin(), known.end());
  for (const std::string& name : *options.wrt) {
    if (names.contains(name)) continue;
    Refuse("cannot differentiate by ", name.substr(0, kMaxNameBytes),
           ", which is not among the model's inputs", Suggestion(name, known));
  }
}

Meaning Variables::Declare(const FlatNode& node, absl::Span<const Meaning* const> sizes,
                           const Constraint& constraint) {
  if (const auto found = values_.find(node.name); found != values_.end()) return found->second;
  Variable variable{.name = node.name,
                    .role = RoleOf(node).value_or(Role::kUndeclared),
                    .differentiated = wrt_.contains(node.name)};
  if (options_.data.contains(node.name)) {
    if (options_.arguments.contains(node.name))
      Refuse(node.name, " is supplied twice: as data, and with the call");
    if (variable.role == Role::kParam) Refuse(node.name, " is a param, but is supplied as data");
    if (variable.differentiated)
      Refuse("cannot differentiate by ", node.name, ", which is fixed data; make it a param");
  }
  if (options_.sparse.contains(node.name))
    return values_[node.name] = BindSparse(node.name, sizes, constraint);
  const ArrayType* supplied = Supplied(node.name);
  variable.complex = supplied != nullptr && IsComplex(supplied->dtype);
  if (variable.complex) {
    BindComplex(variable, sizes, constraint);
  } else if (variable.role == Role::kParam) {
    BindParam(variable, sizes, constraint);
  } else {
    BindSupplied(variable, sizes, constraint);
  }
  declared_.push_back(variable);
  return values_[node.name] =
             variable.complex ? FromPairs(variable.natural) : Meaning{.array = variable.natural};
}

void Variables::BindParam(Variable& variable, absl::Span<const Meaning* const> sizes,
                          const Constraint& constraint) {
  const Shape shape = FittedShape(sizes);
  const Shape free_shape = UnconstrainedShape(constraint, shape);
  const ArrayType* supplied = Supplied(variable.name);
  const bool floating = supplied != nullptr && IsFloat(supplied->dtype);
  const DType dtype = floating ? supplied->dtype : options_.default_float;
  const bool integrated = options_.integrated.contains(variable.name);
  const bool free = options_.flat || integrated;
  variable.input =
      Input(context_.graph(), variable.name, {dtype, free ? free_shape : shape}, false);

  if (free) {
    const Constrained constrained = Constrain(constraint, variable.input, shape);
    variable.natural = constrained.natural;
    variable.unconstrained = variable.input;
    Value& sum = integrated ? variable.log_jacobian : log_jacobian_;
    if (!IsUniform(constrained.log_jacobian, 0))
      sum = sum ? sum + SumAll(constrained.log_jacobian) : SumAll(constrained.log_jacobian);
  } else {
    if (supplied != nullptr) RequireShape(variable.name, shape, supplied->shape);
    variable.natural = RequireConstraint(constraint, variable.input, variable.name);
    variable.unconstrained = Unconstrain(constraint, variable.natural);
  }
}

void Variables::BindSupplied(Variable& variable, absl::Span<const Meaning* const> sizes,
                             const Constraint& constraint) {
  const ArrayType* supplied = Supplied(variable.name);
  if (supplied == nullptr) {
    std::vector<std::string> known;
    for (const auto* arrays : {&options_.data, &options_.arguments}) {
      for (const auto& [name, type] : *arrays) {
        if (!values_.contains(name)) known.push_back(name);
      }
    }
    const std::string hint = HintForConstant(variable.name);
    Refuse("no array is supplied for ", variable.name,
           hint.empty() ? Suggestion(variable.name, known) : hint);
  }
  if (!sizes.empty()) RequireShape(variable.name, ShapeOf(sizes), supplied->shape);
  UnconstrainedShape(constraint, supplied->shape);
  ArrayType type = *supplied;
  if (variable.differentiated && !IsFloat(type.dtype)) type.dtype = options_.default_float;
  variable.input =
      Input(context_.graph(), variable.name, type, options_.data.contains(variable.name));
  variable.natural = RequireConstraint(constraint, variable.input, variable.name);
  variable.unconstrained = variable.natural;
}

void Variables::BindComplex(Variable& variable, absl::Span<const Meaning* const> sizes,
                            const Constraint& constraint) {
  const ArrayType& supplied = *Supplied(variable.name);
  if (!constraint.kind.empty() || !constraint.keywords.empty())
    Refuse(variable.name, " is complex, so it cannot have a constraint");
  if (variable.role == Role::kParam) {
    RequireShape(variable.name, FittedShape(sizes), supplied.shape);
  } else if (!sizes.empty()) {
    RequireShape(variable.name, ShapeOf(sizes), supplied.shape);
  }
  variable.input = Input(context_.graph(), variable.name, PairsType(supplied),
                         options_.data.contains(variable.name));
  variable.natural = variable.unconstrained = variable.input;
}

Meaning Variables::BindSparse(const std::string& name, absl::Span<const Meaning* const> sizes,
                              const Constraint& constraint) const {
  const Shape& shape = options_.sparse.at(name);
  if (!constraint.kind.empty() || !constraint.keywords.empty())
    Refuse(name, " is sparse, so it cannot have a constraint");
  if (!sizes.empty()) RequireShape(name, ShapeOf(sizes), shape);
  const auto vector = [&](const std::string& part) {
    const Value input = Input(context_.graph(), part, options_.data.at(part), /*fixed=*/true);
    return Reshape(input, {input.elements()});
  };
  return {.sparse = std::make_shared<const SparseMatrix>(SparseMatrix{
              name, shape, vector(RowsName(name)), vector(ColumnsName(name)), vector(name)})};
}

Shape Variables::FittedShape(absl::Span<const Meaning* const> sizes) const {
  const HostArray& fitted = context_.AsFitted([&] {
    const Shape shape = ShapeOf(sizes);
    return HostArray::FromIntegers({std::ssize(shape)}, shape);
  });
  return {fitted.elements<int64_t>().begin(), fitted.elements<int64_t>().end()};
}

Shape Variables::ShapeOf(absl::Span<const Meaning* const> sizes) const {
  Shape shape;
  for (const Meaning* size : sizes) shape.push_back(context_.ToInteger(*size, "a size"));
  RequireValid(shape);
  return shape;
}

const ArrayType* Variables::Supplied(const std::string& name) const {
  for (const auto* arrays : {&options_.data, &options_.arguments}) {
    const auto found = arrays->find(name);
    if (found != arrays->end()) return &found->second;
  }
  return nullptr;
}

}  // namespace gradport
