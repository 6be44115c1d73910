// What `gradport jobs` and `gradport batch` share.
#pragma once

#include <filesystem>
#include <string>

#include "client/cli/call.h"
#include "client/cli/print.h"
#include "gradport/jobs.h"

namespace gradport::client {

// The job's report. It is written last, so a folder that has it has all its results.
inline constexpr const char* kJobFile = "job.json";

absl::StatusOr<JobRequest> JobRequestFor(const Call& call, const Options& options);

// Shows progress on standard error. A job that ends in any way but success is an error.
absl::StatusOr<Job> Follow(const Jobs& jobs, const std::string& id);

// Writes NAME.npy for each result, and then the report, to which it adds the summary of any draws
// or bootstrap.
absl::Status SaveResults(const Jobs& jobs, const Job& job, Json& report,
                         const std::filesystem::path& folder);
// Adds the checksums of the folder's results to the report, and writes it as kJobFile.
absl::Status SaveReport(Json& report, const std::filesystem::path& folder);
// Whether the folder has a kJobFile with this value in that field.
bool HoldsJob(const std::filesystem::path& folder, const std::string& field,
              const std::string& value);

std::string StateName(Job::State state);
Json Report(const Job& job);
// Adds "names" and "output_names" to a job's report. What a formula reports gets R's names.
void AddColumnNames(const Job& job, Json& report);
// Warns of failed items, of the sampler's troubles, and of results whose last bits may differ from
// those of a run on one device.
void WarnOfFlaws(const Json& report);

}  // namespace gradport::client
