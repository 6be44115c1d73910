// Arrays between their messages and the core's types.
#pragma once

#include <forward_list>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "core/base/lane.h"
#include "gradport/v1/service.pb.h"
#include "server/tenants/tenant.h"

namespace gradport {

using WireArrays = google::protobuf::Map<std::string, v1::Array>;

absl::StatusOr<DType> ReadDType(v1::DType dtype);
absl::StatusOr<Order> ReadOrder(v1::Order order);

absl::StatusOr<Shape> ReadShape(const v1::Array& array);
// The type of a dense array that is not a handle. Its elements need not be there.
absl::StatusOr<ArrayType> ReadType(const v1::Array& array);
void WriteType(const ArrayType& type, v1::Array& array);

absl::Status CheckOneForm(const v1::Array& array);

// Holds the arrays that had to be converted.
using Scratch = std::forward_list<HostArray>;

// For an array that is not a handle. Row-major bytes are not copied: the view is into `array`,
// or into a lane's memory. That may change at any time, so copy it before you check it.
absl::StatusOr<HostView> ReadInline(const v1::Array& array, Scratch& scratch,
                                    SharedMemory* shared = nullptr);
absl::StatusOr<Argument> ReadArray(const v1::Array& array, Tenant& tenant, Scratch& scratch,
                                   SharedMemory* shared = nullptr);
// `field` is for messages: "input".
absl::StatusOr<std::map<std::string, Argument>> ReadNamed(const WireArrays& arrays,
                                                          absl::string_view field, Tenant& tenant,
                                                          Scratch& scratch);

absl::Status CheckFormat(const v1::ResultFormat& format);
// At least the size of the message that WriteArray makes of a host array.
int64_t EncodedBytes(const ArrayType& type, const v1::ResultFormat& format);
// A result on the device gets a new handle.
void WriteArray(Result result, const v1::ResultFormat& format, Tenant& tenant, v1::Array& array,
                SharedMemory* shared = nullptr);

}  // namespace gradport
