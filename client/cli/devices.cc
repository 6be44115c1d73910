// gradport devices
#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "client/cli/print.h"
#include "core/base/status.h"
#include "gradport/client.h"

namespace gradport::client {
namespace {

absl::StatusOr<DeviceList> List(const std::string& server) {
  if (server.empty()) return LocalDevices();
  GP_ASSIGN_OR_RETURN(const Client client, Client::Connect(server));
  return client.Devices();
}

Json Report(const DeviceList& list) {
  Json devices = Json::array();
  for (const Device& device : list.devices) {
    devices.push_back({{"index", device.index},
                       {"name", device.name},
                       {"gpu", device.gpu},
                       {"vendor", device.vendor},
                       {"driver", device.driver},
                       {"compute_units", device.compute_units},
                       {"memory_bytes", device.memory_bytes},
                       {"max_buffer_bytes", device.max_buffer_bytes}});
  }
  return {{"devices", devices}, {"advice", list.advice}};
}

std::string Tabulate(const DeviceList& list) {
  TextRows rows = {{"index", "type", "units", "memory", "driver", "name"}};
  for (const Device& device : list.devices) {
    rows.push_back({absl::StrCat(device.index), device.gpu ? "gpu" : "cpu",
                    absl::StrCat(device.compute_units), FormatBytes(device.memory_bytes),
                    device.driver, device.name});
  }
  std::string text = list.devices.empty() ? "No device was found.\n" : FormatTable(rows);
  for (const std::string& advice : list.advice) absl::StrAppend(&text, "\n", advice, "\n");
  return text;
}

}  // namespace

absl::StatusOr<Output> Devices(const Options& options) {
  GP_ASSIGN_OR_RETURN(const DeviceList list, List(options.server));
  return Output{options.json ? FormatJson(Report(list)) : Tabulate(list)};
}

}  // namespace gradport::client
