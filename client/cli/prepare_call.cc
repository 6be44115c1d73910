// Finds a call's model, and reads its arrays.
#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "client/cli/call.h"
#include "client/cli/files/inputs.h"
#include "client/cli/files/missing_rows.h"
#include "client/cli/formula.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

absl::Status Misplaced(const std::string& file) {
  return Invalid(Quoted(file), " is not a model's text. Give it after --inputs");
}

// Nothing if a formula or a fit is to supply it.
absl::StatusOr<std::optional<std::string>> ReadModel(const Options& options, Purpose purpose) {
  if (!options.model_file.empty() && (options.model_text || options.formula)) {
    if (IsInputFile(options.model_file)) return Misplaced(options.model_file);
    return Invalid("the MODEL file ", Quoted(options.model_file), " excludes ",
                   options.formula ? "--formula" : "--expression");
  }
  if (options.model_text) return options.model_text;
  if (options.model_file.empty()) {
    if (options.formula || purpose == Purpose::kPredict) return std::nullopt;
    return Invalid("give a MODEL file, or its text with -e, or a --formula");
  }
  absl::StatusOr<std::string> text = ReadText(options.model_file);
  const bool formula = !text.ok() && options.model_file.find('~', 1) != std::string::npos;
  if (formula && !Exists(options.model_file))
    return Invalid("no file is named ", Quoted(options.model_file), "; a formula needs --formula");
  GP_RETURN_IF_ERROR(At(text.status(), Printable(options.model_file)));
  return *std::move(text);
}

// What is not differentiated is best fixed: the server can then sort it and take sizes from it.
bool IsFixed(const std::string& name, Role role, const Array& array, const Options& options) {
  if (role != Role::kFree) return role == Role::kData;
  if (absl::c_linear_search(options.shard_rows, name)) return true;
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

class Preparation {
 public:
  Preparation(const Options& options, Purpose purpose, Client client)
      : options_(options),
        purpose_(purpose),
        call_{
            .client = std::move(client),
            .definition = {.dtype = options.dtype == "float32" ? DType::kFloat32 : DType::kFloat64,
                           .integrate = options.integrate,
                           .quadrature = options.quadrature},
            .request = {.wrt = options.wrt,
                        .outputs = options.outputs,
                        .hessian = options.hessian}},
        table_{.other_inputs = options.inputs} {
    how_.texts = &texts_;
  }

  absl::StatusOr<Call> Run(std::optional<std::string> text) && {
    if (predicts()) {
      GP_RETURN_IF_ERROR(FollowFit(text));
    } else if (options_.formula) {
      const bool priors = purpose_ == Purpose::kSample || options_.sample;
      GP_ASSIGN_OR_RETURN(table_, WriteModel(options_, priors, how_, call_));
      text = call_.formula->text;
      Integrate(call_.formula->integrate);
    }
    call_.definition.source = *std::move(text);
    const absl::StatusOr<Inspection> model = call_.client.Inspect(call_.definition.source);
    if (absl::IsInvalidArgument(model.status()) && IsInputFile(options_.model_file))
      return Misplaced(options_.model_file);
    GP_ASSIGN_OR_RETURN(call_.model, model);
    GP_RETURN_IF_ERROR(ChooseNames());
    GP_ASSIGN_OR_RETURN(Contents files, Read());
    GP_RETURN_IF_ERROR(CheckShardRows(files));
    Distribute(std::move(files));
    return std::move(call_);
  }

 private:
  bool predicts() const { return purpose_ == Purpose::kPredict; }
  bool has_table() const { return call_.formula && !predicts(); }
  // The modes of what is integrated out depend on all the data.
  bool may_skip_target() const {
    return predicts() || (purpose_ == Purpose::kEvaluate && !call_.request.outputs.empty() &&
                          !options_.hessian && call_.definition.integrate.empty());
  }

  void Integrate(const std::vector<std::string>& names) {
    std::vector<std::string>& integrate = call_.definition.integrate;
    for (const std::string& name : names) {
      if (!absl::c_linear_search(integrate, name)) integrate.push_back(name);
    }
  }

  // New rows are read as the fitted ones were, and by default go through the same model.
  absl::Status FollowFit(std::optional<std::string>& text) {
    GP_ASSIGN_OR_RETURN(const FitRecord fit, FindFit(options_.inputs, how_));
    if (options_.formula && !fit.formula)
      return Invalid("to predict with a formula, give the JSON of its fit among --inputs");
    if (!text && fit.model.empty())
      return Invalid("give a MODEL file, or its text with -e, or the JSON of a fit that has it");
    if (text.value_or(fit.model) == fit.model) call_.formula = fit.formula;
    if (!text) text = fit.model;
    Integrate(fit.integrated);
    drops_missing_ = drops_missing_ || fit.drops_missing;
    return absl::OkStatus();
  }

  absl::Status ChooseNames() {
    const Inspection& model = call_.model;
    std::vector<std::string>& outputs = call_.request.outputs;
    if (predicts() && outputs.empty()) {
      outputs = call_.formula
                    ? std::vector{call_.formula->link_output, call_.formula->response_output}
                    : model.outputs;
      std::erase(outputs, "");
      outputs.erase(std::ranges::unique(outputs).begin(), outputs.end());
    }
    if (predicts() && outputs.empty()) {
      return Invalid(
          "the model has nothing to predict: add a line such as `output mean = exp(eta)`");
    }
    required_ = NamesIn(model, purpose_ == Purpose::kEvaluate);
    required_.erase(options_.weights);  // A job makes them.
    if (may_skip_target()) {
      GP_ASSIGN_OR_RETURN(
          const Inspection needed,
          call_.client.Inspect(call_.definition.source, outputs, call_.definition.integrate));
      required_ = NamesIn(needed, true);
      how_.extended = {needed.takes_new_labels.begin(), needed.takes_new_labels.end()};
    }
    wanted_ = predicts() ? required_ : NamesIn(model, true);
    for (const std::string& name : options_.wrt) {
      if (wanted_.contains(name)) continue;
      return Invalid("--wrt names ", Quoted(name), ", but the model has ",
                     ListNames({wanted_.begin(), wanted_.end()}));
    }
    for (Names* names : {&wanted_, &required_}) {
      if (!options_.seed_input.empty()) names->insert(options_.seed_input);
      if (!options_.cluster.empty()) names->insert(options_.cluster);
      std::erase_if(*names, [&](const std::string& name) {
        return table_.columns.arrays.contains(name) ||
               (options_.population && how_.extended.contains(name)) ||
               (!predicts() && absl::c_linear_search(call_.definition.integrate, name));
      });
    }
    how_.recoded = {model.only_groups.begin(), model.only_groups.end()};
    return absl::OkStatus();
  }

  absl::StatusOr<Contents> Read() {
    absl::StatusOr<Contents> read = ReadInputs(table_.other_inputs, wanted_, required_, how_);
    for (const std::string& groups : how_.extended) {
      if (absl::StartsWith(read.status().message(), "the model needs " + Quoted(groups)))
        return Invalid(read.status().message(), "\nWith --population, the rows need no groups");
    }
    GP_ASSIGN_OR_RETURN(Contents files, std::move(read));
    for (const auto& [column, labels] : files.labels) {
      if (predicts() && call_.formula && !files.fit->labels.contains(column))
        return Invalid(Quoted(column), " holds text, but was fitted with numbers");
    }
    WarnAll(files.warnings);
    if (has_table()) {
      files.arrays.merge(table_.columns.arrays);
      files.labels = std::move(table_.columns.labels);
      return files;
    }
    const Names own = NamesIn(call_.model, false);
    if (drops_missing_) {
      Names data = own;
      data.insert(options_.cluster);
      GP_RETURN_IF_ERROR(call_.DropMissing(data, files, /*may_drop_all=*/predicts()));
      if (!files.fit) DropUnusedLabels(data, /*together=*/true, files);
    }
    if (!options_.cluster.empty()) call_.clusters = files.arrays.at(options_.cluster);
    if (!own.contains(options_.cluster)) files.labels.erase(options_.cluster);
    return files;
  }

  absl::Status CheckShardRows(const Contents& files) const {
    for (const std::string& name : options_.shard_rows) {
      if (!absl::c_linear_search(files.names, name) &&
          !absl::c_linear_search(table_.columns.names, name))
        return Invalid("--shard-rows names ", Quoted(name), ", which no --inputs gives");
    }
    return absl::OkStatus();
  }

  void Distribute(Contents files) {
    std::vector<std::string> absent;
    for (const std::string& name : wanted_) {
      if (may_skip_target() && !files.arrays.contains(name)) absent.push_back(name);
    }
    if (!absent.empty()) {
      Warn(absl::StrCat("no --inputs gives ", ListNames(absent),
                        ", so only the outputs are computed"));
    }
    Request& request = call_.request;
    request.skip_value = predicts() || !absent.empty();
    request.gradient = !request.skip_value;
    if (!options_.seed_input.empty()) request.seed = files.arrays.at(options_.seed_input);
    call_.labels = std::move(files.labels);
    call_.columns = std::move(files.columns);
    call_.missing = std::move(files.missing);

    // With `fitted` the server integrates nothing, so a fit's JSON is then only a point.
    const bool as_fitted = files.fit && call_.definition.integrate.empty() && !has_table();
    FitRecord fit = std::move(files.fit).value_or(FitRecord());
    if (as_fitted || request.skip_value) call_.definition.fitted = std::move(fit.fitted);
    call_.uncertainty = std::move(fit.uncertainty);

    for (const auto& [name, role] : call_.model.names) {
      const auto found = files.arrays.find(name);
      if (found == files.arrays.end()) continue;
      const bool fixed = IsFixed(name, role, found->second, options_);
      if (fixed && role == Role::kFree && options_.wrt.empty() && found->second.shape().empty()) {
        Warn(absl::StrCat(Quoted(name), " has no decimal point, so it is held fixed; --wrt says ",
                          "what to differentiate by"));
      }
      (fixed ? call_.definition.data : request.inputs)[name] =
          ShardIfAsked(options_, name, found->second);
    }
  }

  const Options& options_;
  const Purpose purpose_;
  Call call_;
  FormulaTable table_;  // Empty without a formula.
  FileTexts texts_;
  InputOptions how_ = InputOptionsFor(options_, call_.client);
  bool drops_missing_ = options_.drop_missing;
  Names wanted_;
  Names required_;
};

}  // namespace

absl::StatusOr<Call> PrepareCall(const Options& options, Purpose purpose) {
  GP_ASSIGN_OR_RETURN(std::optional<std::string> text, ReadModel(options, purpose));
  GP_ASSIGN_OR_RETURN(Client client, ConnectFor(options));
  return Preparation(options, purpose, std::move(client)).Run(std::move(text));
}

absl::StatusOr<Definition> NewRows(const Call& call, const Options& options) {
  Names data;
  for (const auto& [name, array] : call.definition.data) data.insert(name);
  const InputOptions how = {
      .recoded = {call.model.only_groups.begin(), call.model.only_groups.end()},
      .numbered_header = options.numbered_header,
      .fit = FitRecord{call.labels, call.columns}};
  GP_ASSIGN_OR_RETURN(Contents files, ReadInputs(options.new_rows, data, {}, how));
  WarnAll(files.warnings);
  WarnOfMissing(files.missing);
  Definition definition = call.definition;
  definition.data = std::move(files.arrays);
  return definition;
}

}  // namespace gradport::client
