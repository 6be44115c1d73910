#include "server/jobs/array_files.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "server/base/hash.h"
#include "server/base/log.h"
#include "server/jobs/file.h"
#include "server/wire/array.h"

namespace gradport::jobs {
namespace {

constexpr int64_t kPieceBytes = 1 << 20;

ContentHash NameHash(const ArrayType& type, const Tenant& tenant) {
  return ContentHash(absl::StrCat(ToString(type), " of ", tenant.name));
}

absl::Status LostArray(const std::filesystem::path& file, const ArrayType& type) {
  return absl::DataLossError(
      absl::StrCat("the stored ", ToString(type), " array ", file.string(),
                   std::filesystem::exists(file) ? " is damaged" : " is lost: No such file",
                   ". Submitting the same inputs again restores it"));
}

absl::StatusOr<std::string> ReadPiece(const std::filesystem::path& file, const ArrayType& type,
                                      int64_t piece) {
  if (!std::filesystem::exists(file)) return LostArray(file, type);
  const int64_t size = std::min(kPieceBytes, type.bytes() - piece * kPieceBytes);
  std::string bytes = File(file, O_RDONLY).ReadAtMost(piece * kPieceBytes, size);
  if (bytes.size() < size) return LostArray(file, type);
  return bytes;
}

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

absl::StatusOr<HostArray> RowReader::Read(int64_t first, int64_t count) {
  const int64_t row_bytes = type_.bytes() / type_.shape[0];
  HostArray rows = {type_, ""};
  rows.type.shape[0] = count;
  while (const int64_t missing = count * row_bytes - std::ssize(rows.bytes)) {
    const int64_t offset = first * row_bytes + std::ssize(rows.bytes);
    if (const int64_t wanted = offset / kPieceBytes; wanted != held_) {
      GP_ASSIGN_OR_RETURN(std::string piece, ReadPiece(file_, type_, wanted));
      if (Checksum(piece) != checksums_.at(wanted)) return LostArray(file_, type_);
      piece_ = std::move(piece);
      held_ = wanted;
    }
    rows.bytes.append(piece_, offset % kPieceBytes, missing);
  }
  return rows;
}

ArrayFiles::ArrayFiles(std::filesystem::path folder) : folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
}

absl::StatusOr<v1::Array> ArrayFiles::Describe(const Argument& array, const Tenant& tenant) {
  const auto* resident = std::get_if<DeviceArrayPtr>(&array);
  const ArrayType& type = TypeOf(array);
  ContentHash hash = NameHash(type, tenant);
  GP_RETURN_IF_ERROR(
      ForEachPiece(tenant.device, array, [&](absl::string_view piece) { hash.Append(piece); }));
  v1::Array on_file;
  WriteType(type, on_file);
  on_file.set_handle(std::move(hash).Finish());
  on_file.set_sharded(resident != nullptr && (*resident)->shards != nullptr);
  if (resident) Remember(on_file.handle(), *resident);
  return on_file;
}

// In place, which needs no room for a second copy, and keeps the sound parts sound for a reader.
absl::Status ArrayFiles::Save(const std::string& name, const Argument& array, Device& device) {
  File file(folder_ / name, O_WRONLY | O_CREAT);
  int64_t offset = 0;
  GP_RETURN_IF_ERROR(ForEachPiece(device, array, [&](absl::string_view piece) {
    file.Write(std::exchange(offset, offset + std::ssize(piece)), piece);
  }));
  file.Sync();
  SyncFolder(folder_);
  return absl::OkStatus();
}

absl::Status ArrayFiles::Restore(const std::string& name, const Argument& array,
                                 const Tenant& tenant) {
  absl::Status stored =
      Scan(name, TypeOf(array), tenant, [](absl::string_view) { return absl::OkStatus(); });
  if (!absl::IsDataLoss(stored)) return stored;
  Log(Level::kWarn, "a stored array is damaged, and is written again", {{"name", name}});
  GP_RETURN_IF_ERROR(Save(name, array, tenant.device));
  ++restorations_;
  return absl::OkStatus();
}

absl::StatusOr<DeviceArrayPtr> ArrayFiles::Load(const v1::Array& on_file, const Tenant& tenant) {
  GP_ASSIGN_OR_RETURN(const ArrayType type, ReadType(on_file));
  GP_ASSIGN_OR_RETURN(const bool sharded, tenant.Shards(type, on_file.sharded()));
  {
    const std::lock_guard lock(mutex_);
    if (DeviceArrayPtr array = resident_[{on_file.handle(), sharded}].lock()) return array;
  }
  const auto scan = [&](ByteSink append) { return Scan(on_file.handle(), type, tenant, append); };
  GP_ASSIGN_OR_RETURN(DeviceArrayPtr array,
                      tenant.Upload(type, Order::kRowMajor, Form::kPlain, sharded, scan));
  Remember(on_file.handle(), array);
  return array;
}

absl::StatusOr<HostArray> ArrayFiles::Read(const v1::Array& on_file, const Tenant& tenant) const {
  HostArray array;
  GP_ASSIGN_OR_RETURN(array.type, ReadType(on_file));
  array.bytes.reserve(array.type.bytes());
  GP_RETURN_IF_ERROR(Scan(on_file.handle(), array.type, tenant, [&](absl::string_view piece) {
    absl::StrAppend(&array.bytes, piece);
    return absl::OkStatus();
  }));
  return array;
}

absl::StatusOr<RowReader> ArrayFiles::OpenRows(const v1::Array& on_file,
                                               const Tenant& tenant) const {
  RowReader reader;
  reader.file_ = folder_ / on_file.handle();
  GP_ASSIGN_OR_RETURN(reader.type_, ReadType(on_file));
  GP_RETURN_IF_ERROR(Scan(on_file.handle(), reader.type_, tenant, [&](absl::string_view piece) {
    reader.checksums_.push_back(Checksum(piece));
    return absl::OkStatus();
  }));
  return reader;
}

absl::Status ArrayFiles::Scan(const std::string& name, const ArrayType& type, const Tenant& tenant,
                              absl::FunctionRef<absl::Status(absl::string_view)> consume) const {
  ContentHash hash = NameHash(type, tenant);
  for (int64_t piece = 0; piece < CeilDiv(type.bytes(), kPieceBytes); ++piece) {
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    GP_ASSIGN_OR_RETURN(const std::string bytes, ReadPiece(folder_ / name, type, piece));
    hash.Append(bytes);
    GP_RETURN_IF_ERROR(consume(bytes));
  }
  return std::move(hash).Finish() == name ? absl::OkStatus() : LostArray(folder_ / name, type);
}

void ArrayFiles::Remember(const std::string& name, const DeviceArrayPtr& array) {
  const std::lock_guard lock(mutex_);
  std::erase_if(resident_, [](const auto& entry) { return entry.second.expired(); });
  resident_[{name, array->shards != nullptr}] = array;
}

}  // namespace gradport::jobs
