// How much a kernel has to do, in float64 instructions. It follows from shapes alone, so the way
// that rows are cut in chunks, and with it the bits of a sum, never depends on timing.
#pragma once

#include <cstdint>
#include <vector>

#include "core/plan/plan.h"

namespace gradport {

double WorkOf(const Plan& plan, const Kernel& kernel);

// The most rows that one chunk should have, if the device is to run a round of chunks well within
// a slice of its time. It may be below 1.
double RowsInShortChunk(const Plan& plan, const RowKernel& kernel);

// How many rounds of DeviceFacts::round() keep the chunks that short, as far as their partial
// results have room.
int64_t RoundsOf(const Plan& plan, const RowKernel& kernel);

// True for an assignment to this work-group's row of a buffer of partial results.
inline bool WritesPartials(const Assign& assign) {
  return (assign.reduced & kRowBit) != 0 || assign.mode == Assign::Mode::kScatter;
}

// Those of a kernel, in order.
std::vector<const Assign*> PartialsOf(const RowKernel& kernel);

// True when a kernel adds up the partial results of another.
bool AddsPartials(const RowKernel& kernel);

// The loops among `around` that statements share inside a row.
Ranges SharedRanges(absl::Span<const Loop* const> around);

}  // namespace gradport
