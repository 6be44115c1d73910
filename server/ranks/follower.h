// The life of every rank but the first.
#pragma once

#include "core/base/limit.h"
#include "core/device/device.h"
#include "server/ranks/link.h"

namespace gradport::ranks {

// Answers the first rank's requests, several at a time, until it says stop.
void Follow(Link& link, const Device& device, Limit tenant_memory);

}  // namespace gradport::ranks
