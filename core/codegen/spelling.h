// How OpenCL C spells types, numbers and operations.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "core/schedule/schedule.h"

namespace gradport {

// What must stand before some kernels.
struct Needs {
  std::set<std::string> files;             // Of this folder.
  std::set<std::string> device_functions;  // See sources.h.
  std::set<std::string> definitions;       // Of the long functions that they call out to.
  bool has_chains = false;                 // The guarded form differs.
  bool repeatable = true;                  // They add no floats atomically.

  void Add(const Needs& more);
};

// A bool is 0 or 1: an int, or a long in a vector. In memory it is a uchar.
std::string TypeName(DType dtype, int lanes = 1);
std::string StoredTypeName(DType dtype);
std::string WordTypeName(const Buffer& buffer);

std::string Converted(absl::string_view type, absl::string_view value);
std::string LiteralText(const Constant& constant, DType dtype);

// The vector whose lane k is `pattern` with k in the place of each '#'.
std::string Lanes(DType dtype, absl::string_view pattern);

// The kMap, kDivide or kModulo `expr`. Its operands have as many lanes as it needs.
std::string OperationText(Expr expr, std::vector<std::string> operands,
                          const ScheduledKernel& kernel, Needs& needs);

}  // namespace gradport
