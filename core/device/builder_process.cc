#include "core/device/builder_process.h"

#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "core/base/status.h"
#include "core/device/builder_main.h"
#include "core/device/socket_messages.h"

namespace gradport {
namespace {

absl::Status CannotStart(int error) {
  return absl::ResourceExhaustedError(absl::StrCat("cannot start a process for the compiler: ",
                                                   std::generic_category().message(error)));
}

// Returns an errno value, or 0.
int Spawn(int device_index, int socket, int output, pid_t& pid) {
  std::string name = kBuilderName, index = absl::StrCat(device_index);
  const std::array<char*, 3> argv = {name.data(), index.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  // In a group of its own, it can be killed along with its children.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  const int error =
      posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

std::string TailOf(int file) {
  constexpr off_t kBytes = 1000;
  std::string tail(kBytes, '\0');
  const off_t start = std::max<off_t>(lseek(file, 0, SEEK_END) - kBytes, 0);
  tail.resize(std::max<ssize_t>(pread(file, tail.data(), kBytes, start), 0));
  return std::string(absl::StripAsciiWhitespace(tail));
}

}  // namespace

absl::StatusOr<std::unique_ptr<BuilderProcess>> BuilderProcess::Start(int device_index) {
  std::unique_ptr<BuilderProcess> process(new BuilderProcess);
  std::array<int, 2> ends{};
  process->output_ = memfd_create(kBuilderName, MFD_CLOEXEC);
  if (process->output_ < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return CannotStart(errno);
  process->socket_ = ends[0];
  const int error = Spawn(device_index, ends[1], process->output_, process->pid_);
  close(ends[1]);
  if (error != 0) return CannotStart(error);
  return process;
}

BuilderProcess::~BuilderProcess() {
  if (pid_ > 0) KillAndWait();
  close(socket_);
  close(output_);
}

absl::Status BuilderProcess::Build(const std::string& source, bool optimize) {
  const absl::Status sent = SendMessage(socket_, static_cast<char>(optimize) + source);
  const absl::StatusOr<std::string> reply = sent.ok() ? ReceiveMessage(socket_) : sent;
  if (!reply.ok()) return absl::IsAborted(reply.status()) ? CauseOfEnd() : reply.status();
  return {static_cast<absl::StatusCode>(reply->front()), reply->substr(1)};
}

bool BuilderProcess::HasEnded() const {
  pollfd watched = {socket_, POLLRDHUP};
  return pid_ == 0 || poll(&watched, 1, 0) > 0;
}

int BuilderProcess::KillAndWait() {
  const pid_t pid = std::exchange(pid_, 0);
  kill(-pid, SIGKILL);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return status;
}

absl::Status BuilderProcess::CauseOfEnd() {
  const int status = KillAndWait();
  const std::string how = WIFEXITED(status) ? absl::StrCat("exited with ", WEXITSTATUS(status))
                          : WTERMSIG(status) == SIGKILL
                              ? "was killed, perhaps for lack of memory"
                              : absl::StrCat("crashed with signal ", WTERMSIG(status));
  const std::string said = TailOf(output_);
  return absl::InternalError(
      absl::StrCat("the OpenCL compiler's process ", how, said.empty() ? "" : ":\n", said));
}

}  // namespace gradport
