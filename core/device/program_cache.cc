#include "core/device/program_cache.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/device/cl_status.h"

namespace gradport {

ProgramCache::ProgramCache(cl::Context context, cl::Device device, int capacity)
    : context_(std::move(context)), device_(std::move(device)), capacity_(capacity) {}

absl::StatusOr<cl::Program> ProgramCache::Build(const std::string& source, bool optimize) {
  const std::shared_ptr<Entry> entry = FindOrAdd(source);
  const std::lock_guard lock(entry->building);
  if (entry->program() == nullptr) {
    GP_ASSIGN_OR_RETURN(entry->program, Compile(source, optimize));
    ++programs_built_;
  } else {
    ++programs_found_;
  }
  return entry->program;
}

std::shared_ptr<ProgramCache::Entry> ProgramCache::FindOrAdd(const std::string& source) {
  std::shared_ptr<Entry> evicted;  // Released after the lock, since a driver may be slow to.
  const std::lock_guard lock(mutex_);
  if (entries_.size() >= capacity_ && !entries_.contains(source)) {
    const auto oldest = std::min_element(
        entries_.begin(), entries_.end(),
        [](const auto& a, const auto& b) { return a.second->last_use < b.second->last_use; });
    evicted = std::move(oldest->second);
    entries_.erase(oldest);
  }
  std::shared_ptr<Entry>& entry = entries_[source];
  if (entry == nullptr) entry = std::make_shared<Entry>();
  entry->last_use = ++uses_;
  return entry;
}

absl::StatusOr<cl::Program> ProgramCache::Compile(const std::string& source, bool optimize) const {
  cl_int code = CL_SUCCESS;
  cl::Program program(context_, source, /*build=*/false, &code);
  GP_RETURN_IF_ERROR(ClStatus(code, "clCreateProgramWithSource"));

  // Without -w, PoCL counts warnings on the process's stderr.
  std::string options = optimize ? "-cl-std=CL1.2 -w" : "-cl-std=CL1.2 -w -cl-opt-disable";
  if ((device_.getInfo<CL_DEVICE_SINGLE_FP_CONFIG>() & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0) {
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  }
  code = program.build(options.c_str());
  if (code == CL_BUILD_PROGRAM_FAILURE) {
    // The first errors name the cause.
    constexpr int kMaxLogBytes = 2000;
    const std::string log = program.getBuildInfo<CL_PROGRAM_BUILD_LOG>(device_);
    return absl::InternalError(
        absl::StrCat("the OpenCL compiler refused a program:\n", log.substr(0, kMaxLogBytes)));
  }
  GP_RETURN_IF_ERROR(ClStatus(code, "clBuildProgram"));
  return program;
}

}  // namespace gradport
