// gradport devices
#include <nlohmann/json.hpp>

#include "client/cli/commands.h"
#include "client/cli/print.h"
#include "core/base/status.h"
#include "gradport/client.h"

namespace gradport::client {
namespace {

Json Report(const DeviceList& list, const std::vector<Rank>& ranks) {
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
  Json report = {{"devices", devices}, {"advice", list.advice}};
  for (const Rank& rank : ranks) {
    report["ranks"].push_back({{"host", rank.host},
                               {"device", rank.device},
                               {"device_bytes", rank.device_bytes},
                               {"peak_device_bytes", rank.peak_device_bytes}});
  }
  return report;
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

std::string TabulateRanks(const std::vector<Rank>& ranks) {
  TextRows rows = {{"rank", "host", "memory in use", "device"}};
  for (const Rank& rank : ranks) {
    rows.push_back(
        {absl::StrCat(rows.size() - 1), rank.host, FormatBytes(rank.device_bytes), rank.device});
  }
  return ranks.empty() ? "" : "\n" + FormatTable(rows);
}

}  // namespace

absl::StatusOr<Output> Devices(const Options& options) {
  DeviceList list;
  ServerInfo info;
  if (options.server.empty()) {
    GP_ASSIGN_OR_RETURN(list, LocalDevices());
  } else {
    GP_ASSIGN_OR_RETURN(const Client client, Client::Connect(options.server));
    GP_ASSIGN_OR_RETURN(list, client.Devices());
    GP_ASSIGN_OR_RETURN(info, client.Info());
  }
  if (options.json) return Output{FormatJson(Report(list, info.ranks))};
  return Output{Tabulate(list) + TabulateRanks(info.ranks)};
}

}  // namespace gradport::client
