// Describes the server and its machine.

#include <google/protobuf/util/json_util.h>

#include "core/base/status.h"
#include "core/device/discovery.h"
#include "server/handlers/handlers.h"

namespace gradport {
namespace {

constexpr int kRevision = 1;  // ServerInfo.revision says when it grows.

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

void WriteLimits(const Limits& limits, const Device& device, v1::Limits& message) {
  message.set_max_message_bytes(limits.message_bytes.most);
  message.set_max_text_bytes(limits.model.text_bytes.most);
  message.set_max_nesting(limits.model.nesting.most);
  message.set_max_nodes(limits.model.nodes.most);
  message.set_max_elements(limits.model.elements.most);
  message.set_max_operations(limits.model.operations.most);
  message.set_max_batch(limits.batch.most);
  message.set_max_sampler_bytes(limits.sampler_bytes.most);
  message.set_max_draws_bytes(limits.draws_bytes.most);
  message.set_max_streams(limits.streams.most);
  message.set_max_queue(limits.queue.most);
  message.set_max_handles(limits.handles.most);
  message.set_memory_bytes(device.budget_bytes());
  message.set_tenant_memory_bytes(std::min(limits.tenant_memory.most, device.budget_bytes()));
  message.set_job_quota_bytes(limits.job_quota.most);
  message.set_tenant_job_quota_bytes(limits.TenantDiskBytes());
  message.set_tape_expiry_seconds(limits.tape_expiry_seconds);
  message.set_evict_after_seconds(limits.evict_after_seconds);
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
  reply.set_revision(kRevision);
  reply.set_tenant(tenant.name);
  WriteDevice(tenant.device.info(), *reply.mutable_device());

  const DeviceUsage device = tenant.device.usage();
  v1::Usage& usage = *reply.mutable_usage();
  usage.set_device_bytes(device.bytes);
  usage.set_peak_device_bytes(device.peak_bytes);
  usage.set_programs_built(device.programs_built);
  usage.set_arrays(tenant.arrays.size());
  usage.set_models(tenant.models.size());
  usage.set_tapes(tenant.tapes.size());

  WriteLimits(tenant.limits, tenant.device, *reply.mutable_limits());
  if (tenant.ranks == nullptr) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const std::vector<TenantRanks::Member> members, tenant.ranks->Describe());
  for (const TenantRanks::Member& member : members) {
    v1::Rank& rank = *reply.add_ranks();
    rank.set_host(member.host);
    rank.set_device(member.device);
    rank.set_device_bytes(member.usage.bytes);
    rank.set_peak_device_bytes(member.usage.peak_bytes);
  }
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
#if GOOGLE_PROTOBUF_VERSION >= 5026000
  options.always_print_fields_with_no_presence = true;
#else
  options.always_print_primitive_fields = true;
#endif
  options.preserve_proto_field_names = true;
  std::string json;
  const auto status =
      google::protobuf::util::MessageToJsonString(DescribeDevices(), &json, options);
  if (!status.ok()) return absl::InternalError(status.ToString());
  return json;
}

}  // namespace gradport
