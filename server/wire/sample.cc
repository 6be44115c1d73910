#include "server/wire/sample.h"

#include <functional>
#include <utility>

#include "core/base/status.h"
#include "server/wire/array.h"

namespace gradport {
namespace {

absl::StatusOr<sampling::Settings> ReadSamplerSettings(const v1::SampleRequest& request) {
  constexpr int64_t kMostChains = 256, kMostDraws = 1'000'000'000'000;
  for (const auto& [field, value, most] :
       {std::tuple<const char*, int64_t, int64_t>{"chains", request.chains(), kMostChains},
        {"warmup", request.warmup(), kMostDraws},
        {"draws", request.draws(), kMostDraws},
        {"thin", request.thin(), kMostDraws},
        {"max_tree_depth", request.max_tree_depth(), sampling::Settings::kDeepestTree}}) {
    if (value < 0) return Invalid(field, " must not be negative");
    if (value > most) return Invalid(field, " must be at most ", most, ", not ", value);
  }
  const bool is_share = request.target_accept() >= 0 && request.target_accept() < 1;  // NaN is not.
  if (!is_share) {
    return Invalid("target_accept must be between 0 and 1, not ", request.target_accept());
  }
  if (!v1::SampleRequest::Metric_IsValid(request.metric())) {
    return Invalid("metric ", request.metric(), " is unknown");
  }
  sampling::Settings settings = {
      .seed = request.seed(), .low_rank = request.metric() == v1::SampleRequest::METRIC_LOW_RANK};
  if (request.chains() > 0) settings.chains = request.chains();
  if (request.has_warmup()) settings.warmup = request.warmup();
  if (request.draws() > 0) settings.draws = request.draws();
  if (request.thin() > 0) settings.thin = request.thin();
  if (request.target_accept() > 0) settings.target_accept = request.target_accept();
  if (request.max_tree_depth() > 0) settings.max_tree_depth = request.max_tree_depth();
  return settings;
}

void WriteDrawn(HostArray array, bool numbers, Tenant& tenant, v1::Array& message) {
  v1::ResultFormat format;
  if (numbers) format.set_encoding(v1::ResultFormat::ENCODING_NUMBERS);
  WriteArray(std::move(array), format, tenant, message);
}

}  // namespace

absl::StatusOr<sampling::SampleOptions> ReadSampleOptions(const v1::SampleRequest& request,
                                                          const Limits& limits) {
  GP_ASSIGN_OR_RETURN(const sampling::Settings settings, ReadSamplerSettings(request));
  GP_RETURN_IF_ERROR(limits.CheckBatch(settings.chains));
  return sampling::SampleOptions{
      .settings = settings,
      .keep = {request.keep().begin(), request.keep().end()},
      .flat = request.flat(),
      .quantities = ReadQuantities(request.quantities()),
      .limits = {limits.message_bytes, limits.sampler_bytes, limits.draws_bytes}};
}

sampling::Quantities ReadQuantities(const v1::Quantities& message) {
  return {.outputs = {message.outputs().begin(), message.outputs().end()},
          .log_likelihood = message.log_likelihood(),
          .predictive = message.predictive()};
}

absl::StatusOr<HostArray> ReadHostArray(const v1::Array& array, absl::string_view field) {
  Scratch scratch;
  const absl::StatusOr<HostView> view = ReadInline(array, scratch);
  if (!view.ok()) return At(view.status(), field);
  return HostArray{view->type, std::string(view->bytes)};
}

absl::StatusOr<sampling::Draws> ReadDraws(const v1::Draws& message) {
  sampling::Draws draws = {message.chain(), message.first(), message.count()};
  for (const auto& [from, to] :
       {std::pair(&message.parameters(), &draws.parameters),
        std::pair(&message.outputs(), &draws.outputs), std::pair(&message.stats(), &draws.stats)}) {
    for (const auto& [name, array] : *from) {
      GP_ASSIGN_OR_RETURN((*to)[name],
                          ReadHostArray(array, absl::StrCat("the draws of `", name, "`")));
    }
  }
  return draws;
}

void WriteProgress(const sampling::Progress& progress, v1::SampleProgress& message) {
  message.set_finished(progress.done.iterations);
  message.set_total(progress.total_iterations);
  message.set_warming_up(progress.warming_up);
  message.set_divergences(progress.done.divergences);
  message.set_gradients(progress.done.gradients);
  message.set_seconds(progress.seconds);
  message.set_seconds_left(progress.seconds_left);
}

void WriteDraws(sampling::Draws draws, bool numbers, Tenant& tenant, v1::Draws& message) {
  message.set_chain(draws.chain);
  message.set_first(draws.first);
  message.set_count(draws.count);
  if (draws.flat) WriteDrawn(*std::move(draws.flat), numbers, tenant, *message.mutable_flat());
  for (const auto& [from, to] : {std::pair(&draws.parameters, message.mutable_parameters()),
                                 std::pair(&draws.stats, message.mutable_stats()),
                                 std::pair(&draws.outputs, message.mutable_outputs()),
                                 std::pair(&draws.log_likelihood, message.mutable_log_likelihood()),
                                 std::pair(&draws.predictive, message.mutable_predictive()),
                                 std::pair(&draws.observed, message.mutable_observed())}) {
    for (auto& [name, array] : *from) WriteDrawn(std::move(array), numbers, tenant, (*to)[name]);
  }
}

void WriteSummary(const sampling::Summary& summary, const std::vector<std::string>& warnings,
                  bool numbers, Tenant& tenant, v1::SampleSummary& message) {
  using sampling::kProbabilities;
  using sampling::Statistics;
  for (const sampling::Summary::Entry& entry : summary.entries) {
    const auto write = [&](auto statistic, v1::Array* array) {
      std::vector<double> values(entry.elements.size());
      std::ranges::transform(entry.elements, values.begin(), statistic);
      WriteDrawn(HostArray::FromDoubles({DType::kFloat64, entry.shape}, values), numbers, tenant,
                 *array);
    };
    v1::SampleSummary::Variable& variable = *message.add_variables();
    variable.set_name(entry.name);
    write(std::mem_fn(&Statistics::mean), variable.mutable_mean());
    write(std::mem_fn(&Statistics::sd), variable.mutable_sd());
    write(std::mem_fn(&Statistics::mcse), variable.mutable_mcse());
    write(std::mem_fn(&Statistics::r_hat), variable.mutable_r_hat());
    write(std::mem_fn(&Statistics::ess_bulk), variable.mutable_ess_bulk());
    write(std::mem_fn(&Statistics::ess_tail), variable.mutable_ess_tail());
    for (size_t k = 0; k < kProbabilities.size(); ++k) {
      write([k](const Statistics& each) { return each.quantiles[k]; }, variable.add_quantiles());
    }
  }
  message.mutable_probabilities()->Assign(kProbabilities.begin(), kProbabilities.end());
  message.mutable_e_bfmi()->Assign(summary.e_bfmi.begin(), summary.e_bfmi.end());
  message.set_divergences(summary.divergences);
  message.set_at_max_tree_depth(summary.at_max_tree_depth);
  message.mutable_warnings()->Add(warnings.begin(), warnings.end());
}

}  // namespace gradport
