#include "tests/support/test_device.h"

#include <stdexcept>

namespace gradport {

Device& TestDevice() {
  // Never destroyed: the driver may be unloaded first.
  static Device* const kDevice = [] {
    auto opened = Device::Open({});
    if (!opened.ok()) throw std::runtime_error(opened.status().ToString());
    return opened->release();
  }();
  return *kDevice;
}

}  // namespace gradport
