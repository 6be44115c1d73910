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
  return inference::FitOptions{.outputs = {request.outputs().begin(), request.outputs().end()},
                               .minimize = request.minimize(),
                               .search = search,
                               .result_bytes = limits.message_bytes};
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

  const auto write_all = [&](auto& entries, WireArrays& values, WireArrays& errors) {
    for (auto& [name, value, std_error] : entries) {
      WriteArray(std::move(value), format, tenant, values[name]);
      if (std_error) WriteArray(*std::move(std_error), format, tenant, errors[name]);
    }
  };
  auto& [parameters, outputs, covariance] = result.estimates;
  for (const auto& parameter : parameters) message.add_parameters(parameter.name);
  write_all(parameters, *message.mutable_estimate(), *message.mutable_std_error());
  write_all(outputs, *message.mutable_outputs(), *message.mutable_output_std_error());
  if (covariance) WriteArray(*std::move(covariance), format, tenant, *message.mutable_covariance());
  WriteArray(HostArray::FromDoubles({DType::kFloat64, {result.flat.size()}}, result.flat), format,
             tenant, *message.mutable_flat());
}

}  // namespace gradport
