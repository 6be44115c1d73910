// How a work-group's threads share the loops of one assignment, and what that costs.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "core/plan/plan.h"

namespace gradport {

// How threads share one loop. Thread t of `threads` takes steps t, t + threads, and so on. It takes
// `unroll` of them in each *trip*, which is one pass through the generated loop.
struct AxisMapping {
  int loop = 0;
  int64_t threads = 1;
  // The difference between the numbers of two threads that are neighbours on this axis.
  int64_t thread_stride = 1;
  int64_t unroll = 1;
  bool loops = false;  // More than one trip may be needed.
  // On an outer axis, each thread and step has its own result. An inner axis is one that is
  // reduced.
  bool outer = true;

  // The steps of one trip.
  int64_t tile() const { return threads * unroll; }
  // The bits of a thread's number that are its coordinate on this axis.
  int64_t thread_bits() const { return (threads - 1) * thread_stride; }
};

// The mapping of one assignment. It has an axis for the tile of each loop around the assignment,
// from the rows inwards, and then one for each of its own loops. If the axes do not use all
// threads, the rest repeat the work of others. That lets every thread keep the value in its
// registers.
using Mapping = absl::InlinedVector<AxisMapping, 4>;

// A load or store in global memory.
struct MemoryAccess {
  int buffer = 0;
  AxisSet axes = 0;
  int contiguous = -1;   // The loop whose steps access neighbouring memory, or -1.
  int64_t elements = 1;  // How many it accesses in the assignment's own loops.
};

// What an assignment does, in the terms that its cost depends on.
struct Profile {
  std::vector<MemoryAccess> accesses;
  // For each read of a variable, the loops that it varies with.
  std::vector<AxisSet> reads;
  std::map<AxisSet, double> arithmetic;  // Instructions, by the loops that they vary with.
  int64_t size = 0;                      // Instructions for one iteration.
  int64_t calls = 0;                     // The part of those that lies in long functions.
};

Profile ProfileOf(const Plan& plan, const Assign& assign);

// Where an assignment stands in a kernel.
struct Place {
  int64_t group_size = 1;
  bool rows_fastest = true;       // Neighbouring threads take neighbouring rows.
  int64_t accumulator_lanes = 1;  // How many threads must share the totals across rows.
  // The loop over rows and the shared loops around it. `trips` has the number of trips of each.
  Mapping around;
  Shape trips;
  // How many threads those loops leave for the assignment's own, and the difference between their
  // numbers.
  int64_t spare = 1, spare_stride = 1;
};

struct PricedMapping {
  Mapping mapping;
  double cost = 0;  // One thread's time for one trip of the loops around.
};

// Returns the cheapest way to divide the spare threads among the assignment's own loops. Directly
// inside the loop over rows, an assignment may also take threads from the rows. It then exchanges
// its values with other assignments through local memory.
PricedMapping BestMapping(const Assign& assign, const Profile& profile, const Place& place);

int64_t PowerOfTwoAbove(int64_t value);
int64_t PowerOfTwoBelow(int64_t value);

}  // namespace gradport
