#include "server/jobs/work.h"

#include <utility>

#include "core/base/status.h"
#include "server/jobs/columns.h"
#include "server/wire/legend.h"

namespace gradport::jobs {

absl::StatusOr<Annotations> ReadAnnotations(const v1::JobRequest& request, Tenant& tenant) {
  Annotations annotations;
  for (const auto& [name, array] : request.definition().data())
    GP_RETURN_IF_ERROR(AddLegend(name, array, tenant, annotations.legends));
  GP_RETURN_IF_ERROR(AddSlots(request.evaluations().inputs(), tenant, annotations.inputs));
  GP_RETURN_IF_ERROR(AddSlots(request.fits().options().inputs(), tenant, annotations.inputs));
  GP_RETURN_IF_ERROR(AddSlots(request.sample().inputs(), tenant, annotations.inputs));
  return annotations;
}

absl::StatusOr<std::unique_ptr<Work>> Work::Create(const v1::JobRequest& request, ArrayFiles& files,
                                                   const Tenant& owner,
                                                   const Annotations& annotations) {
  if (request.kind_case() == v1::JobRequest::KIND_NOT_SET) {
    return Invalid("a job needs evaluations or fits, or else a sample");
  }
  const auto make = request.has_sample() ? MakeSamples
                    : request.has_fits() ? MakeFits
                                         : MakeEvaluations;
  std::unique_ptr<Work> work = make(request, files, owner);
  const auto load = [&](const v1::Array& array) { return files.Load(array, owner); };
  GP_ASSIGN_OR_RETURN(work->definition_, ReadDefinition(request.definition(), owner, load));
  if (!annotations.legends.empty()) work->definition_.data.legends = annotations.legends;
  GP_RETURN_IF_ERROR(work->Prepare());
  for (const std::string& warning : work->model_->Warnings(annotations.inputs))
    work->outline_.add_warnings(warning);
  return work;
}

Work::Work(v1::JobRequest request, ArrayFiles& files, const Tenant& owner)
    : request_(std::move(request)), files_(files), owner_(owner) {}

absl::Status Work::Compile() {
  GP_ASSIGN_OR_RETURN(model_,
                      Model::Create(definition_.source, definition_.data, definition_.fitted));
  if (model_->flat_size() == 0) return Invalid("a job needs a model that declares parameters");
  WriteParameters(*model_, *outline_.mutable_parameters(), kMostLabels);
  return absl::OkStatus();
}

absl::StatusOr<inference::NamedArguments> Work::LoadNamed(const WireArrays& on_file) {
  inference::NamedArguments arguments;
  for (const auto& [name, array] : on_file) {
    if (name.empty()) return Invalid("an array has an empty name");
    GP_ASSIGN_OR_RETURN(HostArray loaded, files_.Read(array, owner_));
    arguments.emplace(name, loaded_.emplace_front(std::move(loaded)).view());
  }
  return arguments;
}

absl::StatusOr<HostArray> Work::ReadRows(const v1::Array& on_file, int64_t first, int64_t count) {
  if (!row_reader_) {
    GP_ASSIGN_OR_RETURN(row_reader_, files_.OpenRows(on_file, owner_));
  }
  return row_reader_->Read(first, count);
}

absl::Status Work::CheckPoints(const v1::Array& points, absl::string_view what) const {
  GP_ASSIGN_OR_RETURN(const ArrayType type, ReadType(points));
  const Shape& shape = type.shape;
  if (shape.size() == 2 && shape[0] > 0 && shape[1] == model_->flat_size() &&
      !IsComplex(type.dtype)) {
    return absl::OkStatus();
  }
  return Invalid("the ", what, " are ", ToString(type), ", but must be a real matrix with ",
                 model_->flat_size(), " columns, and one flat vector in each row");
}

void Work::AddResult(const std::string& name, const ArrayType& row) {
  WriteType(row, (*outline_.mutable_results())[name]);
}

}  // namespace gradport::jobs
