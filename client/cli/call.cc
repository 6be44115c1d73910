#include "client/cli/call.h"

#include <algorithm>
#include <array>
#include <iostream>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/files/inputs.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

absl::StatusOr<std::string> ReadModel(const Options& options) {
  if (options.model_text) return *options.model_text;
  if (options.model_file.empty()) return Invalid("give a MODEL file, or its text with -e");
  absl::StatusOr<std::string> text = ReadText(options.model_file);
  GP_RETURN_IF_ERROR(At(text.status(), Printable(options.model_file)));
  return text;
}

absl::StatusOr<Client> Connect(const Options& options) {
  if (options.server.empty())
    return Client::StartPrivate({.device = options.device, .state_dir = options.state_dir});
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

Names NamesIn(const Inspection& model, bool with_parameters) {
  Names names;
  for (const auto& [name, role] : model.names) {
    if (with_parameters || role != Role::kParam) names.insert(name);
  }
  return names;
}

}  // namespace

void Warn(absl::string_view message) { std::cerr << "gradport: warning: " << message << '\n'; }

absl::Status Call::Blame(const absl::Status& status) const {
  // A missing value is a NaN, and makes a column of integers floating.
  const auto mentions = [&](const char* word) { return absl::StrContains(status.message(), word); };
  if (!absl::IsInvalidArgument(status) || missing.empty() ||
      std::ranges::none_of(std::array{"nan", "NaN", "integer", "not finite"}, mentions))
    return status;
  return Invalid(status.message(), "\nThe cause may be a missing value, which is read as NaN:\n  ",
                 absl::StrJoin(missing, "\n  "));
}

void Call::WarnOfMissing() const {
  for (const std::string& place : missing) Warn(absl::StrCat(place, ", and is read as NaN"));
}

absl::StatusOr<Call> PrepareCall(const Options& options, Purpose purpose) {
  GP_ASSIGN_OR_RETURN(const std::string text, ReadModel(options));
  GP_ASSIGN_OR_RETURN(const Client client, Connect(options));
  GP_ASSIGN_OR_RETURN(const Inspection model, client.Inspect(text));

  std::vector<std::string> outputs = options.outputs;
  if (purpose == Purpose::kPredict && outputs.empty()) outputs = model.outputs;
  if (purpose == Purpose::kPredict && outputs.empty()) {
    return Invalid("the model has nothing to predict: add a line such as `output mean = exp(eta)`");
  }
  const bool may_skip_target =
      purpose == Purpose::kPredict ||
      (purpose == Purpose::kEvaluate && !outputs.empty() && !options.hessian);
  Names required = NamesIn(model, purpose == Purpose::kEvaluate);
  required.erase(options.weights);  // A job makes them.
  if (may_skip_target) {
    GP_ASSIGN_OR_RETURN(const Inspection needed, client.Inspect(text, outputs));
    required = NamesIn(needed, true);
  }
  Names wanted = purpose == Purpose::kPredict ? required : NamesIn(model, true);
  for (const std::string& name : options.wrt) {
    if (wanted.contains(name)) continue;
    return Invalid("--wrt names ", Quoted(name), ", but the model has ",
                   ListNames({wanted.begin(), wanted.end()}));
  }
  if (!options.seed_input.empty()) {
    wanted.insert(options.seed_input);
    required.insert(options.seed_input);
  }
  const InputOptions how = {.recoded = {model.only_groups.begin(), model.only_groups.end()},
                            .numbered_header = options.numbered_header};
  GP_ASSIGN_OR_RETURN(Contents files, ReadInputs(options.inputs, wanted, required, how));
  for (const std::string& warning : files.warnings) Warn(warning);
  std::vector<std::string> absent;
  for (const std::string& name : wanted) {
    if (may_skip_target && !files.arrays.contains(name)) absent.push_back(name);
  }
  if (!absent.empty()) {
    Warn(absl::StrCat("no --inputs gives ", ListNames(absent),
                      ", so only the outputs are computed"));
  }
  const bool skip_target = purpose == Purpose::kPredict || !absent.empty();

  Call call = {
      .client = client,
      .model = model,
      .definition = {.source = text,
                     .dtype = options.dtype == "float32" ? DType::kFloat32 : DType::kFloat64},
      .request = {.wrt = options.wrt,
                  .outputs = std::move(outputs),
                  .skip_value = skip_target,
                  .gradient = !skip_target,
                  .hessian = options.hessian},
      .labels = std::move(files.labels),
      .columns = std::move(files.columns),
      .missing = std::move(files.missing)};
  if (files.fit || skip_target) call.definition.fitted = files.fit.value_or(FitRecord()).fitted;
  if (!options.seed_input.empty()) call.request.seed = files.arrays.at(options.seed_input);
  for (const auto& [name, role] : model.names) {
    const auto found = files.arrays.find(name);
    if (found == files.arrays.end()) continue;
    const bool fixed = IsFixed(name, role, found->second, options);
    if (fixed && role == Role::kFree && options.wrt.empty() && found->second.shape().empty()) {
      Warn(absl::StrCat(Quoted(name), " has no decimal point, so it is held fixed; --wrt says what",
                        " to differentiate by"));
    }
    (fixed ? call.definition.data : call.request.inputs).insert(*found);
  }
  return call;
}

absl::StatusOr<FitRequest> FitRequestFor(const Call& call, const Options& options) {
  FitRequest request = {.minimize = options.minimize,
                        .seed = options.seed,
                        .outputs = options.outputs,
                        .max_iterations = options.max_iterations,
                        .max_hessian_size = options.max_hessian_size};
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

}  // namespace gradport::client
