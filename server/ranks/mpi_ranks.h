// What the server sees of the ranks.
#pragma once

#include "server/ranks/group.h"
#include "server/tenants/tenant_ranks.h"

namespace gradport::ranks {

// `group` outlives the server.
MakeRanks RanksOf(Group& group);

}  // namespace gradport::ranks
