// Decides how a work-group's threads share each loop and each assignment of a kernel.
#pragma once

#include <cstdint>
#include <map>

#include "core/schedule/mapping.h"
#include "core/schedule/tensor_product.h"

namespace gradport {

struct Tiling {
  int64_t group_size = 0;
  std::map<const Loop*, AxisMapping> loops;  // The loop over rows, and the shared loops.
  std::map<const Assign*, Mapping> assigns;
  std::map<const Assign*, TensorProduct> products;  // The assignments that run on tensor cores.
  // `rows` is how many rows a work-group works on at once. `slots` is the most rows times steps of
  // shared loops that it works on at once. A variable that threads share needs that many copies in
  // local memory.
  int64_t rows = 1, slots = 1;
};

// The caller asks again with lower limits when the variables do not fit in local memory.
Tiling ChooseTiling(const Plan& plan, const RowKernel& kernel, int64_t most_rows,
                    int64_t most_slots);

}  // namespace gradport
