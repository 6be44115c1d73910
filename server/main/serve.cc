#include "server/main/serve.h"

#include <malloc.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "server/base/log.h"
#include "server/handlers/handlers.h"
#include "server/handlers/health.h"
#include "server/main/program_folder.h"

namespace gradport {
namespace {

// By default glibc returns large blocks to the system when they are freed, and every call with
// large arrays then pays a page fault for each 4 KiB of them.
void KeepFreedMemory() {
  // NOLINTBEGIN(concurrency-mt-unsafe): no thread has started.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // Whole heaps of other threads' arenas are unmapped unless this much may stay at their top.
  mallopt(M_TOP_PAD, 64 << 20);
  // Each arena then keeps the most that it ever held, and by default there are eight to a core.
  mallopt(M_ARENA_MAX, 4);
  // NOLINTEND(concurrency-mt-unsafe)
}

// Call this before any thread starts, so that none of them takes the signals.
int OpenSignals() {
  // Whoever read the log may be gone, and the server must still tidy up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is one more way for a disk to be full.
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

void Reload(Server& server) {
  const absl::Status status = server.Reload();
  if (status.ok()) return Log(Level::kInfo, "reloaded");
  Log(Level::kError, "cannot reload", {{"message", status.message()}});
}

// A client that is killed cannot do this for its private server.
void RemoveSocketFolder(absl::string_view address) {
  if (!absl::ConsumePrefix(&address, "unix:")) return;
  const std::filesystem::path socket = std::string(address);
  unlink(socket.c_str());
  rmdir(socket.parent_path().c_str());
}

// Cancelling a call does not stop its kernel, or a compile in this process. This does.
// Once the calls have `ended`, closing the device gets longer, as a busy GPU can take seconds.
void ExitAfter(absl::Duration patience, const std::atomic<bool>& ended) {
  std::thread([patience, &ended] {
    absl::SleepFor(patience);
    if (ended) absl::SleepFor(absl::Seconds(30));
    std::cerr << "gradport-server: a kernel or a compile did not end, and was cut off\n";
    std::quick_exit(1);
  }).detach();
}

absl::Status PrintDevices() {
  GP_ASSIGN_OR_RETURN(const std::string json, DevicesAsJson());
  std::cout << json;
  return absl::OkStatus();
}

absl::Status PrintHealth(const std::string& address) {
  GP_RETURN_IF_ERROR(CheckHealth(address));
  std::cout << "serving\n";
  return absl::OkStatus();
}

void Announce(const Server& server, const DeviceInfo& info, bool device_was_chosen) {
  if (!device_was_chosen && !info.gpu) {
    for (const auto& [cause, cure] : ListDevices().problems) {
      Log(Level::kWarn, "a device is missing", {{"cause", cause}, {"cure", cure}});
    }
  }
  Log(Level::kInfo, "serving",
      {{"address", server.address()},
       {"type", info.gpu ? "gpu" : "cpu"},
       {"device", info.name},
       {"driver", info.driver},
       {"memory_bytes", info.memory_bytes}});
  std::cout << "listening on " << server.address() << '\n' << std::flush;
}

// Returns the descriptor of its signals.
int PrepareProcess() {
  KeepFreedMemory();
  // Debian builds abseil with this check, which costs every lock in gRPC a stack trace.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  return OpenSignals();
}

}  // namespace

uint32_t NextSignal(int signals, bool watch_stdin) {
  std::array<pollfd, 2> watched = {{{signals, POLLIN}, {watch_stdin ? STDIN_FILENO : -1, POLLIN}}};
  signalfd_siginfo info{};
  std::array<char, 256> ignored{};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (watched[0].revents != 0 && read(signals, &info, sizeof(info)) > 0) return info.ssi_signo;
    if (watched[1].revents != 0 && read(STDIN_FILENO, ignored.data(), ignored.size()) <= 0)
      return 0;
  }
}

absl::Status Serve(Flags flags, int signals) {
  std::filesystem::path programs;
  if (!flags.server.state_dir.empty()) {
    programs = std::filesystem::absolute(flags.server.state_dir) / "programs";
    GP_RETURN_IF_ERROR(KeepProgramsIn(programs));
  }
  // Programs then stay in the driver's own cache, where the next private server finds them.
  if (flags.server.temporary_jobs) {
    flags.server.state_dir = absl::StrCat(absl::StripPrefix(flags.server.listen, "unix:"), ".jobs");
  }
  std::atomic<bool> lost = false;
  flags.device.shared = !flags.is_private;
  flags.device.on_loss = [&] {
    lost = true;
    kill(getpid(), SIGTERM);
  };
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, Device::Open(flags.device));
  GP_ASSIGN_OR_RETURN(std::unique_ptr<Server> server, Server::Start(*device, flags.server));
  Announce(*server, device->info(), !flags.device.selector.empty());

  uint32_t signal = 0;
  while ((signal = NextSignal(signals, flags.exit_on_stdin_close)) == SIGHUP) Reload(*server);
  Log(lost ? Level::kError : Level::kInfo, lost ? "the device is lost" : "stopping");
  if (flags.remove_socket_folder) RemoveSocketFolder(server->address());
  const double grace = signal == 0 ? 0 : lost ? 1 : flags.drain_seconds;
  static std::atomic<bool> ended = false;
  ExitAfter(absl::Seconds(grace + 2), ended);
  server->Stop(absl::ToChronoMilliseconds(absl::Seconds(grace)));
  if (!programs.empty()) SealPrograms(programs);
  // After any other end the client is still there, and starts the server again.
  if (std::error_code ignored; flags.server.temporary_jobs && signal == 0) {
    std::filesystem::remove_all(flags.server.state_dir, ignored);
    // The jobs were in the socket's folder, which made the first attempt fail.
    if (flags.remove_socket_folder) RemoveSocketFolder(server->address());
  }
  server.reset();
  ended = !lost;
  return lost ? absl::UnavailableError("the device is lost; start again") : absl::OkStatus();
}

int RunServerProgram(int argc, char** argv, absl::FunctionRef<absl::Status(Flags, int)> serve) {
  const auto read = ReadFlags(argc, argv);
  if (const int* exit_status = std::get_if<int>(&read)) return *exit_status;
  const auto& flags = std::get<Flags>(read);

  StartLog(flags.log_level, flags.log_format == "json");
  const absl::Status status = flags.list_devices   ? PrintDevices()
                              : flags.check_health ? PrintHealth(flags.server.health_listen)
                                                   : serve(flags, PrepareProcess());
  if (!status.ok()) std::cerr << "gradport-server: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

}  // namespace gradport
