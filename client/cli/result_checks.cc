#include "client/cli/result_checks.h"

#include <zlib.h>

#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "client/cli/files/contents.h"
#include "client/cli/files/npy.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

constexpr const char* kChecksums = "crc32";

std::vector<std::string> FilesOf(const Json& report) {
  std::vector<std::string> files;
  for (const std::string& name : report.at("results").get<std::vector<std::string>>())
    files.push_back(std::filesystem::path(name + ".npy").filename());
  return files;
}

absl::StatusOr<uint32_t> ChecksumOf(const std::filesystem::path& path) {
  GP_ASSIGN_OR_RETURN(std::ifstream file, OpenBinary(path));
  std::string chunk(1 << 20, '\0');
  uint32_t checksum = 0;
  while (file.read(chunk.data(), std::ssize(chunk)).gcount() > 0)
    checksum = crc32_z(checksum, reinterpret_cast<const Bytef*>(chunk.data()), file.gcount());
  if (file.bad()) return absl::DataLossError("reading it failed");
  return checksum;
}

absl::Status CheckFile(const std::filesystem::path& path, const Json& report) {
  const std::string place = Printable(path.string());
  if (!Exists(path)) return absl::DataLossError(place + " is missing");
  absl::Status damaged = absl::DataLossError(place + " is damaged or has been changed");
  if (report.contains(kChecksums)) {
    const absl::StatusOr<uint32_t> checksum = ChecksumOf(path);
    GP_RETURN_IF_ERROR(At(checksum.status(), place));
    return report.at(kChecksums).at(path.filename().string()) == *checksum ? absl::OkStatus()
                                                                           : damaged;
  }
  const absl::StatusOr<Array> array = ReadNpy(path);
  if (!array.ok() || array->shape().empty() || report.at("finished_items") != array->shape()[0])
    return damaged;
  constexpr size_t kSectorBytes = 512;
  if (!absl::StrContains(array->bytes(), std::string(kSectorBytes, '\0'))) return absl::OkStatus();
  return absl::UnknownError(place + " has a block of zeros and no checksum, and may be damaged");
}

}  // namespace

absl::Status AddChecksums(const std::filesystem::path& folder, Json& report) {
  for (const std::string& file : FilesOf(report)) {
    const absl::StatusOr<uint32_t> checksum = ChecksumOf(folder / file);
    GP_RETURN_IF_ERROR(At(checksum.status(), Printable((folder / file).string())));
    report[kChecksums][file] = *checksum;
  }
  return absl::OkStatus();
}

absl::Status CheckResults(const std::filesystem::path& folder, const Json& report) {
  absl::Status doubt;
  for (const std::string& file : FilesOf(report)) {
    absl::Status status = CheckFile(folder / file, report);
    if (!status.ok() && !absl::IsUnknown(status)) return status;
    doubt.Update(status);
  }
  return doubt;
}

}  // namespace gradport::client
