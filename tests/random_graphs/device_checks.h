// Compares a device with the reference interpreter.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>

#include "absl/types/span.h"
#include "core/plan/options.h"
#include "tests/random_graphs/sampler.h"
#include "tests/support/run_on_device.h"

namespace gradport {

// A random graph's values and gradient must match the interpreter, and the gradient must match
// finite differences too. Some seeds add a Hessian-vector product or a batch. A failure prints the
// shortest beginning of the graph that also fails.
testing::AssertionResult RandomGraphAgrees(uint64_t seed, Scale scale, Schedule schedule);

}  // namespace gradport
