// Estimates a kernel's work, in float64 instructions. The estimate follows from shapes alone. So
// timing never changes how rows are cut into chunks, or the last bits of a sum.
#pragma once

#include <cstdint>
#include <vector>

#include "core/plan/plan.h"

namespace gradport {

double WorkOf(const Plan& plan, const Kernel& kernel);

// The most rows that one chunk should have, if the device is to run a round of chunks well within
// a slice of its time. It may be below 1.
double RowsInShortChunk(const Plan& plan, const RowKernel& kernel);

// How many rounds of chunks (see DeviceFacts::round) the kernel needs to keep each chunk that
// short. It is fewer if their partial results would take too much memory.
int64_t RoundsOf(const Plan& plan, const RowKernel& kernel);

// True for an assignment to this work-group's row of a buffer of partial results.
inline bool WritesPartials(const Assign& assign) {
  return (assign.reduced & kRowBit) != 0 || assign.mode == Assign::Mode::kScatter;
}

// The assignments of a kernel for which WritesPartials holds, in order.
std::vector<const Assign*> PartialsOf(const RowKernel& kernel);

// True when a kernel adds up the partial results of another.
bool AddsPartials(const RowKernel& kernel);

// The loops among `around` that statements share inside a row.
Ranges SharedRanges(absl::Span<const Loop* const> around);

}  // namespace gradport
