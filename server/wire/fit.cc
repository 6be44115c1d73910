#include "server/wire/fit.h"

#include <utility>

#include "core/base/status.h"
#include "server/wire/array.h"

namespace gradport {

absl::StatusOr<inference::FitOptions> ReadFitOptions(const v1::FitRequest& request,
                                                     const Limits& limits) {
  constexpr int64_t kLargestHessian = 5'000;  // Its eigenvectors take minutes.
  GP_RETURN_IF_ERROR(CheckFormat(request.format()));
  if (request.format().encoding() == v1::ResultFormat::ENCODING_HANDLES) {
    return Invalid("a fit's results cannot be handles");
  }
  if (request.max_iterations() < 0) return Invalid("max_iterations must not be negative");
  if (request.max_hessian_size() < 0 || request.max_hessian_size() > kLargestHessian) {
    return Invalid("max_hessian_size must be from 0 to ", kLargestHessian);
  }
  inference::SearchOptions search = {.seed = request.seed()};
  if (request.max_iterations() > 0) search.max_iterations = request.max_iterations();
  if (request.max_hessian_size() > 0) search.max_hessian_size = request.max_hessian_size();
  if (request.max_uncertainty_size() < 0)
    return Invalid("max_uncertainty_size must not be negative");
  GP_ASSIGN_OR_RETURN(const double level, inference::LevelOf(request.level()));
  return inference::FitOptions{.outputs = {request.outputs().begin(), request.outputs().end()},
                               .minimize = request.minimize(),
                               .allow_bounds = request.allow_bounds(),
                               .search = search,
                               .level = level,
                               .robust = request.robust(),
                               .max_uncertainty_size = request.max_uncertainty_size(),
                               .result_bytes = limits.message_bytes};
}

absl::StatusOr<HostArray> ReadHostArray(const v1::Array& array, Tenant& tenant) {
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(const Argument argument, ReadArray(array, tenant, scratch));
  if (const auto* host = std::get_if<HostView>(&argument))
    return HostArray{host->type, std::string(host->bytes)};
  // A handle may stand for more than the host can hold.
  GP_RETURN_IF_ERROR(
      tenant.limits.sampler_bytes.Check(TypeOf(argument).bytes(), "bytes of host memory"));
  return Download(tenant.device, *std::get<DeviceArrayPtr>(argument));
}

v1::FitResult::Outcome WireOutcome(inference::Outcome outcome) {
  using enum inference::Outcome;
  switch (outcome) {
    case kConverged:
      return v1::FitResult::OUTCOME_CONVERGED;
    case kRunsAway:
    case kUnbounded:
      return v1::FitResult::OUTCOME_DIVERGED;
    case kSingular:
      return v1::FitResult::OUTCOME_SINGULAR;
    case kStalled:
      return v1::FitResult::OUTCOME_STALLED;
    case kIterationLimit:
      return v1::FitResult::OUTCOME_ITERATION_LIMIT;
  }
  return v1::FitResult::OUTCOME_UNSPECIFIED;
}

void WriteProgress(const inference::Progress& progress, double seconds, v1::FitProgress& message) {
  message.set_method(std::string(progress.method));
  message.set_iteration(progress.iteration);
  message.set_evaluations(progress.evaluations);
  message.set_value(progress.value);
  message.set_seconds(seconds);
}

void WriteFitResult(inference::FitResult result, const v1::ResultFormat& format, Tenant& tenant,
                    v1::FitResult& message) {
  message.set_converged(result.outcome == inference::Outcome::kConverged);
  message.set_outcome(WireOutcome(result.outcome));
  message.set_message(std::move(result.message));
  message.mutable_warnings()->Add(result.warnings.begin(), result.warnings.end());
  message.set_value(result.value);
  message.set_iterations(result.iterations);
  message.set_evaluations(result.evaluations);
  message.set_device(tenant.device.info().name);
  message.set_rows(result.rows);
  message.set_aic(result.aic);
  message.set_bic(result.bic);

  const auto write = [&](const std::string& name, std::optional<HostArray> array, WireArrays* to) {
    if (array) WriteArray(*std::move(array), format, tenant, (*to)[name]);
  };
  for (const auto& parameter : result.parameters) message.add_parameters(parameter.name);
  for (const auto& parameter : result.integrated) message.add_integrated(parameter.name);
  for (auto* estimates : {&result.parameters, &result.integrated}) {
    for (inference::Estimate& each : *estimates) {
      write(each.name, std::move(each.value), message.mutable_estimate());
      write(each.name, std::move(each.std_error), message.mutable_std_error());
      write(each.name, std::move(each.lower), message.mutable_lower());
      write(each.name, std::move(each.upper), message.mutable_upper());
      write(each.name, std::move(each.p_value), message.mutable_p_value());
    }
  }
  for (inference::Estimate& each : result.outputs) {
    write(each.name, std::move(each.value), message.mutable_outputs());
    write(each.name, std::move(each.std_error), message.mutable_output_std_error());
    write(each.name, std::move(each.lower), message.mutable_output_lower());
    write(each.name, std::move(each.upper), message.mutable_output_upper());
    write(each.name, std::move(each.p_value), message.mutable_output_p_value());
  }
  for (auto& [name, array] : result.uncertainty)
    write(name, std::move(array), message.mutable_uncertainty());
  if (result.covariance)
    WriteArray(*std::move(result.covariance), format, tenant, *message.mutable_covariance());
  WriteArray(HostArray::FromDoubles({DType::kFloat64, {result.flat.size()}}, result.flat), format,
             tenant, *message.mutable_flat());
}

}  // namespace gradport
