// Runs a fit, and streams its progress.

#include "server/wire/fit.h"

#include <utility>

#include "core/base/status.h"
#include "server/handlers/handlers.h"
#include "server/wire/array.h"
#include "server/wire/legend.h"
#include "server/wire/reports.h"

namespace gradport {

absl::Status HandleFit(Tenant& tenant, const v1::FitRequest& request,
                       absl::FunctionRef<void(const v1::FitResponse&)> write) {
  constexpr double kSecondsBetweenReports = 0.1;
  v1::FitResponse reply;
  const auto send = [&](const inference::Progress& progress, double seconds) {
    WriteProgress(progress, seconds, *reply.mutable_progress());
    write(reply);
  };
  const inference::Listener listener = inference::Throttled(kSecondsBetweenReports, send);

  GP_ASSIGN_OR_RETURN(inference::FitOptions options, ReadFitOptions(request, tenant.limits));
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, tenant.models.Find(request.model()));
  ApplyReports(request.reports(), model->source(), options);
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(options.start, ReadNamed(request.start(), "start", tenant, scratch));
  GP_ASSIGN_OR_RETURN(options.inputs, ReadNamed(request.inputs(), "input", tenant, scratch));
  if (request.has_clusters()) {
    const absl::StatusOr<HostArray> ids = ReadHostArray(request.clusters(), tenant);
    GP_RETURN_IF_ERROR(At(ids.status(), "clusters"));
    GP_ASSIGN_OR_RETURN(options.clusters, inference::Clusters::Of(*ids));
  }
  std::vector<Slot> slots;
  GP_RETURN_IF_ERROR(AddSlots(request.start(), tenant, slots));
  GP_RETURN_IF_ERROR(AddSlots(request.inputs(), tenant, slots));
  GP_ASSIGN_OR_RETURN(inference::FitResult result, inference::Fit(model, options, listener));
  for (const std::string& warning : model->Warnings(slots))
    reply.mutable_result()->add_warnings(warning);
  reply.mutable_result()->set_level(*options.level);
  WriteFitResult(std::move(result), request.format(), tenant, *reply.mutable_result());
  write(reply);
  return absl::OkStatus();
}

}  // namespace gradport
