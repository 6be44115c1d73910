#include "client/cpp/private_server.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

constexpr int kStartMilliseconds = 120'000;  // A cold GPU driver can take most of a minute.
constexpr int kExitMilliseconds = 2'000;

absl::Status SystemError(absl::string_view what, int code) {
  return absl::UnavailableError(absl::StrCat(what, ": ", std::generic_category().message(code)));
}

std::string FindServer() {
  constexpr const char* kName = "gradport-server";
  std::error_code error;
  const auto beside = std::filesystem::read_symlink("/proc/self/exe", error).parent_path() / kName;
  return !error && access(beside.c_str(), X_OK) == 0 ? beside.string() : kName;
}

// False when neither `events` nor a hang-up came in time.
bool Await(int descriptor, int16_t events, int milliseconds) {
  pollfd entry = {.fd = descriptor, .events = events};
  return TEMP_FAILURE_RETRY(poll(&entry, 1, milliseconds)) > 0;
}

// Returns an errno value, or 0.
int Spawn(std::vector<std::string>& command, int input, int output, pid_t& pid) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (std::string& word : command) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  // In a session of its own, it outlives a Ctrl-C that the client handles.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// TMPDIR, unless a socket there would be too long for the kernel or be misread in a gRPC address.
std::string SocketParent() {
  constexpr size_t kMaxLength = 80;
  const char* variable = std::getenv("TMPDIR");
  const std::string folder = variable == nullptr ? "" : variable;
  const bool usable = folder.starts_with('/') && !folder.starts_with("//") &&
                      folder.size() <= kMaxLength &&
                      folder.find_first_of("%?#,") == std::string::npos;
  return usable ? folder : "/tmp";
}

}  // namespace

absl::StatusOr<std::unique_ptr<ServerProcess>> ServerProcess::Start(
    const std::string& program, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), program.empty() ? FindServer() : program);
  std::unique_ptr<ServerProcess> process(new ServerProcess);
  std::array<int, 2> input = {-1, -1};
  std::array<int, 2> output = {-1, -1};
  const bool piped = pipe2(input.data(), O_CLOEXEC) == 0 && pipe2(output.data(), O_CLOEXEC) == 0;
  const int error = piped ? Spawn(arguments, input[0], output[1], process->pid_) : errno;
  close(input[0]);
  close(output[1]);
  process->input_ = input[1];
  process->output_ = output[0];
  if (error == 0) return process;

  process->pid_ = -1;
  if (error == ENOENT && program.empty()) {
    return absl::UnavailableError(
        "gradport-server is neither beside this program nor on the PATH: install it, or name a "
        "running server in GRADPORT_SERVER");
  }
  return SystemError(absl::StrCat("cannot start ", arguments[0]), error);
}

ServerProcess::~ServerProcess() {
  close(input_);
  if (pid_ > 0) {
    // Its output hangs up when it exits. A private server holds nothing worth a longer wait.
    if (!Await(output_, 0, kExitMilliseconds)) kill(pid_, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
  }
  close(output_);
}

absl::StatusOr<std::string> ServerProcess::ReadUntil(int end) {
  std::string text;
  while (true) {
    if (!Await(output_, POLLIN, kStartMilliseconds)) {
      return absl::DeadlineExceededError(
          absl::StrCat("gradport-server said nothing for ", kStartMilliseconds / 1000, " s"));
    }
    unsigned char next = 0;
    if (TEMP_FAILURE_RETRY(read(output_, &next, 1)) != 1 || next == end) break;
    text += static_cast<char>(next);
  }
  if (text.empty()) {
    return absl::UnavailableError("gradport-server could not start: see its message on stderr");
  }
  return text;
}

absl::StatusOr<std::unique_ptr<PrivateServer>> PrivateServer::Start(const std::string& program,
                                                                    const std::string& device,
                                                                    const std::string& state_dir) {
  const std::string parent = SocketParent();
  std::string folder = parent + "/gradport-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    const int error = errno;
    return SystemError(absl::StrCat("cannot make a folder for a socket in ", parent), error);
  }
  std::unique_ptr<PrivateServer> server(new PrivateServer(folder));

  std::vector<std::string> arguments = {
      "--listen",
      server->address(),
      "--private",
      "--exit-on-stdin-close",
      "--remove-socket-folder",
      "--state-dir",  // Even if empty, or the environment's counts.
      state_dir,
      "--log-level",
      "warn"};
  if (!device.empty()) arguments.insert(arguments.end(), {"--device", device});
  GP_ASSIGN_OR_RETURN(server->process_, ServerProcess::Start(program, std::move(arguments)));
  GP_RETURN_IF_ERROR(server->process_->ReadUntil('\n').status());  // "listening on ..."
  return server;
}

PrivateServer::~PrivateServer() {
  process_.reset();
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

}  // namespace gradport::client
