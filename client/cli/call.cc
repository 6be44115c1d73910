#include "client/cli/call.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/files/missing_rows.h"
#include "core/base/status.h"
#include "gradport/labels.h"

namespace gradport::client {

void WarnOfMissing(const std::vector<std::string>& places) {
  for (const std::string& place : places) Warn(absl::StrCat(place, ", and is read as NaN"));
}

absl::StatusOr<Client> ConnectFor(const Options& options) {
  if (options.server.empty())
    return Client::StartPrivate({.device = options.device, .state_dir = options.state_dir});
  if (!options.device.empty()) {
    return Invalid("--device is for a private server, and the one at ", Printable(options.server),
                   " has its device already");
  }
  return Client::Connect(options.server);
}

InputOptions InputOptionsFor(const Options& options, const Client& client) {
  return {.numbered_header = options.numbered_header,
          .on_server = [&options, client](const std::string& name, const std::string& path) {
            return client.UploadFile(path, absl::c_linear_search(options.shard_rows, name));
          }};
}

Array ShardIfAsked(const Options& options, const std::string& name, const Array& array) {
  return absl::c_linear_search(options.shard_rows, name) ? array.Sharded() : array;
}

absl::StatusOr<Model> Call::Compile() const {
  absl::StatusOr<Model> compiled = client.Compile(definition);
  GP_RETURN_IF_ERROR(Blame(compiled.status()));
  return compiled;
}

absl::Status Call::Blame(const absl::Status& status) const {
  // A missing value is a NaN, and makes a column of integers floating.
  const auto mentions = [&](const char* word) { return absl::StrContains(status.message(), word); };
  if (!absl::IsInvalidArgument(status) || missing.empty() ||
      std::ranges::none_of(std::array{"nan", "NaN", "integer", "not finite"}, mentions))
    return status;
  return Invalid(status.message(), "\nThe cause may be a missing value, which is read as NaN:\n  ",
                 absl::StrJoin(missing, "\n  "),
                 kept ? "" : "\n--drop-missing leaves out the rows that have one");
}

absl::Status Call::DropMissing(const Names& data, Contents& files, bool may_drop_all) {
  const std::vector<std::string> places = files.missing;
  kept = DropMissingRows(data, files);
  dropped_rows = std::ranges::count(*kept, false);
  if (dropped_rows == 0) return absl::OkStatus();
  for (const auto& [name, array] : files.arrays) {
    const bool has_rows = !array.shape().empty() && array.shape()[0] == std::ssize(*kept);
    if (array.resident() && has_rows && data.contains(name))
      return Invalid(Quoted(name), " is on the server already, so its rows cannot be dropped");
  }
  const std::string where = places.empty() ? "" : ":\n  " + absl::StrJoin(places, "\n  ");
  if (kept_rows() == 0 && !may_drop_all) return Invalid("every row has a missing value", where);
  Warn(absl::StrCat("dropped ", dropped_rows, " of ", kept->size(), " rows for a missing value",
                    where));
  return absl::OkStatus();
}

Array Call::InPlace(const ModelInfo& info, const std::string& name, const Array& output) const {
  if (dropped_rows == 0 || output.shape().empty() || output.shape()[0] != kept_rows())
    return output;
  // An axis of this length is taken for the rows, unless it may as well be a parameter's.
  const auto is_as_long = [&](const ModelInfo::Parameter& parameter) {
    return absl::c_linear_search(parameter.shape, kept_rows());
  };
  const ModelInfo::Parameter* known = FindArray(info, name);
  const bool by_rows = (known != nullptr && !known->axes.empty() && known->axes[0].rows) ||
                       std::ranges::none_of(info.parameters, is_as_long);
  return by_rows ? WithDroppedRows(output, *kept) : output;
}

absl::StatusOr<FitRequest> FitRequestFor(const Call& call, const Options& options) {
  FitRequest request = {.minimize = options.minimize,
                        .seed = options.seed,
                        .outputs = options.outputs,
                        .max_iterations = options.max_iterations,
                        .max_hessian_size = options.max_hessian_size,
                        .level = options.level,
                        .robust = options.robust,
                        .clusters = call.clusters};
  if (call.formula) request.reports = call.formula->reports;
  for (const auto& [name, role] : call.model.names) {
    if (role == Role::kParam && !options.wrt.empty()) {
      return Invalid("--wrt is for a bare expression. To hold a param fixed, declare it as data");
    }
    const auto given = call.request.inputs.find(name);
    if (given == call.request.inputs.end()) continue;
    (role == Role::kInput ? request.inputs : request.start).insert(*given);
  }
  return request;
}

Json RecordOf(const Call& call) {
  Json record = {{"labels", call.labels},
                 {"columns", call.columns},
                 {"model", std::get<std::string>(call.definition.source)}};
  if (!call.definition.integrate.empty()) record["integrated"] = call.definition.integrate;
  if (call.kept) record["dropped_rows"] = call.dropped_rows;
  if (call.formula) {
    record["formula"] = {{"link_output", call.formula->link_output},
                         {"response_output", call.formula->response_output}};
  }
  return record;
}

}  // namespace gradport::client
