// The folder where PoCL keeps the programs that it has built.
#pragma once

#include <filesystem>
#include <string>

#include "absl/status/status.h"
#include "core/device/discovery.h"

namespace gradport {

class PoclCache {
 public:
  explicit PoclCache(const DeviceInfo& device);

  // PoCL cannot be asked whether it has cached a program. So Mark leaves an empty file in its
  // folder, and Has looks for that file.
  bool Has(const std::string& source, bool optimize) const;
  void Mark(const std::string& source, bool optimize) const;

  // Checks that the folder has room for a build. Even for a cached program, PoCL writes the
  // preprocessed source to disk, and LLVM ends the process if that fails. This asks for several
  // times that room, since other processes may be writing too. The error is INTERNAL, like that of
  // any build on a full disk, so that a job waits and tries again.
  absl::Status CheckRoomFor(const std::string& source) const;

 private:
  std::filesystem::path MarkOf(const std::string& source, bool optimize) const;

  const std::filesystem::path folder_;
  const std::string device_;
};

}  // namespace gradport
