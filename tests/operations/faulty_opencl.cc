// Preloaded into a server, it makes OpenCL misbehave in the way that the file FAULT_FILE names:
//   full    Allocations fail, at first use as on a GPU.
//   build   Builds fail.
//   launch  Kernels fail to start, but the device is well.
//   lost    Kernels fail to start, and from then on all else fails too.
//   slow    Builds wait until the file changes.
//   hold    So do kernels.
//   hung    Both `lost` and `slow`.
//   crash   Builds end their process, with a last word.
//   alone   Builders get no context, as on a GPU in exclusive mode.
//   modest  The device has 32 KiB of local memory, and no 64-bit atomics.
// The kernel of uploads is spared, since a server on a GPU runs it before it listens. So are
// builders' trial launches.

#include <CL/cl.h>
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>
#include <thread>

namespace {

constexpr cl_ulong kModestLocalBytes = 32 << 10;

std::atomic<bool> lost = false;

bool FaultIs(const char* name) {
  std::string fault;
  std::ifstream(std::getenv("FAULT_FILE")) >> fault;
  return fault == name;
}

void WaitWhile(const char* fault) {
  while (FaultIs(fault)) std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

bool InBuilder() { return std::string(program_invocation_name) == "gradport-build"; }

bool IsOfUploads(cl_kernel kernel) {
  std::array<char, 64> name{};
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  const std::string text = name.data();
  return text == "repack" || text == "survey";
}

bool UsesWideAtomics(cl_program program) {
  size_t size = 0;
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, nullptr, &size);
  std::string source(size, '\0');
  clGetProgramInfo(program, CL_PROGRAM_SOURCE, size, source.data(), nullptr);
  return source.find("atom_") != std::string::npos;
}

cl_ulong LocalBytes(cl_kernel kernel) {
  cl_ulong bytes = 0;
  clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(bytes), &bytes,
                           nullptr);
  return bytes;
}

}  // namespace

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value,
                       size_t* size) {
  const cl_int code = REAL(clGetDeviceInfo)(device, what, room, value, size);
  if (value == nullptr) return code;
  if (what == CL_DEVICE_LOCAL_MEM_SIZE && FaultIs("modest"))
    *static_cast<cl_ulong*>(value) = kModestLocalBytes;
  if (what == CL_DEVICE_EXTENSIONS && FaultIs("modest")) {
    if (char* name = std::strstr(static_cast<char*>(value), "int64_base_atomics")) *name = '_';
  }
  return code;
}

cl_context clCreateContext(const cl_context_properties* properties, cl_uint count,
                           const cl_device_id* devices,
                           void (*notify)(const char*, const void*, size_t, void*), void* user_data,
                           cl_int* code) {
  if (InBuilder() && FaultIs("alone")) {
    *code = CL_INVALID_DEVICE;
    return nullptr;
  }
  return REAL(clCreateContext)(properties, count, devices, notify, user_data, code);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void* pattern,
                           size_t pattern_size, size_t offset, size_t size, cl_uint waits,
                           const cl_event* wait_for, cl_event* event) {
  if (lost) return CL_OUT_OF_RESOURCES;
  if (size > 1024 && FaultIs("full")) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  return REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, waits,
                                   wait_for, event);
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* user_data) {
  WaitWhile("slow");
  WaitWhile("hung");
  if (FaultIs("crash")) {
    std::fputs("LLVM ERROR: on purpose\n", stderr);
    std::_Exit(70);
  }
  if (FaultIs("build") || (FaultIs("modest") && UsesWideAtomics(program)))
    return CL_BUILD_PROGRAM_FAILURE;
  return REAL(clBuildProgram)(program, count, devices, options, notify, user_data);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint waits, const cl_event* wait_for, cl_event* event) {
  if (!IsOfUploads(kernel) && !InBuilder()) {
    WaitWhile("hold");
    if (FaultIs("lost") || FaultIs("hung")) lost = true;
    if (lost || FaultIs("launch")) return CL_OUT_OF_RESOURCES;
    if (FaultIs("modest") && LocalBytes(kernel) > kModestLocalBytes) return CL_OUT_OF_RESOURCES;
  }
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits,
                                      wait_for, event);
}
