// An OpenCL driver with one GPU, which can be listed and no more.

#include <CL/cl_icd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

namespace {

cl_int Answer(std::string_view bytes, size_t room, void* value, size_t* size) {
  if (value != nullptr) std::memcpy(value, bytes.data(), std::min(room, bytes.size()));
  if (size != nullptr) *size = bytes.size();
  return CL_SUCCESS;
}

cl_int AnswerText(const char* text, size_t room, void* value, size_t* size) {
  return Answer({text, std::strlen(text) + 1}, room, value, size);
}

cl_int PlatformInfo(cl_platform_id, cl_platform_info what, size_t room, void* value, size_t* size) {
  return AnswerText(what == CL_PLATFORM_VERSION ? "OpenCL 1.2 " : "cl_khr_icd", room, value, size);
}

cl_int Devices(cl_platform_id platform, cl_device_type type, cl_uint, cl_device_id* devices,
               cl_uint* count) {
  if ((type & CL_DEVICE_TYPE_GPU) == 0) return CL_DEVICE_NOT_FOUND;
  if (devices != nullptr) *devices = reinterpret_cast<cl_device_id>(platform);
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

cl_int DeviceInfo(cl_device_id device, cl_device_info what, size_t room, void* value,
                  size_t* size) {
  const auto number = what == CL_DEVICE_PLATFORM ? reinterpret_cast<cl_ulong>(device)
                                                 : cl_ulong{CL_DEVICE_TYPE_GPU};
  const std::array<cl_device_info, 4> texts = {CL_DEVICE_NAME, CL_DEVICE_VENDOR, CL_DRIVER_VERSION,
                                               CL_DEVICE_EXTENSIONS};
  if (std::ranges::count(texts, what) > 0) return AnswerText("a fake card", room, value, size);
  return Answer({reinterpret_cast<const char*>(&number), sizeof(number)}, room, value, size);
}

cl_int Keep(cl_device_id) { return CL_SUCCESS; }

const cl_icd_dispatch kCalls = {.clGetPlatformInfo = PlatformInfo,
                                .clGetDeviceIDs = Devices,
                                .clGetDeviceInfo = DeviceInfo,
                                .clRetainDevice = Keep,
                                .clReleaseDevice = Keep};
// Each of a driver's objects starts with this pointer.
const cl_icd_dispatch* object = &kCalls;

cl_int Platforms(cl_uint, cl_platform_id* platforms, cl_uint* count) {
  if (platforms != nullptr) *platforms = reinterpret_cast<cl_platform_id>(&object);
  if (count != nullptr) *count = 1;
  return CL_SUCCESS;
}

}  // namespace

void* clGetExtensionFunctionAddress(const char* name) {
  if (std::string_view(name) == "clGetPlatformInfo") return reinterpret_cast<void*>(PlatformInfo);
  if (std::string_view(name) == "clIcdGetPlatformIDsKHR") return reinterpret_cast<void*>(Platforms);
  return nullptr;
}
