// The work of each RPC, independent of gRPC. service.proto documents the RPCs. The comments here
// name the file that defines each group.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/local_channel.h"
#include "gradport/v1/service.pb.h"
#include "server/tenants/tenant.h"

namespace gradport {

// info.cc
absl::Status Handle(Tenant& tenant, const v1::GetInfoRequest& request, v1::ServerInfo& reply);
absl::Status Handle(Tenant& tenant, const v1::ListDevicesRequest& request, v1::DeviceList& reply);
// The machine's DeviceList as JSON, for --list-devices. No device needs to be open.
absl::StatusOr<std::string> DevicesAsJson();

// arrays.cc. `read` and `write` return false when the stream has ended.
absl::Status HandleUpload(Tenant& tenant, absl::FunctionRef<bool(v1::ArrayChunk&)> read,
                          v1::Array& reply);
absl::Status HandleDownload(Tenant& tenant, const v1::DownloadRequest& request,
                            absl::FunctionRef<bool(const v1::ArrayChunk&)> write);
absl::Status Handle(Tenant& tenant, const v1::ReleaseRequest& request, v1::ReleaseResponse& reply);

// models.cc
absl::Status Handle(Tenant& tenant, const v1::InspectRequest& request, v1::InspectResponse& reply);
absl::Status Handle(Tenant& tenant, const v1::ModelDefinition& request, v1::ModelInfo& reply);
absl::Status Handle(Tenant& tenant, const v1::GetFittedRequest& request, v1::Fitted& reply);

// evaluations.cc. On a local channel, large results overwrite the request's arrays in `shared`.
absl::Status Handle(Tenant& tenant, const v1::EvaluateRequest& request, v1::EvaluateResponse& reply,
                    SharedMemory* shared = nullptr);
absl::Status Handle(Tenant& tenant, const v1::ExplainRequest& request, v1::Explanation& reply);
absl::Status Handle(Tenant& tenant, const v1::ConstrainRequest& request,
                    v1::ConstrainResponse& reply);
absl::Status Handle(Tenant& tenant, const v1::UnconstrainRequest& request,
                    v1::UnconstrainResponse& reply);

// fit.cc
absl::Status HandleFit(Tenant& tenant, const v1::FitRequest& request,
                       absl::FunctionRef<void(const v1::FitResponse&)> write);

// predict.cc, formula.cc and sample.cc. `read` and `write` return false when the stream has ended.
absl::Status Handle(Tenant& tenant, const v1::PredictRequest& request,
                    absl::FunctionRef<bool(const v1::PredictResponse&)> write);
absl::Status Handle(Tenant& tenant, const v1::FormulaRequest& request, v1::FormulaResponse& reply);
absl::Status Handle(Tenant& tenant, const v1::SampleRequest& request,
                    absl::FunctionRef<bool(const v1::SampleResponse&)> write);
absl::Status Handle(Tenant& tenant, const v1::GenerateRequest& request,
                    absl::FunctionRef<bool(const v1::Draws&)> write);
absl::Status HandleSummarize(Tenant& tenant, absl::FunctionRef<bool(v1::SummarizeRequest&)> read,
                             v1::SampleSummary& reply);

}  // namespace gradport
