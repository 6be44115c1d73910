// Sampling between its messages and the core's types.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/sampling/sample.h"
#include "gradport/v1/sample.pb.h"
#include "server/tenants/tenant.h"

namespace gradport {

// All of the request but its handles and its arrays.
absl::StatusOr<sampling::SampleOptions> ReadSampleOptions(const v1::SampleRequest& request,
                                                          const Limits& limits);
// Without `new_rows`.
sampling::Quantities ReadQuantities(const v1::Quantities& message);

// A copy of an array that is not a handle. `field` is for messages.
absl::StatusOr<HostArray> ReadHostArray(const v1::Array& array, absl::string_view field);
// What a summary needs: the place, the parameters, the outputs and the stats.
absl::StatusOr<sampling::Draws> ReadDraws(const v1::Draws& message);

void WriteProgress(const sampling::Progress& progress, v1::SampleProgress& message);
void WriteDraws(sampling::Draws draws, bool numbers, Tenant& tenant, v1::Draws& message);
void WriteSummary(const sampling::Summary& summary, const std::vector<std::string>& warnings,
                  bool numbers, Tenant& tenant, v1::SampleSummary& message);

}  // namespace gradport
