#pragma once

#include <cerrno>
#include <fstream>
#include <sstream>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace gradport {

// Reads the file that `flag` names. The error leaves out the path, since the user may have passed
// the secret itself by mistake.
inline absl::StatusOr<std::string> ReadSecret(const std::string& path, absl::string_view flag) {
  std::ifstream file(path, std::ios::binary);
  file.peek();  // A folder opens, and fails here.
  if (file.fail())
    return absl::ErrnoToStatus(errno, absl::StrCat("cannot read the file of ", flag));
  return (std::ostringstream() << file.rdbuf()).str();
}

}  // namespace gradport
