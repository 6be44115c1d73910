// Chooses a kernel's *frame*: how many threads a work-group has, and how they are divided among its
// rows.
#pragma once

#include <cstdint>
#include <map>

#include "core/schedule/mapping.h"

namespace gradport {

struct Frame {
  int64_t group_size = 1;
  // How many rows run side by side. Each has group_size / row_threads threads, which are its
  // *lanes*.
  int64_t row_threads = 1;
  int64_t rows_each = 1;  // How many rows a thread takes at once.
  bool rows_fastest = true;
  int64_t accumulator_lanes = 1;  // See Place.
  bool tensor_cores = false;
};

using Profiles = std::map<const Assign*, Profile>;

// The frame with the fewest lanes that hold a row in their registers, fill cache lines, and keep
// the device busy. A tile has at most `most_rows`.
Frame FrameThatFits(const Plan& plan, const RowKernel& kernel, const Profiles& profiles,
                    int64_t most_rows);

}  // namespace gradport
