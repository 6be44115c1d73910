// Runs a server process, from reading its flags to its exit. gradport-server and
// gradport-server-mpi both use this.
#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "server/main/flags.h"

namespace gradport {

// Does what the command line asks, and returns the exit status. To serve, it prepares the process
// and calls `serve` with a descriptor from which NextSignal reads.
int RunServerProgram(int argc, char** argv, absl::FunctionRef<absl::Status(Flags, int)> serve);

// Opens the device, and serves calls until a signal says stop.
absl::Status Serve(Flags flags, int signals);

// Waits for SIGTERM, SIGINT or SIGHUP, and returns it. With `watch_stdin`, it returns 0 when stdin
// closes.
uint32_t NextSignal(int signals, bool watch_stdin);

}  // namespace gradport
