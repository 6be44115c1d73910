// How OpenCL C spells types, numbers and operations.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/schedule/schedule.h"

namespace gradport {

// The definitions that must precede some kernels in a program's source, and facts about those
// kernels.
struct Needs {
  std::set<std::string> files;             // Names of .cl files in core/codegen.
  std::set<std::string> device_functions;  // See sources.h.
  std::set<std::string> definitions;       // Wrappers of the long functions that are not inlined.
  bool has_chains = false;                 // They use the chain rule's product.
  bool repeatable = true;                  // They add no floats atomically.

  void Add(const Needs& more);
};

// The OpenCL C type of a variable, of an element in memory, and of a buffer's words. A bool is 0 or
// 1. It is an int in a scalar variable, a long in a vector, and a uchar in memory.
std::string TypeName(DType dtype, int lanes = 1);
std::string StoredTypeName(DType dtype);
std::string WordTypeName(const Buffer& buffer);

std::string Converted(absl::string_view type, absl::string_view value);
std::string LiteralText(const Constant& constant, DType dtype);

// The vector whose lane k is `pattern` with k in the place of each '#'.
std::string Lanes(DType dtype, absl::string_view pattern);

// The text of `expr`, which is a kMap, kDivide or kModulo. `operands` are the texts of its
// operands, already widened to its number of lanes.
std::string OperationText(Expr expr, std::vector<std::string> operands,
                          const ScheduledKernel& kernel, Needs& needs);

}  // namespace gradport
