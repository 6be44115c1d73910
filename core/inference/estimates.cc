#include "core/inference/estimates.h"

#include <algorithm>
#include <cmath>

#include "core/base/status.h"

namespace gradport::inference {

absl::StatusOr<DeltaMethod> DeltaMethod::Create(Model& model, const NamedArguments& inputs,
                                                std::vector<std::string> outputs) {
  const Query query = {.task = Query::Task::kConstrain, .outputs = std::move(outputs)};
  GP_ASSIGN_OR_RETURN(FlatCall call, FlatCall::Prepare(model, query, FlatType(model), inputs,
                                                       FlatCall::Tangent::kFlat));
  for (const Label& label : call.labels()) {
    if (!IsComplex(label.type.dtype)) continue;
    return Invalid("output `", label.of, "` is complex, so it has no standard error");
  }
  return DeltaMethod(std::move(call), model.parameters().size());
}

int64_t DeltaMethod::elements() const {
  int64_t elements = 0;
  for (size_t k = 0; k < count_; ++k) {
    elements = std::min(elements + Elements(call_.labels()[k].type.shape), kMaxElements);
  }
  return elements;
}

absl::StatusOr<Estimates> DeltaMethod::Apply(const Vector& x,
                                             const Uncertainty& uncertainty) const {
  const Vector still = Vector::Zero(x.size());
  GP_ASSIGN_OR_RETURN(Evaluation values, call_.Run(ViewOf(x), ViewOf(still)));
  if (!values.failures.empty()) return Invalid(values.failures[0].message);

  Estimates estimates;
  for (size_t k = 0; k < count_; ++k) {
    (k < first_parameter_ ? estimates.outputs : estimates.parameters)
        .push_back({call_.labels()[k].of, std::get<HostArray>(std::move(values.results[k]))});
  }
  if (uncertainty.root.size() > 0) GP_RETURN_IF_ERROR(AddErrors(x, uncertainty, estimates));
  return estimates;
}

absl::StatusOr<Vector> DeltaMethod::Along(const Vector& x, const Vector& tangent) const {
  GP_ASSIGN_OR_RETURN(const Evaluation along, call_.Run(ViewOf(x), ViewOf(tangent)));
  Vector changes(elements());
  int64_t row = 0;
  for (size_t k = 0; k < count_; ++k) {
    const Vector change = ToVector(along.results[count_ + k]);
    changes.segment(row, change.size()) = change;
    row += change.size();
  }
  return changes;
}

absl::Status DeltaMethod::AddErrors(const Vector& x, const Uncertainty& uncertainty,
                                    Estimates& estimates) const {
  const auto& [root, loose] = uncertainty;
  int64_t natural_size = 0;
  for (const auto& entry : estimates.parameters) natural_size += Elements(entry.value.type.shape);
  // One column at a time, so that an output as long as the data needs no Jacobian.
  Vector variances = Vector::Zero(elements());
  Matrix natural_root(natural_size, root.cols());
  for (int64_t column = 0; column < root.cols(); ++column) {
    GP_ASSIGN_OR_RETURN(const Vector change, Along(x, root.col(column)));
    variances += change.cwiseAbs2();
    natural_root.col(column) = change.tail(natural_size);
  }

  Vector errors = variances.cwiseSqrt();
  for (int64_t column = 0; column < loose.cols(); ++column) {
    GP_ASSIGN_OR_RETURN(const Vector change, Along(x, loose.col(column)));
    // This includes an error of zero, as of a probability that has rounded to 1.
    errors = (change.array().abs() >= 0.01 * errors.array()).select(NAN, errors);
  }
  for (int64_t row = 0; row < natural_size; ++row) {
    if (std::isnan(errors.tail(natural_size)[row])) natural_root.row(row).setConstant(NAN);
  }

  int64_t row = 0;
  for (auto* entries : {&estimates.outputs, &estimates.parameters}) {
    for (Estimates::Entry& entry : *entries) {
      const Shape& shape = entry.value.type.shape;
      const Vector own = errors.segment(row, Elements(shape));
      entry.std_error = HostArray::FromDoubles({DType::kFloat64, shape}, own);
      row += own.size();
    }
  }
  const Matrix covariance = natural_root * natural_root.transpose();
  estimates.covariance =
      HostArray::FromDoubles({DType::kFloat64, {natural_size, natural_size}}, covariance);
  return absl::OkStatus();
}

}  // namespace gradport::inference
