#include "server/jobs/array_files.h"

#include <fcntl.h>

#include <utility>

#include "core/base/status.h"
#include "server/base/hash.h"
#include "server/jobs/file.h"
#include "server/wire/array.h"

namespace gradport::jobs {
namespace {

absl::Status ForEachPiece(Device& device, const Argument& array,
                          absl::FunctionRef<void(absl::string_view)> visit) {
  const auto consume = [&](absl::string_view piece) {
    visit(piece);
    return absl::OkStatus();
  };
  if (const auto* host = std::get_if<HostView>(&array)) return consume(host->bytes);
  return Download(device, *std::get<DeviceArrayPtr>(array), Order::kRowMajor, 4 << 20, consume);
}

}  // namespace

ArrayFiles::ArrayFiles(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
}

absl::StatusOr<v1::Array> ArrayFiles::Describe(const Argument& array, const Tenant& tenant) {
  const auto* resident = std::get_if<DeviceArrayPtr>(&array);
  const ArrayType& type = TypeOf(array);
  ContentHash hash(absl::StrCat(ToString(type), " of ", tenant.name));
  GP_RETURN_IF_ERROR(
      ForEachPiece(tenant.device, array, [&](absl::string_view piece) { hash.Append(piece); }));
  v1::Array on_file;
  WriteType(type, on_file);
  on_file.set_handle(std::move(hash).Finish());
  if (resident) Remember(on_file.handle(), *resident);
  return on_file;
}

// In place: no record names the file until it is whole, and files that none names are swept away.
absl::Status ArrayFiles::Save(const std::string& name, const Argument& array, Device& device) {
  File file(folder_ / name, O_WRONLY | O_CREAT | O_TRUNC);
  int64_t offset = 0;
  GP_RETURN_IF_ERROR(ForEachPiece(device, array, [&](absl::string_view piece) {
    file.Write(std::exchange(offset, offset + std::ssize(piece)), piece);
  }));
  file.Sync();
  SyncFolder(folder_);
  return absl::OkStatus();
}

absl::StatusOr<DeviceArrayPtr> ArrayFiles::Load(const v1::Array& on_file, Device& device) {
  {
    const std::lock_guard lock(mutex_);
    if (DeviceArrayPtr array = resident_[on_file.handle()].lock()) return array;
  }
  GP_ASSIGN_OR_RETURN(const ArrayType type, ReadType(on_file));
  GP_ASSIGN_OR_RETURN(ArrayWriter writer,
                      ArrayWriter::Create(device, type, Order::kRowMajor, {.narrow = true}));
  GP_RETURN_IF_ERROR(File(folder_ / on_file.handle(), O_RDONLY)
                         .ReadInPieces(type.bytes(), [&](absl::string_view piece) {
                           return writer.Append(piece);
                         }));
  GP_ASSIGN_OR_RETURN(DeviceArrayPtr array, writer.Finish());
  Remember(on_file.handle(), array);
  return array;
}

HostArray ArrayFiles::Read(const v1::Array& on_file) const {
  const ArrayType type = *ReadType(on_file);
  return {type, File(folder_ / on_file.handle(), O_RDONLY).Read(0, type.bytes())};
}

HostArray ArrayFiles::ReadRows(const v1::Array& on_file, int64_t first, int64_t count) const {
  ArrayType type = *ReadType(on_file);
  const int64_t row_bytes = type.bytes() / type.shape[0];
  type.shape[0] = count;
  return {type, File(folder_ / on_file.handle(), O_RDONLY).Read(first * row_bytes, type.bytes())};
}

void ArrayFiles::Remember(const std::string& name, const DeviceArrayPtr& array) {
  const std::lock_guard lock(mutex_);
  std::erase_if(resident_, [](const auto& entry) { return entry.second.expired(); });
  resident_[name] = array;
}

}  // namespace gradport::jobs
