#include "gradport/jobs.h"

#include <algorithm>

#include "client/cpp/connection.h"
#include "client/cpp/sample_wire.h"
#include "gradport/v1/jobs.grpc.pb.h"

namespace gradport::client {
namespace {

using JobsStub = v1::Jobs::Stub;

static_assert(static_cast<int>(Job::State::kCancelled) == v1::Job::State_MAX);

v1::JobId IdOf(const std::string& id) {
  v1::JobId message;
  message.set_id(id);
  return message;
}

absl::Status Put(const Evaluations& kind, Encoder& encoder, v1::JobRequest& request) {
  v1::JobRequest::Evaluations& message = *request.mutable_evaluations();
  message.set_log_jacobian(kind.log_jacobian);
  GP_RETURN_IF_ERROR(encoder.Put(kind.points, *message.mutable_points()));
  return encoder.Put(kind.inputs, *message.mutable_inputs());
}

absl::Status Put(const Fits& kind, Encoder& encoder, v1::JobRequest& request) {
  if (kind.starts.given() + (kind.random_starts != 0) + (kind.bootstraps != 0) + (kind.folds != 0) >
      1) {
    return absl::InvalidArgumentError(
        "a job has one of starts, random starts, bootstraps and folds");
  }
  v1::JobRequest::Fits& message = *request.mutable_fits();
  if (kind.starts.given()) GP_RETURN_IF_ERROR(encoder.Put(kind.starts, *message.mutable_starts()));
  if (kind.random_starts != 0) message.set_random_starts(kind.random_starts);
  if (kind.bootstraps != 0) message.set_bootstraps(kind.bootstraps);
  if (kind.folds != 0) message.set_folds(kind.folds);
  message.set_weights(kind.weights);
  message.set_weigh_rows(kind.weigh_rows);
  return encoder.Put(kind.options, *message.mutable_options());
}

absl::Status Put(const SampleRequest& kind, Encoder& encoder, v1::JobRequest& request) {
  if (kind.quantities.new_rows != nullptr) return Invalid("a job cannot take new rows");
  return PutSampleRequest(kind, encoder, *request.mutable_sample());
}

Job DecodeJob(const v1::Job& message) {
  Job job = {.id = message.id(),
             .request_id = message.request_id(),
             .kind = message.kind(),
             .state = static_cast<Job::State>(message.state()),
             .message = message.message(),
             .fingerprint = message.fingerprint(),
             .submitted_unix_seconds = message.submitted_unix_seconds(),
             .all_items = message.all_items(),
             .chunk_size = message.chunk_size(),
             .first_item = message.first_item(),
             .items = message.items(),
             .finished_items = message.finished_items(),
             .parameters = Decode(message.parameters()),
             .repeatable = message.repeatable(),
             .failed_items = message.failed_items(),
             .first_failure = message.first_failure(),
             .warnings = {message.warnings().begin(), message.warnings().end()},
             .outputs = Decode(message.outputs()),
             .observations = Decode(message.observations()),
             .reports = Decode(message.reports())};
  for (const auto& [name, row] : message.results()) job.results.push_back(name);
  std::ranges::sort(job.results);
  for (const v1::Job::Span& span : message.spans()) {
    job.spans.push_back({span.first_item(), span.items(), span.device(), span.driver(),
                         span.version(), span.compute_units()});
  }
  return job;
}

absl::StatusOr<Job> DecodeJob(const absl::StatusOr<v1::Job>& reply) {
  GP_RETURN_IF_ERROR(reply.status());
  return DecodeJob(*reply);
}

}  // namespace

absl::StatusOr<Job> Jobs::Submit(const JobRequest& request) const {
  if (std::holds_alternative<SampleRequest>(request.kind))
    GP_RETURN_IF_ERROR(connection_->Require("sample"));
  if (const Fits* fits = std::get_if<Fits>(&request.kind); fits && !fits->options.outputs.empty())
    GP_RETURN_IF_ERROR(connection_->Require("compute outputs in a job"));
  v1::JobRequest message;
  message.set_request_id(request.request_id);
  message.set_shard(request.shard);
  message.set_shards(request.shards);
  message.set_chunk_size(request.chunk_size);
  message.set_retry(request.retry);
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(request.definition, *message.mutable_definition()));
  GP_RETURN_IF_ERROR(
      std::visit([&](const auto& kind) { return Put(kind, encoder, message); }, request.kind));
  return DecodeJob(connection_->Call(&JobsStub::Submit, message));
}

absl::StatusOr<Job> Jobs::Get(const std::string& id) const {
  return DecodeJob(connection_->Call(&JobsStub::Get, IdOf(id), /*quick=*/true));
}

absl::StatusOr<JobPage> Jobs::List(const std::string& page_token, int page_size) const {
  v1::ListJobsRequest request;
  request.set_page_token(page_token);
  request.set_page_size(page_size);
  GP_ASSIGN_OR_RETURN(const auto reply,
                      connection_->Call(&JobsStub::List, request, /*quick=*/true));
  JobPage page = {{}, reply.next_page_token(), reply.disk_bytes(), reply.quota_bytes()};
  for (const v1::Job& job : reply.jobs()) page.jobs.push_back(DecodeJob(job));
  return page;
}

absl::StatusOr<Job> Jobs::Watch(const std::string& id,
                                const std::function<void(const Job&)>& progress) const {
  JobsStub stub(connection_->channel());
  Connection::Context context(*connection_);
  const auto reader = stub.Watch(&context, IdOf(id));
  Job job;
  for (v1::Job message; reader->Read(&message);) {
    job = DecodeJob(message);
    if (progress) progress(job);
  }
  GP_RETURN_IF_ERROR(connection_->Check(reader->Finish()));
  return job;
}

absl::StatusOr<Array> Jobs::Fetch(const std::string& id, const std::string& result) const {
  v1::FetchRequest request;
  request.set_id(id);
  request.set_result(result);
  JobsStub stub(connection_->channel());
  Connection::Context context(*connection_);
  return connection_->Receive(*stub.Fetch(&context, request));
}

absl::StatusOr<SampleSummary> Jobs::Summarize(const std::string& id) const {
  GP_ASSIGN_OR_RETURN(v1::SampleSummary summary, connection_->Call(&JobsStub::Summarize, IdOf(id)));
  return Decode(summary, *connection_);
}

absl::StatusOr<Job> Jobs::Cancel(const std::string& id) const {
  return DecodeJob(connection_->Call(&JobsStub::Cancel, IdOf(id)));
}

absl::Status Jobs::Delete(const std::string& id) const {
  return connection_->Call(&JobsStub::Delete, IdOf(id)).status();
}

}  // namespace gradport::client
