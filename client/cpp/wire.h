// Converts between the library's types and protobuf messages.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/local_channel.h"
#include "gradport/messages.h"
#include "gradport/v1/service.pb.h"

namespace gradport::client {

using ArrayMap = google::protobuf::Map<std::string, v1::Array>;
using ReportList = google::protobuf::RepeatedPtrField<v1::FormulaResponse::Report>;

// The arrays inside one request have at most this many bytes. Any more are uploaded first.
inline constexpr int64_t kMaxInlineBytes = int64_t{64} << 20;

// The calls to a server that conversions have to make.
class Remote {
 public:
  virtual ~Remote() = default;

  virtual absl::StatusOr<Array> Upload(const Array& array) = 0;
  // Fails if the server is of the first release, which would ignore a new field in silence and so
  // answer wrongly. `ability` completes "the server cannot".
  virtual absl::Status Require(absl::string_view ability) = 0;
  // Takes over the reference that a handle in a reply carries.
  virtual std::shared_ptr<const std::string> Adopt(std::string handle) = 0;
};

// Writes one request. Arrays that are too large to go inside it are uploaded, and they stay on the
// server while the encoder lives.
class Encoder {
 public:
  explicit Encoder(Remote& remote, SharedMemory* shared = nullptr)
      : remote_(remote), shared_(shared) {}

  absl::Status Put(const Array& array, v1::Array& message);
  absl::Status Put(const NamedArrays& arrays, ArrayMap& message);
  absl::Status Put(const Source& source, v1::InspectRequest& message);
  absl::Status Put(const Definition& definition, v1::ModelDefinition& message);
  absl::Status Put(const Request& request, v1::EvaluateRequest& message);
  absl::Status Put(const FitRequest& request, v1::FitRequest& message);
  absl::Status Put(const PredictRequest& request, v1::PredictRequest& message);

 private:
  absl::Status Put(const Graph& graph, v1::Graph& message);
  template <typename Message>
  absl::Status PutSource(const Source& source, Message& message);

  Remote& remote_;
  SharedMemory* shared_;
  int64_t inline_budget_ = kMaxInlineBytes;
  std::vector<Array> uploads_;
};

// Puts `bytes` in an Array or an ArrayChunk. They go through `shared` memory if that is given and
// has room.
template <typename Message>
void PutElements(absl::string_view bytes, SharedMemory* shared, Message& message) {
  if (const auto start = shared != nullptr ? shared->Put(bytes) : std::nullopt) {
    message.mutable_shared()->set_start(*start);
    message.mutable_shared()->set_size(std::ssize(bytes));
  } else {
    message.mutable_data()->assign(bytes.data(), bytes.size());
  }
}

DType Decode(v1::DType dtype);
v1::Order Encode(Order order);
// Writes all but the elements.
void EncodeHeader(const Array& array, v1::Array& message);
void EncodeReports(const std::vector<FormulaReply::Report>& reports, ReportList& messages);

// These move the bytes out of the message.
Array Decode(v1::Array& message, Remote& remote);
NamedArrays Decode(ArrayMap& message, Remote& remote);
Reply Decode(v1::EvaluateResponse& message, Remote& remote);
FitResult Decode(v1::FitResult& message, Remote& remote);
Prediction Decode(std::vector<v1::PredictResponse>& messages, Remote& remote);

std::vector<FormulaReply::Report> Decode(const ReportList& messages);
FitProgress Decode(const v1::FitProgress& message);
Inspection Decode(const v1::InspectResponse& message);
std::vector<ModelInfo::Parameter> Decode(
    const google::protobuf::RepeatedPtrField<v1::ModelInfo::Parameter>& messages);
ModelInfo Decode(const v1::ModelInfo& message);
Explanation Decode(const v1::Explanation& message);
DeviceList Decode(const v1::DeviceList& message);
ServerInfo Decode(const v1::ServerInfo& message);

}  // namespace gradport::client
