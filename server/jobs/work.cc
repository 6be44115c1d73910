#include "server/jobs/work.h"

#include <utility>

#include "core/base/status.h"
#include "server/handlers.h"
#include "server/wire_array.h"

namespace gradport::jobs {
namespace {

// Nobody could send an evicted array again.
Limits WithAnyHandles(Limits limits) {
  limits.handles = {};
  return limits;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Work>> Work::Create(const v1::JobRequest& request, ArrayFiles& files,
                                                   const Tenant& owner) {
  if (!request.has_evaluations() && !request.has_fits()) {
    return Invalid("a job needs evaluations or fits");
  }
  std::unique_ptr<Work> work =
      (request.has_fits() ? MakeFits : MakeEvaluations)(request, files, owner);
  for (const auto& [name, array] : request.definition().data()) {
    GP_ASSIGN_OR_RETURN(const DeviceArrayPtr loaded, files.Load(array, owner.device));
    work->tenant_.arrays.Add(array.handle(), loaded);
  }
  GP_RETURN_IF_ERROR(work->Prepare());
  return work;
}

Work::Work(v1::JobRequest request, ArrayFiles& files, const Tenant& owner)
    : request_(std::move(request)),
      files_(files),
      tenant_{owner.name, owner.device, WithAnyHandles(owner.limits)} {}

absl::Status Work::Compile() {
  GP_RETURN_IF_ERROR(Handle(tenant_, request_.definition(), model_));
  if (model_.flat_size() == 0) return Invalid("a job needs a model that declares parameters");
  *outline_.mutable_parameters() = model_.parameters();
  return absl::OkStatus();
}

absl::Status Work::CheckPoints(const v1::Array& points, absl::string_view what) const {
  GP_ASSIGN_OR_RETURN(const ArrayType type, ReadType(points));
  const Shape& shape = type.shape;
  if (shape.size() == 2 && shape[0] > 0 && shape[1] == model_.flat_size() &&
      !IsComplex(type.dtype)) {
    return absl::OkStatus();
  }
  return Invalid("the ", what, " are ", ToString(type), ", but must be a real matrix with ",
                 model_.flat_size(), " columns, and one flat vector in each row");
}

void Work::AddResult(const std::string& name, const ArrayType& row) {
  WriteType(row, (*outline_.mutable_results())[name]);
}

}  // namespace gradport::jobs
