// Joins the handlers to gRPC. It uses the synchronous API, so one thread reads a request,
// waits for the device and writes the reply.
#include "server/handlers/service.h"

#include "core/base/status.h"
#include "gradport/v1/service.grpc.pb.h"
#include "server/handlers/handlers.h"

namespace gradport {
namespace {

using Context = grpc::ServerContext;
using Load = Gate::Load;

class Service final : public v1::Gradport::Service {
 public:
  Service(Gate& gate, Activity& activity) : gate_(gate), activity_(activity) {}

#define GP_UNARY(Method, Request, Reply, load)                                                \
  grpc::Status Method(Context* context, const v1::Request* request, v1::Reply* reply) final { \
    return gate_.Answer(*context, #Method, Load::load, [&](Tenant& tenant) {                  \
      return activity_.During([&] { return Handle(tenant, *request, *reply); });              \
    });                                                                                       \
  }
  GP_UNARY(GetInfo, GetInfoRequest, ServerInfo, kNone)
  GP_UNARY(ListDevices, ListDevicesRequest, DeviceList, kQueue)
  GP_UNARY(Release, ReleaseRequest, ReleaseResponse, kNone)
  GP_UNARY(Inspect, InspectRequest, InspectResponse, kQueue)
  GP_UNARY(Compile, ModelDefinition, ModelInfo, kQueue)
  GP_UNARY(Evaluate, EvaluateRequest, EvaluateResponse, kQueue)
  GP_UNARY(Explain, ExplainRequest, Explanation, kQueue)
  GP_UNARY(Constrain, ConstrainRequest, ConstrainResponse, kQueue)
  GP_UNARY(Unconstrain, UnconstrainRequest, UnconstrainResponse, kQueue)
  GP_UNARY(GetFitted, GetFittedRequest, Fitted, kQueue)
  GP_UNARY(Formula, FormulaRequest, FormulaResponse, kQueue)
#undef GP_UNARY

#define GP_REPLIES(Method, Request, Reply)                                           \
  grpc::Status Method(Context* context, const v1::Request* request,                  \
                      grpc::ServerWriter<v1::Reply>* writer) final {                 \
    const auto write = [&](const v1::Reply& reply) { return writer->Write(reply); }; \
    return gate_.Answer(*context, #Method, Load::kQueue, [&](Tenant& tenant) {       \
      return activity_.During([&] { return Handle(tenant, *request, write); });      \
    });                                                                              \
  }
  GP_REPLIES(Predict, PredictRequest, PredictResponse)
  GP_REPLIES(Sample, SampleRequest, SampleResponse)
  GP_REPLIES(Generate, GenerateRequest, Draws)
#undef GP_REPLIES

  grpc::Status Summarize(Context* context, grpc::ServerReader<v1::SummarizeRequest>* reader,
                         v1::SampleSummary* reply) final {
    const auto read = [&](v1::SummarizeRequest& request) { return reader->Read(&request); };
    return gate_.Answer(*context, "Summarize", Load::kQueue,
                        [&](Tenant& tenant) { return HandleSummarize(tenant, read, *reply); });
  }

  grpc::Status Upload(Context* context, grpc::ServerReader<v1::ArrayChunk>* reader,
                      v1::Array* reply) final {
    const auto read = [&](v1::ArrayChunk& chunk) { return reader->Read(&chunk); };
    return gate_.Answer(*context, "Upload", Load::kQueue,
                        [&](Tenant& tenant) { return HandleUpload(tenant, read, *reply); });
  }

  grpc::Status Download(Context* context, const v1::DownloadRequest* request,
                        grpc::ServerWriter<v1::ArrayChunk>* writer) final {
    const auto write = [&](const v1::ArrayChunk& chunk) { return writer->Write(chunk); };
    return gate_.Answer(*context, "Download", Load::kQueue,
                        [&](Tenant& tenant) { return HandleDownload(tenant, *request, write); });
  }

  grpc::Status Fit(Context* context, const v1::FitRequest* request,
                   grpc::ServerWriter<v1::FitResponse>* writer) final {
    const auto write = [&](const v1::FitResponse& reply) { writer->Write(reply); };
    return gate_.Answer(*context, "Fit", Load::kQueue, [&](Tenant& tenant) {
      return activity_.During([&] { return HandleFit(tenant, *request, write); });
    });
  }

  grpc::Status EvaluateStream(
      Context* context,
      grpc::ServerReaderWriter<v1::EvaluateResponse, v1::EvaluateRequest>* stream) final {
    v1::EvaluateRequest request;
    v1::EvaluateResponse reply;
    const auto read = [&] { return stream->Read(&request); };
    return gate_.Converse(*context, "EvaluateStream", read, [&](Tenant& tenant) {
      GP_RETURN_IF_ERROR(activity_.During([&] { return Handle(tenant, request, reply); }));
      if (!stream->Write(reply)) return absl::CancelledError("the client has gone");
      // Freed now, while the client is busy with the reply.
      request.Clear();
      reply.Clear();
      return absl::OkStatus();
    });
  }

 private:
  Gate& gate_;
  Activity& activity_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeService(Gate& gate, Activity& activity) {
  return std::make_unique<Service>(gate, activity);
}

}  // namespace gradport
