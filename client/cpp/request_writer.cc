#include "client/cpp/request_writer.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <utility>

namespace gradport::client {
namespace {

constexpr size_t kLeastBorrowedBytes = size_t{32} << 10;

// The start of a field that holds `head` and then `tail` more bytes.
std::string StartOfField(int field, absl::string_view head, size_t tail) {
  using google::protobuf::io::CodedOutputStream;
  constexpr int kLengthDelimited = 2;
  std::array<uint8_t, 16> start{};
  uint8_t* end = CodedOutputStream::WriteTagToArray(field << 3 | kLengthDelimited, start.data());
  end = CodedOutputStream::WriteVarint64ToArray(head.size() + tail, end);
  return std::string(start.data(), end).append(head.data(), head.size());
}

}  // namespace

Request RequestWriter::Borrow(Request request) {
  using Message = v1::EvaluateRequest;
  for (const auto& [field, array] :
       {std::pair(Message::kFlatFieldNumber, &request.flat),
        std::pair(Message::kSeedFieldNumber, &request.seed),
        std::pair(Message::kFlatTangentFieldNumber, &request.flat_tangent)}) {
    if (Borrow(field, nullptr, *array)) *array = {};
  }
  for (const auto& map : {std::pair(Message::kInputsFieldNumber, &request.inputs),
                          std::pair(Message::kOutputSeedsFieldNumber, &request.output_seeds),
                          std::pair(Message::kTangentsFieldNumber, &request.tangents)}) {
    std::erase_if(*map.second,
                  [&](const auto& entry) { return Borrow(map.first, &entry.first, entry.second); });
  }
  return request;
}

bool RequestWriter::Borrow(int field, const std::string* name, const Array& array) {
  const absl::string_view bytes = array.bytes();
  if (!array.status().ok() || bytes.size() < kLeastBorrowedBytes ||
      std::cmp_greater(bytes_ + bytes.size(), kMaxInlineBytes))
    return false;
  bytes_ += bytes.size();

  v1::Array header;
  EncodeHeader(array, header);
  std::string head =
      header.SerializeAsString() + StartOfField(v1::Array::kDataFieldNumber, "", bytes.size());
  // An entry of a map is a message with its key in field 1, and its value in field 2.
  if (name != nullptr) head = StartOfField(1, *name, 0) + StartOfField(2, head, bytes.size());
  slices_.emplace_back(StartOfField(field, head, bytes.size()));

  using Count = std::shared_ptr<std::atomic<int>>;
  const auto release = [](void* held) {
    const std::unique_ptr<Count> count(static_cast<Count*>(held));
    --**count;
    (*count)->notify_one();
  };
  ++*in_use_;
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): gRPC only reads what it sends.
  slices_.emplace_back(const_cast<char*>(bytes.data()), bytes.size(), release, new Count(in_use_));
  return true;
}

grpc::ByteBuffer RequestWriter::Finish(const v1::EvaluateRequest& rest) {
  std::vector<grpc::Slice> slices = std::exchange(slices_, {});
  grpc::Slice& first = *slices.emplace(slices.begin(), rest.ByteSizeLong());
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): the slice is new, and ours alone.
  rest.SerializeWithCachedSizesToArray(const_cast<uint8_t*>(first.begin()));
  return {slices.data(), slices.size()};
}

void RequestWriter::AwaitRelease() const {
  while (const int count = *in_use_) in_use_->wait(count);
}

}  // namespace gradport::client
