// The command line of gradport-server.
#pragma once

#include <string>
#include <variant>

#include "server/main/server.h"

namespace gradport {

struct Flags {
  ServerOptions server;
  DeviceOptions device;
  double drain_seconds = 25;
  std::string log_level = "info";
  std::string log_format = "json";
  bool is_private = false;
  bool exit_on_stdin_close = false;
  bool remove_socket_folder = false;
  bool list_devices = false;
  bool check_health = false;
};

// Reads the flags from the arguments and the environment. If it has printed help, the version or an
// error, it returns the exit status instead.
std::variant<Flags, int> ReadFlags(int argc, char** argv);

}  // namespace gradport
