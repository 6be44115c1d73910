// The calls of Model that deal in posterior draws.
#include <optional>
#include <utility>

#include "client/cpp/connection.h"
#include "client/cpp/draw_chunks.h"
#include "client/cpp/sample_wire.h"
#include "gradport/client.h"

namespace gradport::client {

absl::StatusOr<SampleSummary> Model::StreamDraws(const SampleRequest& request,
                                                 const DrawsListener& take,
                                                 const ProgressListener& progress) const {
  v1::SampleRequest message;
  message.set_model(*handle_);
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(PutSampleRequest(request, encoder, message));
  if (const Model* rows = request.quantities.new_rows)
    message.mutable_quantities()->set_new_rows(*rows->handle_);

  Connection::Context context(*connection_);
  const auto reader = connection_->stub().Sample(&context, message);
  const auto pass_on = [&](v1::SampleResponse& event) {
    if (event.has_progress()) return !progress || progress(Decode(event.progress()));
    if (!event.has_draws() || !take) return true;
    v1::Draws& chunk = *event.mutable_draws();
    return take(chunk.chain(), chunk.first(), Decode(chunk, *connection_));
  };
  v1::SampleResponse event;
  while (reader->Read(&event)) {
    if (pass_on(event)) continue;
    context.TryCancel();
    return absl::CancelledError("sampling was cancelled");
  }
  GP_RETURN_IF_ERROR(connection_->Check(reader->Finish(), "Sample"));
  if (!event.has_summary()) return absl::InternalError("sampling ended without a summary");
  return Decode(*event.mutable_summary(), *connection_);
}

absl::StatusOr<SampleResult> Model::Sample(const SampleRequest& request,
                                           const ProgressListener& progress) const {
  DrawGatherer gatherer;
  const auto gather = [&](int chain, int64_t, Draws chunk) {
    gatherer.Add(chain, std::move(chunk));
    return true;
  };
  std::optional<SampleProgress> stopped_at;
  const auto watch = [&](const SampleProgress& now) {
    if (stopped_at || (progress && !progress(now))) stopped_at = now;
    // Draws travel in batches, so the first may still be on their way.
    return !stopped_at || (gatherer.empty() && !now.warming_up);
  };
  absl::StatusOr<SampleSummary> summary = StreamDraws(request, gather, watch);
  if (!stopped_at || !absl::IsCancelled(summary.status())) {
    GP_RETURN_IF_ERROR(summary.status());
    return SampleResult{.draws = std::move(gatherer).Join(), .summary = *std::move(summary)};
  }

  if (gatherer.empty()) return absl::CancelledError("sampling was stopped before its first draw");
  SampleResult result = {.complete = false, .draws = std::move(gatherer).Join()};
  GP_ASSIGN_OR_RETURN(result.summary, Summarize(result.draws, request));
  result.summary.gradients = stopped_at->gradients;
  result.summary.seconds = stopped_at->seconds;
  result.summary.device = info_.device;
  return result;
}

absl::StatusOr<SampleSummary> Model::Summarize(const Draws& draws, SampleRequest sampled) const {
  sampled.start = sampled.inputs = {};
  sampled.chain_starts = {};
  if (sampled.keep.empty()) {
    for (const ModelInfo::Parameter& parameter : info_.parameters) {
      if (draws.parameters.contains(parameter.name)) sampled.keep.push_back(parameter.name);
    }
  }
  if (!draws.stats.empty() && !draws.stats.begin()->second.shape().empty())
    sampled.chains = static_cast<int>(draws.stats.begin()->second.shape()[0]);
  v1::SummarizeRequest message;
  Encoder choices(*connection_);
  GP_RETURN_IF_ERROR(PutSampleRequest(sampled, choices, *message.mutable_sampled()));

  Connection::Context context(*connection_);
  v1::SampleSummary summary;
  const auto writer = connection_->stub().Summarize(&context, &summary);
  bool refused = false;
  const auto send = [&](int chain, int64_t first, int64_t count, const Draws& chunk) {
    v1::Draws& out = *message.mutable_draws();
    out.set_chain(chain);
    out.set_first(first);
    out.set_count(count);
    Encoder encoder(*connection_);
    GP_RETURN_IF_ERROR(encoder.Put(chunk.parameters, *out.mutable_parameters()));
    GP_RETURN_IF_ERROR(encoder.Put(chunk.stats, *out.mutable_stats()));
    GP_RETURN_IF_ERROR(encoder.Put(chunk.outputs, *out.mutable_outputs()));
    refused = !writer->Write(message);
    message.Clear();
    return refused ? absl::AbortedError("the server ended the call") : absl::OkStatus();
  };
  absl::Status sent = ForEachChunk(
      {.parameters = draws.parameters, .stats = draws.stats, .outputs = draws.outputs}, send);
  if (!sent.ok() && !refused) {  // Otherwise Finish says why.
    context.TryCancel();
    return sent;
  }
  writer->WritesDone();
  GP_RETURN_IF_ERROR(connection_->Check(writer->Finish(), "Summarize"));
  return Decode(summary, *connection_);
}

absl::StatusOr<Draws> Model::Generate(const Array& flat, const Quantities& quantities,
                                      const NamedArrays& inputs, uint64_t seed) const {
  if (!flat.given()) return Invalid("there are no flat draws: sample with SampleRequest::flat");
  v1::GenerateRequest message;
  message.set_model(*handle_);
  message.set_seed(seed);
  PutQuantities(quantities, *message.mutable_quantities());
  if (const Model* rows = quantities.new_rows)
    message.mutable_quantities()->set_new_rows(*rows->handle_);
  Encoder held(*connection_);
  GP_RETURN_IF_ERROR(held.Put(inputs, *message.mutable_inputs()));

  DrawGatherer gatherer;
  const auto generate = [&](int chain, int64_t first, int64_t count, const Draws& chunk) {
    message.clear_draws();
    v1::Draws& out = *message.mutable_draws();
    out.set_chain(chain);
    out.set_first(first);
    out.set_count(count);
    Encoder encoder(*connection_);
    GP_RETURN_IF_ERROR(encoder.Put(chunk.flat, *out.mutable_flat()));
    Connection::Context context(*connection_);
    const auto reader = connection_->stub().Generate(&context, message);
    for (v1::Draws reply; reader->Read(&reply);) gatherer.Add(chain, Decode(reply, *connection_));
    return connection_->Check(reader->Finish(), "Generate");
  };
  GP_RETURN_IF_ERROR(ForEachChunk({.flat = flat}, generate));
  return std::move(gatherer).Join();
}

}  // namespace gradport::client
