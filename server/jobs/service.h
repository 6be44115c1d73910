#pragma once

#include <filesystem>
#include <optional>

#include "gradport/v1/jobs.grpc.pb.h"
#include "server/access/gate.h"
#include "server/jobs/runner.h"

namespace gradport::jobs {

// The calls of jobs.proto. They are refused until a folder is open.
class Service final : public v1::Jobs::Service {
 public:
  using Context = grpc::ServerContext;

  explicit Service(Gate& gate) : gate_(gate) {}

  absl::Status Open(const std::filesystem::path& state_dir, Tenants& tenants,
                    const Activity& callers);
  // Leaves the running job for the next server, and ends every Watch.
  void Stop();

  grpc::Status Submit(Context* context, const v1::JobRequest* request, v1::Job* reply) final;
  grpc::Status Get(Context* context, const v1::JobId* request, v1::Job* reply) final;
  grpc::Status List(Context* context, const v1::ListJobsRequest* request,
                    v1::ListJobsResponse* reply) final;
  grpc::Status Watch(Context* context, const v1::JobId* request,
                     grpc::ServerWriter<v1::Job>* writer) final;
  grpc::Status Fetch(Context* context, const v1::FetchRequest* request,
                     grpc::ServerWriter<v1::ArrayChunk>* writer) final;
  grpc::Status Summarize(Context* context, const v1::JobId* request,
                         v1::SampleSummary* reply) final;
  grpc::Status Cancel(Context* context, const v1::JobId* request, v1::Job* reply) final;
  grpc::Status Delete(Context* context, const v1::JobId* request,
                      v1::DeleteJobResponse* reply) final;

 private:
  grpc::Status Answer(Context* context, const char* method, Gate::Load load, Gate::Handler handler);

  Gate& gate_;
  std::optional<Folder> folder_;
  std::optional<Runner> runner_;
  std::atomic<bool> stopping_ = false;
};

}  // namespace gradport::jobs
