#pragma once

#include "core/device/device.h"

namespace gradport {

// The one device of a test binary, so that its tests share compiled programs. It is a GPU where
// there is one. Throws std::runtime_error when there is no device at all.
Device& TestDevice();

}  // namespace gradport
