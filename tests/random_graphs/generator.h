// Seeded random graphs whose values and derivatives are finite and well conditioned.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/graph/graph.h"
#include "tests/random_graphs/sampler.h"
#include "tests/reference/interpreter.h"

namespace gradport {

struct RandomGraph {
  std::unique_ptr<Graph> graph;
  reference::Arrays arrays;  // Of every Input.
  // The results that no later step uses, and last a float64 scalar that depends on them all.
  std::vector<Value> outputs;
  // The outputs' values, computed a step at a time, so that the builder could not simplify.
  std::vector<HostArray> expected;
  std::vector<Value> parameters;  // The floating Inputs that are not data.
  bool rough = false;             // See Sampler::rough.
};

// A graph of fewer steps is the beginning of one of more.
RandomGraph GenerateGraph(uint64_t seed, Scale scale, int steps);

// The seeds in GRADPORT_SEEDS ("100-199", both included), or else the `count` from `first`.
std::vector<uint64_t> Seeds(uint64_t first, uint64_t count);

}  // namespace gradport
