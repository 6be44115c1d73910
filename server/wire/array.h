// Converts arrays between their messages and the core's types.
#pragma once

#include <forward_list>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/local_channel.h"
#include "gradport/v1/service.pb.h"
#include "server/tenants/tenant.h"

namespace gradport {

using WireArrays = google::protobuf::Map<std::string, v1::Array>;

absl::StatusOr<DType> ReadDType(v1::DType dtype);
absl::StatusOr<Order> ReadOrder(v1::Order order);

absl::StatusOr<Shape> ReadShape(const v1::Array& array);
// Reads the type of a dense array that is not a handle. The message need not hold the elements.
absl::StatusOr<ArrayType> ReadType(const v1::Array& array);
void WriteType(const ArrayType& type, v1::Array& array);

// Refuses a message that gives its elements in more than one way, such as both `data` and `handle`.
absl::Status CheckOneForm(const v1::Array& array);

// Owns the arrays that had to be converted while reading, so that views of them stay valid.
using Scratch = std::forward_list<HostArray>;

// Reads an array that is not a handle. Row-major bytes are not copied: the view points into
// `array`, or into a local channel's shared memory. The client can change shared memory at any
// time, so copy such bytes before checking them.
absl::StatusOr<HostView> ReadInline(const v1::Array& array, Scratch& scratch,
                                    SharedMemory* shared = nullptr);
absl::StatusOr<Argument> ReadArray(const v1::Array& array, Tenant& tenant, Scratch& scratch,
                                   SharedMemory* shared = nullptr);
// Reads each array of a map. `field` names the map in error messages, as in "input".
absl::StatusOr<std::map<std::string, Argument>> ReadNamed(const WireArrays& arrays,
                                                          absl::string_view field, Tenant& tenant,
                                                          Scratch& scratch);

absl::Status CheckFormat(const v1::ResultFormat& format);
// An upper bound on the size of the message that WriteArray makes of a host array.
int64_t EncodedBytes(const ArrayType& type, const v1::ResultFormat& format);
// Writes a result into `array`. A result on the device is stored, and gets a new handle.
void WriteArray(Result result, const v1::ResultFormat& format, Tenant& tenant, v1::Array& array,
                SharedMemory* shared = nullptr);

}  // namespace gradport
