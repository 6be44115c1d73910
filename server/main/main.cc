// gradport-server: one process, one device.

#include <malloc.h>
#include <poll.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <iostream>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/mutex.h"
#include "core/base/status.h"
#include "core/device/device_array.h"
#include "server/server.h"

namespace gradport {
namespace {

using namespace std::chrono_literals;

struct Flags {
  ServerOptions server;
  DeviceOptions device;
  std::string log_level = "info";
  bool exit_on_stdin_close = false;
  bool remove_socket_folder = false;
  bool list_devices = false;
};

void Declare(CLI::App& app, Flags& flags) {
  app.option_defaults()->always_capture_default();
  app.add_option("--listen", flags.server.listen, "HOST:PORT (port 0 picks one), or unix:PATH");
  app.add_option("--device", flags.device.selector,
                 "gpu, cpu or an index; by default a GPU if there is one");
  app.add_option("--state-dir", flags.server.state_dir,
                 "Where jobs and compiled programs are kept");
  app.add_option("--job-quota", flags.server.limits.job_quota_bytes, "The disk that jobs may take")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true));
  app.add_option("--tape-expiry", flags.server.limits.tape_expiry_seconds,
                 "Seconds after which an unused tape is released")
      ->check(CLI::Range(0.1, 1e7));
  app.add_option("--log-level", flags.log_level, "What to log on stderr")
      ->check(CLI::IsMember({"info", "warn", "error", "off"}));
  app.add_flag("--exit-on-stdin-close", flags.exit_on_stdin_close,
               "End with the process that holds the other end of stdin");
  app.add_flag("--remove-socket-folder", flags.remove_socket_folder,
               "At the end, remove the folder of unix:PATH if it holds nothing else");
  app.add_flag("--list-devices", flags.list_devices, "Print the devices as JSON, and exit");
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    const std::string name = absl::StrReplaceAll(option->get_lnames()[0], {{"-", "_"}});
    option->envname("GRADPORT_" + absl::AsciiStrToUpper(name));
  }
}

// NOLINTBEGIN(concurrency-mt-unsafe): both run before any thread starts.

// By default glibc returns large blocks to the system when they are freed, and every call with
// large arrays then pays a page fault for each 4 KiB of them.
void KeepFreedMemory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  // Whole heaps of other threads' arenas are unmapped unless this much may stay at their top.
  mallopt(M_TOP_PAD, 64 << 20);
}

// The drivers keep programs on disk themselves, machine code included, which OpenCL's binaries
// lack. They read these variables when they load.
absl::Status KeepProgramsIn(const std::filesystem::path& folder) {
  for (const auto& [variable, driver] :
       {std::pair("POCL_CACHE_DIR", "pocl"), std::pair("CUDA_CACHE_PATH", "nvidia")}) {
    const std::filesystem::path cache = folder / driver;
    std::error_code error;
    std::filesystem::create_directories(cache, error);
    if (error || access(cache.c_str(), W_OK) != 0) {
      return absl::ErrnoToStatus(error ? error.value() : errno,
                                 absl::StrCat("cannot keep programs in ", folder.string()));
    }
    setenv(variable, cache.c_str(), /*overwrite=*/1);
  }
  return absl::OkStatus();
}

// NOLINTEND(concurrency-mt-unsafe)

// Call this before any thread starts, so that none of them takes the signals.
int OpenStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signalfd(-1, &signals, SFD_CLOEXEC);
}

// Returns how long running calls may go on.
std::chrono::seconds WaitForStop(int signals, bool watch_stdin) {
  std::array<pollfd, 2> watched = {{{signals, POLLIN}, {watch_stdin ? STDIN_FILENO : -1, POLLIN}}};
  std::array<char, 256> ignored{};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) <= 0) continue;
    if (watched[0].revents != 0) return 3s;
    if (read(STDIN_FILENO, ignored.data(), ignored.size()) <= 0) return 0s;
  }
}

// A client that is killed cannot do this for its private server.
void RemoveSocketFolder(absl::string_view address) {
  if (!absl::ConsumePrefix(&address, "unix:")) return;
  const std::filesystem::path socket = std::string(address);
  unlink(socket.c_str());
  rmdir(socket.parent_path().c_str());
}

absl::Status PrintDevices() {
  GP_ASSIGN_OR_RETURN(const std::string json, DevicesAsJson());
  std::cout << json;
  return absl::OkStatus();
}

absl::Status Serve(const Flags& flags) {
  KeepFreedMemory();
  // Debian builds abseil with this check, which costs every lock in gRPC a stack trace.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Whoever read the log may be gone, and the server must still tidy up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is one more way for a disk to be full.
  if (const std::string& state = flags.server.state_dir; !state.empty()) {
    GP_RETURN_IF_ERROR(KeepProgramsIn(std::filesystem::absolute(state) / "programs"));
  }
  const int signals = OpenStopSignals();
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, Device::Open(flags.device));
  const DeviceInfo& info = device->info();
  if (flags.device.selector.empty() && !info.gpu) {
    for (const auto& [cause, cure] : ListDevices().problems) spdlog::warn("{}: {}", cause, cure);
  }
  // Loads the driver's compiler and builds the kernel of uploads, ahead of the first caller.
  const HostArray matrix = HostArray::Zeros({DType::kFloat64, {256, 2}});
  if (info.gpu) GP_RETURN_IF_ERROR(Upload(*device, matrix.view()).status());
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Server> server, Server::Start(*device, flags.server));
  spdlog::info("serving on {} with the {} {} (driver {}, {} MiB)", server->address(),
               info.gpu ? "GPU" : "CPU", info.name, info.driver, info.memory_bytes >> 20);
  std::cout << "listening on " << server->address() << '\n' << std::flush;

  const std::chrono::seconds grace = WaitForStop(signals, flags.exit_on_stdin_close);
  spdlog::info("stopping");
  if (flags.remove_socket_folder) RemoveSocketFolder(server->address());
  // Cancelling a call does not stop its kernel or its compile. This does.
  alarm((grace + 2s).count());
  server->Stop(grace);
  return absl::OkStatus();
}

}  // namespace
}  // namespace gradport

int main(int argc, char** argv) {
  gradport::Flags flags;
  CLI::App app("Serves exact derivatives over gRPC, computed on one OpenCL device.");
  gradport::Declare(app, flags);
  CLI11_PARSE(app, argc, argv);

  spdlog::set_default_logger(spdlog::stderr_logger_mt("gradport-server"));
  spdlog::set_level(spdlog::level::from_str(flags.log_level));
  const absl::Status status =
      flags.list_devices ? gradport::PrintDevices() : gradport::Serve(flags);
  if (!status.ok()) std::cerr << "gradport-server: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
