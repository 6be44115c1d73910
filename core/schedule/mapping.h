// How a work-group's threads share the loops of one assignment, and what that costs.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/plan/plan.h"

namespace gradport {

// Thread t of `threads` takes steps t, t + threads, ...: `unroll` of them in each trip of a loop.
struct AxisMapping {
  int loop = 0;
  int64_t threads = 1;
  int64_t thread_stride = 1;  // Between the numbers of threads that are neighbours on this axis.
  int64_t unroll = 1;
  bool loops = false;  // More than one trip may be needed.
  // The threads and steps of an outer axis each have their own result; an inner axis is combined.
  bool outer = true;

  // The steps of one trip.
  int64_t tile() const { return threads * unroll; }
  // The bits of a thread's number that are its coordinate on this axis.
  int64_t thread_bits() const { return (threads - 1) * thread_stride; }
};

// An assignment has an axis for the tile of each loop around it, from the rows inwards, and then
// one for each of its own loops. Threads that the axes leave over repeat the work of others, which
// lets a value stay in every thread's registers.
using Mapping = absl::InlinedVector<AxisMapping, 4>;

// A load or store in global memory.
struct MemoryAccess {
  int buffer = 0;
  AxisSet axes = 0;
  int contiguous = -1;   // The loop that walks along memory, if any does.
  int64_t elements = 1;  // Along the assignment's own loops.
};

// What an assignment does, in the terms that its cost depends on.
struct Profile {
  std::vector<MemoryAccess> accesses;
  std::vector<AxisSet> reads;
  std::map<AxisSet, double> arithmetic;  // By the loops that it varies with.
  int64_t size = 0;                      // Instructions for one iteration.
  int64_t calls = 0;                     // The part of those that lies in long functions.
};

Profile ProfileOf(const Plan& plan, const Assign& assign);

// Where an assignment stands in a kernel.
struct Place {
  int64_t group_size = 1;
  bool rows_fastest = true;       // Neighbouring threads take neighbouring rows.
  int64_t accumulator_lanes = 1;  // How many threads must share the totals across rows.
  Mapping around;                 // The loops over rows and steps, and how many trips each takes.
  Shape trips;
  // The threads that those leave to the assignment's own loops, and the distance between them.
  int64_t spare = 1, spare_stride = 1;
};

struct PricedMapping {
  Mapping mapping;
  double cost = 0;  // One thread's time for one trip of the loops around.
};

// Searches the ways to deal the spare threads. Directly inside the loop over rows, an assignment
// may also take threads from the rows, and then reads and leaves its values in local memory.
PricedMapping BestMapping(const Assign& assign, const Profile& profile, const Place& place);

int64_t PowerOfTwoAbove(int64_t value);
int64_t PowerOfTwoBelow(int64_t value);

}  // namespace gradport
