// Runs gradport-server as a child process.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace gradport::client {

// A server process whose standard input is a pipe from this one. The kernel closes that pipe
// however this process ends, and the server exits when it does.
class ServerProcess {
 public:
  // An empty `program` is gradport-server, beside this executable or on the PATH.
  static absl::StatusOr<std::unique_ptr<ServerProcess>> Start(const std::string& program,
                                                              std::vector<std::string> arguments);
  ServerProcess(const ServerProcess&) = delete;
  ServerProcess& operator=(const ServerProcess&) = delete;
  ~ServerProcess();

  // Reads its standard output up to the first `end`, or all of it for EOF. No output at all is an
  // error.
  absl::StatusOr<std::string> ReadUntil(int end);

 private:
  ServerProcess() = default;

  pid_t pid_ = -1;
  int input_ = -1;
  int output_ = -1;
};

// A server on a unix socket, in a folder that only this user may enter.
class PrivateServer {
 public:
  // Returns once the server answers.
  static absl::StatusOr<std::unique_ptr<PrivateServer>> Start(const std::string& program,
                                                              const std::string& device,
                                                              const std::string& state_dir);
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  ~PrivateServer();

  std::string address() const { return "unix:" + (folder_ / "socket").string(); }

 private:
  explicit PrivateServer(std::filesystem::path folder) : folder_(std::move(folder)) {}

  std::filesystem::path folder_;
  std::unique_ptr<ServerProcess> process_;
};

}  // namespace gradport::client
