#include "server/jobs/summary.h"

#include <map>
#include <vector>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/inference/sampling/warnings.h"
#include "server/jobs/fetch.h"
#include "server/wire/reports.h"
#include "server/wire/sample.h"

namespace gradport::jobs {
namespace {

using Variables = std::vector<sampling::Variable>;

Variables ColumnsOf(const google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>& messages) {
  Variables variables;
  for (const v1::ModelInfo::Parameter& each : messages) {
    variables.push_back(
        {each.name(), {DType::kFloat64, Shape(each.shape().begin(), each.shape().end())}});
  }
  return variables;
}

inference::ElementNames NamesIn(const v1::Job& job) {
  inference::ElementNames names;
  names.Override(CoefficientNames(job.reports()));
  for (const auto* arrays : {&job.parameters(), &job.outputs()}) {
    for (const v1::ModelInfo::Parameter& array : *arrays) {
      for (const v1::ModelInfo::Axis& axis : array.axes())
        names.AddAxis(array.name(), {.names = {axis.names().begin(), axis.names().end()}});
    }
  }
  return names;
}

// Adds one chain's part of `rows`, where each draw of each chain has `variables` side by side.
void Extract(absl::string_view rows, const Variables& variables, int chains, int chain,
             int64_t count, sampling::Arrays& arrays) {
  const size_t stride = rows.size() / count;
  size_t offset = stride / chains * chain;
  for (const auto& [name, type] : variables) {
    HostArray& array = arrays[name] = {{type.dtype, Joined({count}, type.shape)}};
    for (int64_t draw = 0; draw < count; ++draw) {
      absl::StrAppend(&array.bytes, rows.substr(draw * stride + offset, type.bytes()));
    }
    offset += type.bytes();
  }
}

}  // namespace

absl::Status SummarizeDraws(Folder& folder, Tenant& tenant, const std::string& id,
                            v1::SampleSummary& reply) {
  using sampling::Draws;
  GP_ASSIGN_OR_RETURN(const v1::Job job, folder.Get(tenant, id));
  if (job.kind() != "sample") return Invalid("only a job that samples has a summary");
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Results> results, folder.OpenResults(job));
  GP_ASSIGN_OR_RETURN(const auto options,
                      ReadSampleOptions(folder.RequestOf(id).sample(), tenant.limits));
  const int chains = options.settings.chains;
  const sampling::Layout layout = {ColumnsOf(job.parameters()), ColumnsOf(job.outputs())};
  GP_ASSIGN_OR_RETURN(
      sampling::Summarizer summarizer,
      sampling::Summarizer::Create(layout, options.settings, options.limits, job.finished_items()));

  // What each result holds, and where that goes.
  std::map<std::string, std::pair<Variables, sampling::Arrays Draws::*>> contents = {
      {"draws", {layout.parameters, &Draws::parameters}},
      {"outputs", {layout.outputs, &Draws::outputs}}};
  for (const auto& [name, none] : sampling::StatsOf({})) {
    contents[name] = {{{name, {none.type.dtype}}}, &Draws::stats};
  }
  Mender mender(folder, tenant, job, *results);
  for (int64_t chunk = 0; chunk < results->finished_chunks(); ++chunk) {
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    const int64_t count = results->ItemsIn(chunk);
    std::vector<Draws> by_chain;
    by_chain.reserve(chains);
    for (int chain = 0; chain < chains; ++chain) {
      by_chain.push_back({chain, chunk * job.chunk_size(), count});
    }
    for (const auto& [name, content] : contents) {
      std::string rows;  // A result with no columns is not stored.
      if (job.results().contains(name)) {
        GP_ASSIGN_OR_RETURN(rows, mender.Read(name, chunk, 1));
      }
      for (Draws& draws : by_chain) {
        Extract(rows, content.first, chains, draws.chain, count, draws.*content.second);
      }
    }
    for (const Draws& draws : by_chain) GP_RETURN_IF_ERROR(summarizer.Add(draws));
  }
  GP_ASSIGN_OR_RETURN(sampling::Summary summary, summarizer.Finish());
  const v1::Job::Sampling& noted = job.sampling();
  if (job.finished_items() == job.items() && noted.has_divergences()) {  // Thinning hides none.
    summary.transitions = chains * options.settings.draws;
    summary.divergences = noted.divergences();
    summary.at_max_tree_depth = noted.at_max_tree_depth();
  }
  std::vector<std::string> warnings = WarningsOf(summary, options.settings, NamesIn(job));
  warnings.insert(warnings.end(), noted.warnings().begin(), noted.warnings().end());
  WriteSummary(summary, warnings, /*numbers=*/false, tenant, reply);
  return absl::OkStatus();
}

}  // namespace gradport::jobs
