#include "server/jobs/fingerprint.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <utility>
#include <vector>

#include "server/base/hash.h"

namespace gradport::jobs {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

enum class WireType : uint8_t { kVarint = 0, kEightBytes = 1, kSized = 2, kFourBytes = 5 };

// Protobuf promises no one spelling of a message, even when it is asked to be deterministic. Here
// the fields that are set come in the order of their numbers, each as a tag and a value. Lists of
// numbers are packed, a map's entries are sorted by key and have both fields, and unknown fields
// are left out.
std::string CanonicalBytes(const Message& message);

std::string Varint(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes.push_back(static_cast<char>(number | 0x80));
  bytes.push_back(static_cast<char>(number));
  return bytes;
}

template <typename Float>
std::string BytesOfFloat(Float number) {
  static_assert(std::endian::native == std::endian::little);
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

// The field's value or, if it is a list, the one at `index`.
std::pair<WireType, std::string> EncodeValue(const Message& message, const FieldDescriptor* field,
                                             int index) {
  const Reflection& reflection = *message.GetReflection();
#define GP_VALUE(Type)                                                        \
  (field->is_repeated() ? reflection.GetRepeated##Type(message, field, index) \
                        : reflection.Get##Type(message, field))
  using enum WireType;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_INT32:
      return {kVarint, Varint(GP_VALUE(Int32))};
    case FieldDescriptor::CPPTYPE_INT64:
      return {kVarint, Varint(GP_VALUE(Int64))};
    case FieldDescriptor::CPPTYPE_UINT32:
      return {kVarint, Varint(GP_VALUE(UInt32))};
    case FieldDescriptor::CPPTYPE_UINT64:
      return {kVarint, Varint(GP_VALUE(UInt64))};
    case FieldDescriptor::CPPTYPE_BOOL:
      return {kVarint, Varint(GP_VALUE(Bool))};
    case FieldDescriptor::CPPTYPE_ENUM:
      return {kVarint, Varint(GP_VALUE(EnumValue))};
    case FieldDescriptor::CPPTYPE_DOUBLE:
      return {kEightBytes, BytesOfFloat(GP_VALUE(Double))};
    case FieldDescriptor::CPPTYPE_FLOAT:
      return {kFourBytes, BytesOfFloat(GP_VALUE(Float))};
    case FieldDescriptor::CPPTYPE_STRING:
      return {kSized, GP_VALUE(String)};
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return {kSized, CanonicalBytes(GP_VALUE(Message))};
  }
#undef GP_VALUE
  std::abort();
}

void AppendValue(const FieldDescriptor* field, const std::pair<WireType, std::string>& value,
                 std::string& bytes) {
  bytes += Varint(uint64_t{8} * field->number() + static_cast<int>(value.first));
  if (value.first == WireType::kSized) bytes += Varint(value.second.size());
  bytes += value.second;
}

void AppendField(const Message& message, const FieldDescriptor* field, std::string& bytes) {
  const Reflection& reflection = *message.GetReflection();
  const int count = field->is_repeated() ? reflection.FieldSize(message, field) : 1;
  if (field->is_packable()) {
    std::string packed;
    for (int i = 0; i < count; ++i) packed += EncodeValue(message, field, i).second;
    return AppendValue(field, {WireType::kSized, std::move(packed)}, bytes);
  }
  std::vector<std::pair<std::string, int>> order(count);  // A map's keys, and the positions.
  for (int i = 0; i < count; ++i) {
    order[i].second = i;
    if (!field->is_map()) continue;
    const Message& entry = reflection.GetRepeatedMessage(message, field, i);
    order[i].first = EncodeValue(entry, entry.GetDescriptor()->map_key(), 0).second;
  }
  std::ranges::sort(order);
  for (const auto& [key, i] : order) AppendValue(field, EncodeValue(message, field, i), bytes);
}

std::string CanonicalBytes(const Message& message) {
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  std::vector<const FieldDescriptor*> fields;
  if (type.map_key() != nullptr) {
    fields = {type.map_key(), type.map_value()};
  } else {
    message.GetReflection()->ListFields(message, &fields);
  }
  std::string bytes;
  for (const FieldDescriptor* field : fields) AppendField(message, field, bytes);
  return bytes;
}

}  // namespace

std::string Fingerprint(v1::JobRequest stored) {
  stored.clear_request_id();
  stored.clear_shard();
  stored.clear_shards();
  ContentHash hash("job");
  hash.Append(CanonicalBytes(stored));
  return std::move(hash).Finish();
}

}  // namespace gradport::jobs
