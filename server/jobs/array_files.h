#pragma once

#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/device/device_array.h"
#include "gradport/v1/array.pb.h"
#include "server/tenants/tenant.h"

namespace gradport::jobs {

// Reads a large array a few rows at a time. Each piece of the file is checked again when its turn
// comes, which may be days after the whole was.
class RowReader {
 public:
  absl::StatusOr<HostArray> Read(int64_t first, int64_t count);

 private:
  friend class ArrayFiles;

  std::filesystem::path file_;
  ArrayType type_;
  std::vector<uint32_t> checksums_;  // Of the pieces.
  int64_t held_ = -1;                // Which of them `piece_` is.
  std::string piece_;
};

// A folder of row-major arrays, each named by its tenant and content, so that tenants share none.
// An array *on file* is a message with a type, a shape and that name as its handle. Reading gives
// DATA_LOSS unless the content matches the name. Thread-safe. It throws when the disk fails.
class ArrayFiles {
 public:
  explicit ArrayFiles(std::filesystem::path folder);

  // What the array is called once it is on file. It writes nothing.
  absl::StatusOr<v1::Array> Describe(const Argument& array, const Tenant& tenant);
  absl::Status Save(const std::string& name, const Argument& array, Device& device);
  // Saves an array that is on file already, if its file is damaged.
  absl::Status Restore(const std::string& name, const Argument& array, const Tenant& tenant);
  // How often that has been needed.
  int64_t restorations() const { return restorations_; }

  // Shares the copy that is on the device, if there still is one.
  absl::StatusOr<DeviceArrayPtr> Load(const v1::Array& on_file, const Tenant& tenant);
  // Into host memory: whole, or by rows.
  absl::StatusOr<HostArray> Read(const v1::Array& on_file, const Tenant& tenant) const;
  absl::StatusOr<RowReader> OpenRows(const v1::Array& on_file, const Tenant& tenant) const;

 private:
  // The pieces can be trusted only once this has returned.
  absl::Status Scan(const std::string& name, const ArrayType& type, const Tenant& tenant,
                    absl::FunctionRef<absl::Status(absl::string_view)> consume) const;
  void Remember(const std::string& name, const DeviceArrayPtr& array);

  const std::filesystem::path folder_;
  std::atomic<int64_t> restorations_ = 0;
  std::mutex mutex_;
  // By name, and whether the copy is sharded.
  std::map<std::pair<std::string, bool>, std::weak_ptr<const DeviceArray>> resident_;
};

}  // namespace gradport::jobs
