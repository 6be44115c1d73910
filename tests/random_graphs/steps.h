// The operations that random graphs are made of.
#pragma once

#include "core/graph/graph.h"
#include "tests/random_graphs/sampler.h"

namespace gradport {

// A short formula over earlier results and new leaves. May throw Unsuitable.
Value RandomStep(Sampler& sampler);

// A loop whose step has such a formula in it, or another loop.
Value RandomLoop(Sampler& sampler, bool outermost = true);

// A scalar that weighs each element of `result`.
Value RandomSummary(Sampler& sampler, Value result);

}  // namespace gradport
