#include "core/device/builder_main.h"

#include <poll.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include "core/base/status.h"
#include "core/device/build_program.h"
#include "core/device/cl_status.h"
#include "core/device/discovery.h"
#include "core/device/socket_messages.h"

namespace gradport {

const char* const kBuilderName = "gradport-build";

namespace {

void AwaitSocket(int16_t event) {
  pollfd watched = {STDIN_FILENO, event};
  TEMP_FAILURE_RETRY(poll(&watched, 1, -1));
}

// The server's libraries do not mark all their sockets to be closed. glibc has closefrom from 2.34.
void CloseInheritedFiles() {
  std::vector<int> files;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd")) {
    files.push_back(std::stoi(entry.path().filename()));
  }
  for (const int file : files) {
    if (file > STDERR_FILENO) close(file);
  }
}

// PR_SET_PDEATHSIG would not do: it fires when the thread that started the builder ends.
void EndWithTheParent() {
  std::thread([] {
    AwaitSocket(POLLRDHUP);
    kill(-getpid(), SIGKILL);  // The group may hold a linker that PoCL has started.
  }).detach();
}

// Makes the first argument -1, and the others zero.
void SetIdleArguments(cl::Kernel& kernel) {
  const cl_long16 zeros = {};
  for (cl_uint k = 1; k < kernel.getInfo<CL_KERNEL_NUM_ARGS>(); ++k) {
    // OpenCL does not tell an argument's size, but it refuses a wrong one.
    size_t size = sizeof(zeros);
    while (size > 0 && kernel.setArg(k, size, &zeros) != CL_SUCCESS) size /= 2;
  }
  kernel.setArg(0, cl_long{-1});
}

// PoCL makes a kernel's machine code only when it is launched, for that size of work-group.
absl::Status LaunchIdly(cl::Program& program, const cl::Context& context,
                        const cl::Device& device) {
  std::vector<cl::Kernel> kernels;
  GP_RETURN_IF_ERROR(ClStatus(program.createKernels(&kernels), "clCreateKernelsInProgram"));
  const cl::CommandQueue queue(context, device);
  for (cl::Kernel& kernel : kernels) {
    const size_t size = kernel.getWorkGroupInfo<CL_KERNEL_COMPILE_WORK_GROUP_SIZE>(device)[0];
    if (size == 0) continue;
    SetIdleArguments(kernel);
    GP_RETURN_IF_ERROR(ClStatus(queue.enqueueNDRangeKernel(kernel, cl::NullRange, size, size),
                                "clEnqueueNDRangeKernel"));
  }
  return ClStatus(queue.finish(), "clFinish");
}

absl::Status Serve(absl::string_view selector) {
  const DeviceList list = ListDevices();
  GP_ASSIGN_OR_RETURN(const int index, SelectDevice(list, selector));
  const cl::Device& device = list.handles[index];
  cl::Context context(device);

  const auto answer = [&](const std::string& request) -> absl::Status {
    if (context() == nullptr) context = cl::Context(device);  // The device may have room by now.
    if (context() == nullptr) return absl::FailedPreconditionError("no context");
    GP_ASSIGN_OR_RETURN(cl::Program program,
                        BuildProgram(context, request.substr(1), request[0] != 0));
    return list.devices[index].pocl ? LaunchIdly(program, context, device) : absl::OkStatus();
  };
  while (true) {
    AwaitSocket(POLLIN);
    GP_ASSIGN_OR_RETURN(const std::string request, ReceiveMessage(STDIN_FILENO));
    const absl::Status status = answer(request);
    const std::string code(1, static_cast<char>(status.code()));
    GP_RETURN_IF_ERROR(SendMessage(STDIN_FILENO, absl::StrCat(code, status.message())));
  }
}

// glibc gives constructors the arguments of main. The executable's other globals may not be
// initialised yet, though those of shared libraries are.
[[gnu::constructor]] void BecomeBuilderIfAsked(int argc, char** argv) {
  if (argc != 2 || absl::string_view(argv[0]) != kBuilderName) return;
  CloseInheritedFiles();
  prctl(PR_SET_NAME, kBuilderName);
  std::ofstream("/proc/self/oom_score_adj") << 1000;  // When memory runs out, it goes first.
  EndWithTheParent();
  std::fputs(std::string(Serve(argv[1]).message()).c_str(), stderr);
  _exit(1);
}

}  // namespace
}  // namespace gradport
