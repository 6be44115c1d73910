#include "server/jobs/service.h"

#include <google/protobuf/util/message_differencer.h>

#include "core/base/status.h"
#include "server/jobs/disk.h"
#include "server/jobs/fetch.h"
#include "server/jobs/summary.h"

namespace gradport::jobs {
namespace {

using Load = Gate::Load;

template <typename T>
absl::Status Assign(absl::StatusOr<T> result, T* reply) {
  GP_ASSIGN_OR_RETURN(*reply, std::move(result));
  return absl::OkStatus();
}

}  // namespace

absl::Status Service::Open(const std::filesystem::path& state_dir, Tenants& tenants,
                           const Activity& callers) {
  const absl::Status status = WithDisk(state_dir, [&] {
    runner_.emplace(folder_.emplace(state_dir), tenants, callers);
    return absl::OkStatus();
  });
  return At(status, "cannot use ", state_dir.string());
}

void Service::Stop() {
  stopping_ = true;
  if (runner_) runner_->Stop();
}

grpc::Status Service::Submit(Context* context, const v1::JobRequest* request, v1::Job* reply) {
  return Answer(context, "Jobs.Submit", Load::kQueue, [&](Tenant& tenant) {
    GP_ASSIGN_OR_RETURN(*reply, folder_->Submit(tenant, *request));
    runner_->Wake();
    return absl::OkStatus();
  });
}

grpc::Status Service::Get(Context* context, const v1::JobId* request, v1::Job* reply) {
  return Answer(context, "Jobs.Get", Load::kNone,
                [&](Tenant& tenant) { return Assign(folder_->Get(tenant, request->id()), reply); });
}

grpc::Status Service::List(Context* context, const v1::ListJobsRequest* request,
                           v1::ListJobsResponse* reply) {
  return Answer(context, "Jobs.List", Load::kQueue,
                [&](Tenant& tenant) { return Assign(folder_->List(tenant, *request), reply); });
}

grpc::Status Service::Watch(Context* context, const v1::JobId* request,
                            grpc::ServerWriter<v1::Job>* writer) {
  return Answer(context, "Jobs.Watch", Load::kStream, [&](Tenant& tenant) {
    for (v1::Job sent; !stopping_ && !context->IsCancelled();) {
      GP_ASSIGN_OR_RETURN(const v1::Job job, folder_->Get(tenant, request->id()));
      if (!google::protobuf::util::MessageDifferencer::Equals(job, sent)) writer->Write(sent = job);
      if (HasEnded(job)) return absl::OkStatus();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return absl::UnavailableError("the server is stopping; the job goes on when it is back");
  });
}

grpc::Status Service::Fetch(Context* context, const v1::FetchRequest* request,
                            grpc::ServerWriter<v1::ArrayChunk>* writer) {
  const auto write = [&](const v1::ArrayChunk& chunk) { return writer->Write(chunk); };
  return Answer(context, "Jobs.Fetch", Load::kQueue,
                [&](Tenant& tenant) { return SendResult(*folder_, tenant, *request, write); });
}

grpc::Status Service::Summarize(Context* context, const v1::JobId* request,
                                v1::SampleSummary* reply) {
  return Answer(context, "Jobs.Summarize", Load::kQueue, [&](Tenant& tenant) {
    return SummarizeDraws(*folder_, tenant, request->id(), *reply);
  });
}

grpc::Status Service::Cancel(Context* context, const v1::JobId* request, v1::Job* reply) {
  return Answer(context, "Jobs.Cancel", Load::kNone, [&](Tenant& tenant) {
    GP_RETURN_IF_ERROR(folder_->Cancel(tenant, request->id()));
    runner_->Abandon(request->id());
    runner_->Wake();
    return Assign(folder_->Get(tenant, request->id()), reply);
  });
}

grpc::Status Service::Delete(Context* context, const v1::JobId* request,
                             v1::DeleteJobResponse* /*reply*/) {
  return Answer(context, "Jobs.Delete", Load::kQueue, [&](Tenant& tenant) {
    GP_RETURN_IF_ERROR(folder_->Delete(tenant, request->id()));
    runner_->Abandon(request->id());
    return absl::OkStatus();
  });
}

grpc::Status Service::Answer(Context* context, const char* method, Load load,
                             Gate::Handler handler) {
  return gate_.Answer(*context, method, load, [&](Tenant& tenant) {
    if (folder_) return WithDisk(folder_->path(), [&] { return handler(tenant); });
    return absl::FailedPreconditionError("this server keeps no jobs: start it with --state-dir");
  });
}

}  // namespace gradport::jobs
