// Why an OpenCL driver offers nothing. The ICD loader passes over such a driver in silence.
#pragma once

#include "core/device/discovery.h"

namespace gradport {

// Adds to the problems of a list that has all its devices.
void DiagnoseDrivers(bool found_platform, DeviceList& list);

}  // namespace gradport
