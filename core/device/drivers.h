// Explains why an OpenCL driver offers no device. The ICD loader skips such a driver without a
// message.
#pragma once

#include "core/device/discovery.h"

namespace gradport {

// Appends to `list.problems`. Call it after `list.devices` is complete.
void DiagnoseDrivers(bool found_platform, DeviceList& list);

}  // namespace gradport
