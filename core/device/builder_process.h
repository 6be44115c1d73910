// Starts one builder process and sends it programs to build. See builder_main.h.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"

namespace gradport {

class BuilderProcess {
 public:
  // Does not wait for the process to be ready.
  static absl::StatusOr<std::unique_ptr<BuilderProcess>> Start(int device_index);
  BuilderProcess(const BuilderProcess&) = delete;
  BuilderProcess& operator=(const BuilderProcess&) = delete;
  ~BuilderProcess();  // Kills the process.

  // Waits for the build, unless an InterruptScope cancels it. If the process dies, the error says
  // how.
  absl::Status Build(const std::string& source, bool optimize);

  // Ask this only between builds.
  bool HasEnded() const;

 private:
  BuilderProcess() = default;

  int KillAndWait();
  absl::Status CauseOfEnd();

  pid_t pid_ = 0;
  int socket_ = -1;
  int output_ = -1;  // A file in memory that receives the builder's stdout and stderr.
};

}  // namespace gradport
