// gradport formula, and the flag --formula.
#include "client/cli/formula.h"

#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/algorithm/container.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/missing_rows.h"
#include "client/cli/print.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

// Most of these are names of columns.
std::vector<std::string> WordsOf(const std::string& formula) {
  std::vector<std::string> words = absl::StrSplit(formula, '`');
  for (const absl::string_view word :
       absl::StrSplit(formula, absl::ByAnyChar(" ~+-*/:^|(),`"), absl::SkipEmpty())) {
    if (!absl::ascii_isdigit(word[0])) words.emplace_back(word);
  }
  std::erase(words, "");
  return words;
}

void PrintNotes(const FormulaReply& reply) {
  WarnAll(reply.warnings);
  if (!reply.priors.empty()) std::cerr << "Default priors:\n";
  for (const std::string& prior : reply.priors) std::cerr << "  " << Printable(prior) << '\n';
}

}  // namespace

absl::StatusOr<FormulaTable> WriteModel(const Options& options, bool priors,
                                        const InputOptions& how, Call& call) {
  FormulaRequest request = {.formula = options.formula.value_or(""),
                            .family = options.family,
                            .link = options.link,
                            .case_weights = options.case_weights,
                            .zero_inflation = options.zero_inflation,
                            .dispersion = options.dispersion,
                            .reml = options.reml,
                            .priors = priors};
  GP_ASSIGN_OR_RETURN(request.header, ColumnNames(options.inputs, WordsOf(request.formula), how));
  // A job makes its weights.
  if (!options.weights.empty() && options.weights == options.case_weights &&
      !absl::c_linear_search(request.header, options.weights))
    request.header.push_back(options.weights);
  GP_ASSIGN_OR_RETURN(const FormulaReply outline, call.client.Formula(request));
  Names columns(outline.columns.begin(), outline.columns.end());
  if (!options.cluster.empty()) columns.insert(options.cluster);
  Names required = columns;
  required.erase(options.weights);

  const auto [tables, others] = SplitInputs(options.inputs, columns);
  FormulaTable table = {.other_inputs = others};
  Contents& read = table.columns;
  GP_ASSIGN_OR_RETURN(read, ReadInputs(tables, columns, required, how));
  WarnAll(std::exchange(read.warnings, {}));
  GP_RETURN_IF_ERROR(call.DropMissing(columns, read));
  DropUnusedLabels(columns, /*together=*/false, read);
  if (!options.cluster.empty()) call.clusters = read.arrays.at(options.cluster);
  if (columns.contains(options.weights))
    read.arrays.emplace(options.weights, std::vector<double>(call.kept_rows(), 1));

  for (const std::string& name : outline.columns) {
    absl::StatusOr<Array> uploaded =
        call.client.Upload(ShardIfAsked(options, name, read.arrays.at(name)));
    GP_RETURN_IF_ERROR(At(uploaded.status(), Printable(name)));
    request.data[name] = read.arrays[name] = *std::move(uploaded);
  }
  if (!absl::c_linear_search(outline.columns, options.cluster)) read.labels.erase(options.cluster);
  GP_ASSIGN_OR_RETURN(call.formula, call.client.Formula(request));
  PrintNotes(*call.formula);
  return table;
}

absl::StatusOr<Output> PrintFormula(const Options& options) {
  GP_ASSIGN_OR_RETURN(Client client, ConnectFor(options));
  Call call = {.client = std::move(client)};
  FileTexts texts;
  InputOptions how = InputOptionsFor(options, call.client);
  how.texts = &texts;
  GP_RETURN_IF_ERROR(WriteModel(options, options.priors, how, call).status());
  const FormulaReply& reply = *call.formula;
  if (!options.json) return Output{reply.text};
  return Output{FormatJson({{"text", reply.text},
                            {"columns", reply.columns},
                            {"integrate", reply.integrate},
                            {"aliased", reply.aliased},
                            {"priors", reply.priors},
                            {"rows", call.kept_rows()},
                            {"dropped_rows", call.dropped_rows},
                            {"warnings", reply.warnings}})};
}

}  // namespace gradport::client
