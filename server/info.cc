// Describes the server and its machine.

#include <google/protobuf/util/json_util.h>

#include "core/device/discovery.h"
#include "server/handlers.h"
#include "server/server.h"

namespace gradport {
namespace {

void WriteDevice(const DeviceInfo& info, v1::Device& device) {
  device.set_index(info.index);
  device.set_name(info.name);
  device.set_vendor(info.vendor);
  device.set_driver(info.driver);
  device.set_gpu(info.gpu);
  device.set_compute_units(info.compute_units);
  device.set_memory_bytes(info.memory_bytes);
  device.set_max_buffer_bytes(info.max_buffer_bytes);
}

v1::DeviceList DescribeDevices() {
  const DeviceList found = ListDevices();
  v1::DeviceList list;
  for (const DeviceInfo& info : found.devices) WriteDevice(info, *list.add_devices());
  for (const auto& [cause, cure] : found.problems) list.add_advice(absl::StrCat(cause, ": ", cure));
  return list;
}

}  // namespace

absl::Status Handle(Tenant& tenant, const v1::GetInfoRequest& /*request*/, v1::ServerInfo& reply) {
  reply.set_version(GRADPORT_VERSION);
  WriteDevice(tenant.device.info(), *reply.mutable_device());

  const DeviceUsage device = tenant.device.usage();
  v1::Usage& usage = *reply.mutable_usage();
  usage.set_device_bytes(device.bytes);
  usage.set_peak_device_bytes(device.peak_bytes);
  usage.set_programs_built(device.programs_built);
  usage.set_arrays(tenant.arrays.size());
  usage.set_models(tenant.models.size());
  usage.set_tapes(tenant.tapes.size());

  reply.mutable_limits()->set_max_message_bytes(tenant.limits.max_message_bytes);
  reply.mutable_limits()->set_tape_expiry_seconds(tenant.limits.tape_expiry_seconds);
  return absl::OkStatus();
}

absl::Status Handle(Tenant& /*tenant*/, const v1::ListDevicesRequest& /*request*/,
                    v1::DeviceList& reply) {
  reply = DescribeDevices();
  return absl::OkStatus();
}

absl::StatusOr<std::string> DevicesAsJson() {
  google::protobuf::util::JsonPrintOptions options;
  options.add_whitespace = true;
  options.always_print_primitive_fields = true;
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status =
      google::protobuf::util::MessageToJsonString(DescribeDevices(), &json, options);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return json;
}

}  // namespace gradport
