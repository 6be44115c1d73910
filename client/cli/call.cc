#include "client/cli/call.h"

#include <iostream>

#include "absl/algorithm/container.h"
#include "client/cli/files/inputs.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

absl::StatusOr<std::string> ReadModel(const Options& options) {
  if (options.model_text) return *options.model_text;
  if (options.model_file.empty()) return Invalid("give a MODEL file, or its text with -e");
  absl::StatusOr<std::string> text = ReadText(options.model_file);
  GP_RETURN_IF_ERROR(At(Printable(options.model_file), text.status()));
  return text;
}

absl::StatusOr<Client> Connect(const Options& options) {
  if (options.server.empty()) return Client::StartPrivate({.device = options.device});
  if (!options.device.empty()) {
    return Invalid("--device is for a private server, and the one at ", Printable(options.server),
                   " has its device already");
  }
  return Client::Connect(options.server);
}

// What is not differentiated is best fixed: the server can then sort it and take sizes from it.
bool IsFixed(const std::string& name, Role role, const Array& array, const Options& options) {
  if (role != Role::kFree) return role == Role::kData;
  return options.wrt.empty() ? !IsFloating(array.dtype())
                             : !absl::c_linear_search(options.wrt, name);
}

}  // namespace

void Warn(absl::string_view message) { std::cerr << "gradport: warning: " << message << '\n'; }

absl::StatusOr<Call> PrepareCall(const Options& options, Parameters parameters) {
  GP_ASSIGN_OR_RETURN(const std::string text, ReadModel(options));
  GP_ASSIGN_OR_RETURN(const Client client, Connect(options));
  GP_ASSIGN_OR_RETURN(const Inspection model, client.Inspect(text));

  Names wanted;
  Names required;
  for (const auto& [name, role] : model.names) {
    wanted.insert(name);
    if (role != Role::kParam || parameters == Parameters::kRequired) required.insert(name);
  }
  for (const std::string& name : options.wrt) {
    if (wanted.contains(name)) continue;
    return Invalid("--wrt names ", Quoted(name), ", but the model has ",
                   ListNames({wanted.begin(), wanted.end()}));
  }
  if (!options.seed.empty()) {
    wanted.insert(options.seed);
    required.insert(options.seed);
  }
  GP_ASSIGN_OR_RETURN(Contents files, ReadInputs(options.inputs, wanted, required));
  for (const std::string& warning : files.warnings) Warn(warning);
  // NaN need not show in the result to spoil it: a comparison with it is just false.
  for (const std::string& place : files.missing) Warn(absl::StrCat(place, ", and is read as NaN"));

  Call call = {
      .client = client,
      .definition = {.source = text,
                     .dtype = options.dtype == "float32" ? DType::kFloat32 : DType::kFloat64},
      .request = {.wrt = options.wrt,
                  .outputs = options.outputs,
                  .gradient = true,
                  .hessian = options.hessian},
      .labels = std::move(files.labels)};
  if (!options.seed.empty()) call.request.seed = files.arrays.at(options.seed);
  for (const auto& [name, role] : model.names) {
    const auto found = files.arrays.find(name);
    if (found == files.arrays.end()) continue;
    const bool fixed = IsFixed(name, role, found->second, options);
    (fixed ? call.definition.data : call.request.inputs).insert(*found);
  }
  return call;
}

}  // namespace gradport::client
