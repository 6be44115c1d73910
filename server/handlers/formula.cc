// Writes the model that a formula stands for.

#include "core/formula/formula.h"

#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/language/parser.h"
#include "server/handlers/handlers.h"
#include "server/wire/legend.h"
#include "server/wire/model.h"

namespace gradport {
namespace {

// Counts the arrays that writing a model brings to the host, where it keeps most of them.
class HostBytes {
 public:
  explicit HostBytes(Limit limit) : limit_(limit) {}

  absl::Status Add(const ArrayType& type) {
    bytes_ += static_cast<double>(type.bytes());
    return limit_.Check(bytes_, "bytes of host memory for the formula's columns and terms");
  }

 private:
  const Limit limit_;
  double bytes_ = 0;
};

absl::StatusOr<std::vector<HostArray>> OutputsOfText(const std::string& text, const BoundData& data,
                                                     HostBytes& held) {
  GP_ASSIGN_OR_RETURN(FlatGraph source, Parse(text, data.limits));
  Query query;
  for (const FlatOutput& output : source.outputs) query.outputs.push_back(output.name);
  GP_ASSIGN_OR_RETURN(const auto model, Model::Create(std::move(source), data));
  GP_ASSIGN_OR_RETURN(const auto evaluator, model->Prepare(query));
  for (const Caption& caption : evaluator->captions()) GP_RETURN_IF_ERROR(held.Add(caption.type));
  GP_ASSIGN_OR_RETURN(Evaluation evaluation, evaluator->Run({}));
  if (!evaluation.failures.empty()) return Invalid(evaluation.failures[0].message);
  std::vector<HostArray> arrays;
  for (const std::string& name : query.outputs) {
    const auto caption = std::ranges::find(evaluator->captions(), name, &Caption::of);
    Result& result = evaluation.results[caption - evaluator->captions().begin()];
    arrays.push_back(std::get<HostArray>(std::move(result)));
  }
  return arrays;
}

absl::Status AddColumn(const std::string& name, const v1::Array& array, Tenant& tenant,
                       BoundData& data) {
  if (array.has_csr()) return Invalid("a formula cannot use a sparse matrix");
  GP_ASSIGN_OR_RETURN(data.arrays[name], ReadResident(array, tenant));
  GP_ASSIGN_OR_RETURN(data.legends[name], ReadLegend(array, tenant));
  return absl::OkStatus();
}

void WriteFormulaModel(const formula::Written& written, v1::FormulaResponse& reply) {
  const auto copy = [](const std::vector<std::string>& texts, auto* field) {
    field->Assign(texts.begin(), texts.end());
  };
  reply.set_text(written.text);
  reply.set_link_output(written.link_output);
  reply.set_response_output(written.response_output);
  copy(written.integrate, reply.mutable_integrate());
  copy(written.aliased, reply.mutable_aliased());
  copy(written.priors, reply.mutable_priors());
  copy(written.warnings, reply.mutable_warnings());
  if (!written.aliased.empty()) {
    constexpr size_t kShown = 20;
    reply.add_warnings(
        absl::StrCat("these coefficients are left out, as others determine them: ",
                     absl::StrJoin(absl::MakeConstSpan(written.aliased).subspan(0, kShown), ", "),
                     written.aliased.size() > kShown ? ", ..." : ""));
  }
  for (const auto& [section, array, names] : written.reports) {
    v1::FormulaResponse::Report& report = *reply.add_reports();
    report.set_section(section);
    report.set_array(array);
    copy(names, report.mutable_names());
  }
}

}  // namespace

absl::Status Handle(Tenant& tenant, const v1::FormulaRequest& request, v1::FormulaResponse& reply) {
  const formula::Request wanted = {.formula = request.formula(),
                                   .family = request.family(),
                                   .link = request.link(),
                                   .case_weights = request.case_weights(),
                                   .zero_inflation = request.zero_inflation(),
                                   .dispersion = request.dispersion(),
                                   .reml = request.reml(),
                                   .priors = request.priors(),
                                   .header = {request.header().begin(), request.header().end()}};
  const ModelLimits& limits = tenant.limits.model;
  GP_ASSIGN_OR_RETURN(const formula::Columns columns, formula::ColumnsInUse(wanted, limits));
  reply.mutable_columns()->Assign(columns.all.begin(), columns.all.end());
  reply.mutable_predictors()->Assign(columns.predictors.begin(), columns.predictors.end());
  if (request.data().empty()) return absl::OkStatus();

  BoundData data = {.device = &tenant.device, .limits = limits};
  HostBytes held(tenant.limits.sampler_bytes);
  formula::Table table = {
      .read =
          [&](const std::string& name) { return Download(tenant.device, *data.arrays.at(name)); },
      .evaluate = [&](const std::string& text) { return OutputsOfText(text, data, held); }};
  for (const std::string& name : columns.all) {
    const auto given = request.data().find(name);
    if (given == request.data().end()) continue;
    GP_RETURN_IF_ERROR(At(AddColumn(name, given->second, tenant, data), "data `", name, "`"));
    GP_RETURN_IF_ERROR(held.Add(data.arrays[name]->type));
    table.columns[name] = {data.arrays[name]->type, data.legends[name]};
  }
  GP_ASSIGN_OR_RETURN(const formula::Written written, formula::Write(wanted, table, limits));
  WriteFormulaModel(written, reply);
  return tenant.limits.message_bytes.Check(reply.ByteSizeLong(), "bytes in the reply");
}

}  // namespace gradport
