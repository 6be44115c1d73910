// Lowers the work that fills one buffer.
#pragma once

#include <cstdint>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

// Sinks with the same number of rows can share a kernel.
struct Sink {
  int buffer = 0;
  int64_t rows = 0;
  std::vector<Kernel> first;     // Kernels of its own, which run before the stages.
  std::vector<int> stages;       // Each after those that it reads.
  std::vector<Kernel> then;      // And those that run after them.
  std::vector<int> stage_reads;  // Buffers.
  std::vector<int> awaits;       // All the buffers that other sinks must fill first.
};

// May add buffers, which need sinks of their own.
Sink LowerSink(PlanBuilder& builder, int buffer);

}  // namespace gradport
