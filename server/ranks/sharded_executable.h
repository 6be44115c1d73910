// A graph compiled for all ranks: passes over their rows, and then the rest on the first rank.
#pragma once

#include <memory>

#include "absl/functional/function_ref.h"
#include "core/shards/cut.h"
#include "server/ranks/dealt_array.h"

namespace gradport::ranks {

// Gives the ranks a model's array, or finds what they were given earlier. Throws GraphError.
using DealData =
    absl::FunctionRef<DealtArray::Ptr(const DeviceArrayPtr&, const DealtArray::Split&)>;

// `graph` is the cut of the signature's results. Throws GraphError.
std::unique_ptr<Executable> CompileSharded(const Team& team, const Signature& signature,
                                           const shards::CutGraph& graph, const DataArrays& data,
                                           DealData deal, const PlanOptions& options);

}  // namespace gradport::ranks
