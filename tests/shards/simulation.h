// Runs a cut graph in the reference interpreter, one rank after another.
#pragma once

#include <gtest/gtest.h>

#include <set>
#include <string>
#include <vector>

#include "core/shards/cut.h"
#include "tests/reference/interpreter.h"
#include "tests/support/arrays.h"

namespace gradport::shards {

// `arrays` outlives the result.
Sharding ShardingOf(const reference::Arrays& arrays, std::set<std::string> names, int ranks);

// A rank sees no more of a sharded array than its shard.
std::vector<HostArray> Simulate(const CutGraph& graph, const Sharding& sharding,
                                const reference::Arrays& arrays);

// The ranks must give what one interpreter gives for the uncut graph.
testing::AssertionResult RanksAgree(absl::Span<const Value> results, const Sharding& sharding,
                                    const reference::Arrays& arrays, Tolerance tolerance);

}  // namespace gradport::shards
