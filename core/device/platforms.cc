#include "core/device/platforms.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace gradport {
namespace {

namespace fs = std::filesystem;

constexpr const char* kSystemVendors = "/etc/OpenCL/vendors";

std::string VariableOr(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

// `place` is an ICD file, or a folder of them.
Drivers DriversIn(const fs::path& place) {
  std::error_code error;
  std::vector<fs::path> files(fs::directory_iterator(place, error), {});
  if (error) files = {place};
  Drivers drivers;
  for (const fs::path& file : files) {
    std::string library;
    if (file.extension() != ".icd") continue;
    if (std::ifstream text(file); std::getline(text, library)) drivers[library] = file.string();
  }
  return drivers;
}

// By the rules in libOpenCL(7).
std::optional<Drivers> DriversOfTheUser() {
  const fs::path vendors = VariableOr("OPENCL_VENDOR_PATH");
  const fs::path chosen = VariableOr("OCL_ICD_VENDORS", vendors);
  if (chosen.empty()) return std::nullopt;
  std::error_code ignored;
  if (chosen == vendors || fs::is_directory(chosen, ignored)) return DriversIn(chosen);
  if (chosen.extension() != ".icd") return Drivers{{chosen.string(), "OCL_ICD_VENDORS"}};
  const fs::path in_vendors = (vendors.empty() ? kSystemVendors : vendors) / chosen;
  const bool is_there = !chosen.has_parent_path() && fs::exists(in_vendors, ignored);
  return DriversIn(is_there ? in_vendors : chosen);
}

// pip leaves in an ICD file the folder that the driver was built for, and Intel's package also
// registers a driver that it does not hold.
void AddDriversOfEnvironment(const fs::path& prefix, Drivers& drivers) {
  std::error_code ignored;
  const fs::path root = fs::canonical(prefix, ignored);
  if (root.empty() || root == "/") return;
  for (const auto& [library, source] : DriversIn(root / "etc/OpenCL/vendors")) {
    const fs::path installed = root / "lib" / fs::path(library).filename();
    if (fs::exists(installed, ignored)) {
      drivers.emplace(installed, source);
    } else if (fs::exists(library, ignored)) {
      drivers.emplace(library, source);
    }
  }
}

Drivers FindDrivers() {
  Drivers drivers = DriversIn(kSystemVendors);
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored);
  AddDriversOfEnvironment(program.parent_path().parent_path(), drivers);
  AddDriversOfEnvironment(VariableOr("VIRTUAL_ENV"), drivers);
  AddDriversOfEnvironment(VariableOr("CONDA_PREFIX"), drivers);

  // Containers get NVIDIA's library without its ICD file. The loader never closes it either.
  const auto is_nvidias = [](const auto& driver) {
    return absl::StrContains(driver.first, "libnvidia-opencl");
  };
  if (std::ranges::none_of(drivers, is_nvidias) && dlopen(kNvidiaLibrary, RTLD_LAZY) != nullptr) {
    drivers.emplace(kNvidiaLibrary, "the search for NVIDIA's library");
  }
  return drivers;
}

// A new folder with an ICD file for each, since the loader reads one folder and takes no list.
std::optional<fs::path> Register(const Drivers& drivers) {
  for (const std::string& parent : {VariableOr("TMPDIR", "/tmp"), {"/tmp"}, {"/dev/shm"}}) {
    std::string folder = parent + "/gradport-drivers-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) continue;
    bool written = true;
    for (int number = 0; const auto& [library, source] : drivers) {
      std::ofstream file(absl::StrCat(folder, "/", number++, ".icd"));
      written &= (file << library << '\n' << std::flush).good();
    }
    if (written) return folder;
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }
  return std::nullopt;
}

std::vector<cl::Platform> AskTheLoader() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);  // Having none is reported as an error.
  return platforms;
}

Platforms Load() {
  if (const std::optional<Drivers> chosen = DriversOfTheUser()) return {*chosen, AskTheLoader()};
  const Drivers system = DriversIn(kSystemVendors), all = FindDrivers();
  const std::optional<fs::path> folder = all == system ? std::nullopt : Register(all);
  // NOLINTBEGIN(concurrency-mt-unsafe)
  // Even the system's folder is named, since the packages' loader has another default.
  setenv("OCL_ICD_VENDORS", folder ? folder->c_str() : kSystemVendors, /*overwrite=*/1);
  Platforms loaded = {folder ? all : system, AskTheLoader()};
  // Builders search for themselves. To unset it would move others under the drivers' new threads.
  setenv("OCL_ICD_VENDORS", "", /*overwrite=*/1);
  // NOLINTEND(concurrency-mt-unsafe)
  std::error_code ignored;
  if (folder) fs::remove_all(*folder, ignored);
  return loaded;
}

}  // namespace

const Platforms& LoadPlatforms() {
  static const auto* const kLoaded = new Platforms(Load());
  return *kLoaded;
}

}  // namespace gradport
