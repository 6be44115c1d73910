#include "client/cpp/sample_wire.h"

#include "core/base/status.h"

namespace gradport::client {

static_assert(static_cast<int>(SampleRequest::Metric::kLowRank) == v1::SampleRequest::Metric_MAX);

void PutQuantities(const Quantities& quantities, v1::Quantities& message) {
  message.mutable_outputs()->Assign(quantities.outputs.begin(), quantities.outputs.end());
  message.set_log_likelihood(quantities.log_likelihood);
  message.set_predictive(quantities.predictive);
}

absl::Status PutSampleRequest(const SampleRequest& request, Encoder& encoder,
                              v1::SampleRequest& message) {
  message.set_chains(request.chains);
  if (request.warmup) message.set_warmup(*request.warmup);
  message.set_draws(request.draws);
  message.set_thin(request.thin);
  message.set_seed(request.seed);
  message.set_target_accept(request.target_accept);
  message.set_max_tree_depth(request.max_tree_depth);
  message.set_metric(static_cast<v1::SampleRequest::Metric>(request.metric));
  message.mutable_keep()->Assign(request.keep.begin(), request.keep.end());
  message.set_flat(request.flat);
  EncodeReports(request.reports, *message.mutable_reports());
  PutQuantities(request.quantities, *message.mutable_quantities());
  if (request.chain_starts.given())
    GP_RETURN_IF_ERROR(encoder.Put(request.chain_starts, *message.mutable_chain_starts()));
  GP_RETURN_IF_ERROR(encoder.Put(request.start, *message.mutable_start()));
  return encoder.Put(request.inputs, *message.mutable_inputs());
}

Draws Decode(v1::Draws& message, Remote& remote) {
  const auto of_one_chain = [&](v1::Array& array) {
    Shape shape = {1};
    shape.insert(shape.end(), array.shape().begin(), array.shape().end());
    array.mutable_shape()->Assign(shape.begin(), shape.end());
    return Decode(array, remote);
  };
  const auto named = [&](ArrayMap* messages) {
    NamedArrays arrays;
    for (auto& [name, array] : *messages) arrays[name] = of_one_chain(array);
    return arrays;
  };
  return {.parameters = named(message.mutable_parameters()),
          .stats = named(message.mutable_stats()),
          .flat = message.has_flat() ? of_one_chain(*message.mutable_flat()) : Array(),
          .outputs = named(message.mutable_outputs()),
          .log_likelihood = named(message.mutable_log_likelihood()),
          .predictive = named(message.mutable_predictive()),
          .observed = Decode(*message.mutable_observed(), remote)};
}

SampleSummary Decode(v1::SampleSummary& message, Remote& remote) {
  SampleSummary summary = {
      .probabilities = {message.probabilities().begin(), message.probabilities().end()},
      .e_bfmi = {message.e_bfmi().begin(), message.e_bfmi().end()},
      .divergences = message.divergences(),
      .at_max_tree_depth = message.at_max_tree_depth(),
      .warnings = {message.warnings().begin(), message.warnings().end()},
      .gradients = message.gradients(),
      .seconds = message.seconds(),
      .device = message.device()};
  for (v1::SampleSummary::Variable& variable : *message.mutable_variables()) {
    summary.variables.push_back({.name = variable.name(),
                                 .mean = Decode(*variable.mutable_mean(), remote),
                                 .sd = Decode(*variable.mutable_sd(), remote),
                                 .mcse = Decode(*variable.mutable_mcse(), remote),
                                 .r_hat = Decode(*variable.mutable_r_hat(), remote),
                                 .ess_bulk = Decode(*variable.mutable_ess_bulk(), remote),
                                 .ess_tail = Decode(*variable.mutable_ess_tail(), remote)});
    for (v1::Array& quantile : *variable.mutable_quantiles())
      summary.variables.back().quantiles.push_back(Decode(quantile, remote));
  }
  return summary;
}

SampleProgress Decode(const v1::SampleProgress& message) {
  return {.finished = message.finished(),
          .total = message.total(),
          .warming_up = message.warming_up(),
          .divergences = message.divergences(),
          .gradients = message.gradients(),
          .seconds = message.seconds(),
          .seconds_left = message.seconds_left()};
}

}  // namespace gradport::client
