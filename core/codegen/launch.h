// A generated kernel, and how to start it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace gradport {

// A number that a kernel takes at run time, so that its source does not depend on it.
struct KernelParameter {
  int64_t bits = 0;
  int offset_of = -1;  // When not negative, the value is this buffer's offset in the arena.

  int identity = 0;  // Tells apart parameters whose values are equal only by chance.

  bool operator==(const KernelParameter&) const = default;
};

// Further parameters go in a buffer, because OpenCL promises only 1,024 bytes of arguments.
inline constexpr size_t kMaxDirectParameters = 48;

// The kernel's arguments are, in order: the number of the first work-group being started, the arena
// for reading, the arena for writing, each resident buffer, the direct parameters, and a buffer
// with any further parameters.
struct Launch {
  std::string code;  // From the opening parenthesis of the arguments on.
  std::string name;  // Shared by launches with the same code.
  size_t part = 0;   // Of Program::parts.
  int64_t groups = 1;
  int64_t group_size = 1;
  // The work-groups run in sets of this many. One set must end before the next starts.
  int64_t together = 1;
  int64_t round = 1;    // Fewer work-groups would leave part of the device idle.
  bool narrow = false;  // It runs fewer work-groups at once than the device has compute units.
  double work = 0;      // See core/schedule/work.h.
  std::vector<int> resident;
  std::vector<KernelParameter> parameters;
};

}  // namespace gradport
