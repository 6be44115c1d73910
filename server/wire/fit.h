// Fits between their messages and the core's types.
#pragma once

#include "absl/status/statusor.h"
#include "core/inference/results/fit.h"
#include "gradport/v1/service.pb.h"
#include "server/tenants/tenant.h"

namespace gradport {

// All of the request but its model and its arrays.
absl::StatusOr<inference::FitOptions> ReadFitOptions(const v1::FitRequest& request,
                                                     const Limits& limits);

// A copy on the host.
absl::StatusOr<HostArray> ReadHostArray(const v1::Array& array, Tenant& tenant);

v1::FitResult::Outcome WireOutcome(inference::Outcome outcome);
void WriteProgress(const inference::Progress& progress, double seconds, v1::FitProgress& message);
void WriteFitResult(inference::FitResult result, const v1::ResultFormat& format, Tenant& tenant,
                    v1::FitResult& message);

}  // namespace gradport
