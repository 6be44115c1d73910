#include "server/jobs/service.h"

#include <google/protobuf/util/message_differencer.h>

#include "core/base/status.h"
#include "server/errors.h"
#include "server/grpc_status.h"

namespace gradport::jobs {
namespace {

template <typename T>
absl::Status Assign(absl::StatusOr<T> result, T* reply) {
  GP_ASSIGN_OR_RETURN(*reply, std::move(result));
  return absl::OkStatus();
}

}  // namespace

absl::Status Service::Open(const std::filesystem::path& state_dir, int64_t quota_bytes,
                           Tenant& tenant, const Activity& callers) {
  const absl::Status status = WithDisk([&] {
    runner_.emplace(folder_.emplace(state_dir, quota_bytes, tenant), tenant, callers);
    return absl::OkStatus();
  });
  return status.ok() ? status : At(status, "cannot use ", state_dir.string());
}

void Service::Stop() {
  stopping_ = true;
  if (runner_) runner_->Stop();
}

grpc::Status Service::Submit(Context* /*context*/, const v1::JobRequest* request, v1::Job* reply) {
  return Answer([&] {
    GP_ASSIGN_OR_RETURN(*reply, folder_->Submit(*request));
    runner_->Wake();
    return absl::OkStatus();
  });
}

grpc::Status Service::Get(Context* /*context*/, const v1::JobId* request, v1::Job* reply) {
  return Answer([&] { return Assign(folder_->Get(request->id()), reply); });
}

grpc::Status Service::List(Context* /*context*/, const v1::ListJobsRequest* request,
                           v1::ListJobsResponse* reply) {
  return Answer([&] { return Assign(folder_->List(*request), reply); });
}

grpc::Status Service::Watch(Context* context, const v1::JobId* request,
                            grpc::ServerWriter<v1::Job>* writer) {
  return Answer([&] {
    for (v1::Job sent; !stopping_ && !context->IsCancelled();) {
      GP_ASSIGN_OR_RETURN(const v1::Job job, folder_->Get(request->id()));
      if (!google::protobuf::util::MessageDifferencer::Equals(job, sent)) writer->Write(sent = job);
      if (HasEnded(job)) return absl::OkStatus();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return absl::UnavailableError("the server is stopping; the job goes on when it is back");
  });
}

grpc::Status Service::Fetch(Context* /*context*/, const v1::FetchRequest* request,
                            grpc::ServerWriter<v1::ArrayChunk>* writer) {
  const auto write = [&](const v1::ArrayChunk& chunk) { return writer->Write(chunk); };
  return Answer([&] { return folder_->Fetch(*request, write); });
}

grpc::Status Service::Cancel(Context* /*context*/, const v1::JobId* request, v1::Job* reply) {
  return Answer([&] {
    folder_->Update(request->id(),
                    [](Record& record) { record.job.set_state(v1::Job::STATE_CANCELLED); });
    runner_->Abandon(request->id());
    return Assign(folder_->Get(request->id()), reply);
  });
}

grpc::Status Service::Delete(Context* /*context*/, const v1::JobId* request,
                             v1::DeleteJobResponse* /*reply*/) {
  return Answer([&] {
    GP_RETURN_IF_ERROR(folder_->Delete(request->id()));
    runner_->Abandon(request->id());
    return absl::OkStatus();
  });
}

grpc::Status Service::Answer(absl::FunctionRef<absl::Status()> handler) {
  if (folder_) return ToGrpc(WithDisk(handler));
  return {grpc::FAILED_PRECONDITION, "this server keeps no jobs: start it with --state-dir"};
}

}  // namespace gradport::jobs
