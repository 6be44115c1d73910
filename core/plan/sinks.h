// Lowers the work that fills one buffer, which is called a *sink*. A plan is made by lowering the
// sinks of the results, then those of the buffers that they read, and so on.
#pragma once

#include <cstdint>
#include <vector>

#include "core/plan/plan_builder.h"

namespace gradport {

// Sinks with the same loops over rows can share a kernel.
struct Sink {
  int buffer = 0;
  int64_t rows = 0;
  int64_t parts = 1;             // See RowKernel.
  bool alone = false;            // It has its kernel to itself.
  std::vector<Kernel> first;     // Kernels of its own, which run before the stages.
  std::vector<int> stages;       // Each after those that it reads. The last writes the buffer.
  std::vector<Kernel> then;      // Kernels of its own, which run after the stages.
  std::vector<int> stage_reads;  // The buffers that the stages load.
  std::vector<int> awaits;       // All the buffers that other sinks must fill first.
};

// How many sinks fill a buffer: one for each operand of a join, and otherwise one.
int CountSinks(const PlanBuilder& builder, int buffer);

// `operand` says which operand of a join to store, and is otherwise 0. Lowering may add buffers to
// the plan, which need sinks of their own.
Sink LowerSink(PlanBuilder& builder, int buffer, int operand);

}  // namespace gradport
