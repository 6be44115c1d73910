// A generated kernel, and how to start it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gradport {

// A number that a kernel takes at run time, so that its source does not depend on it.
struct KernelParameter {
  int64_t bits = 0;
  int offset_of = -1;  // When not negative: this buffer's place in the arena instead.

  int identity = 0;  // Keeps apart those that are equal only by chance.

  bool operator==(const KernelParameter&) const = default;
};

// Further parameters go in a buffer, because OpenCL promises only 1,024 bytes of arguments.
inline constexpr size_t kMaxDirectParameters = 48;

// The arguments are: the first of the groups that are started together, the arena for reading, the
// arena for writing, each resident buffer, the direct parameters, and the buffer of any others.
struct Launch {
  std::string code;  // From the opening parenthesis of the arguments on.
  std::string name;  // Shared by launches with the same code.
  size_t part = 0;   // Of Program::parts.
  int64_t groups = 1;
  int64_t group_size = 1;
  // The groups come in sets of so many, and a set must end before the next starts.
  int64_t together = 1;
  int64_t round = 1;    // Fewer groups than this would leave part of the device idle.
  bool narrow = false;  // It has fewer groups than the device has compute units.
  double work = 0;      // See core/schedule/work.h.
  std::vector<int> resident;
  std::vector<KernelParameter> parameters;
};

}  // namespace gradport
