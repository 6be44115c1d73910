// Decides how a work-group's threads share each loop and each assignment of a kernel.
#pragma once

#include <cstdint>
#include <map>

#include "core/schedule/mapping.h"
#include "core/schedule/tensor_product.h"

namespace gradport {

struct Tiling {
  int64_t group_size = 0;
  std::map<const Loop*, AxisMapping> loops;  // Over the rows, and the shared ones.
  std::map<const Assign*, Mapping> assigns;
  std::map<const Assign*, TensorProduct> products;  // Those of the assignments on tensor cores.
  // The rows that a group works on at once, and the most rows times steps. A variable that threads
  // share takes that many copies of itself in local memory.
  int64_t rows = 1, slots = 1;
};

// The limits let the caller ask again when the variables do not fit in local memory.
Tiling ChooseTiling(const Plan& plan, const RowKernel& kernel, int64_t most_rows,
                    int64_t most_slots);

}  // namespace gradport
