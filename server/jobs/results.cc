#include "server/jobs/results.h"

#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "server/wire/array.h"

namespace gradport::jobs {
namespace {

constexpr int64_t kChecksumBytes = sizeof(uint32_t);
constexpr int64_t kSectorBytes = 512;

std::filesystem::path Made(std::filesystem::path folder) {
  std::filesystem::create_directories(folder);
  return folder;
}

bool HasSectorOfZeros(absl::string_view sectors) {
  for (size_t start = 0; start < sectors.size(); start += kSectorBytes) {
    if (sectors.substr(start, kSectorBytes).find_first_not_of('\0') == absl::string_view::npos)
      return true;
  }
  return false;
}

}  // namespace

int64_t RowBytes(const v1::Array& row) { return ReadType(row)->bytes(); }

Results::Results(const std::filesystem::path& folder, const v1::Job& job)
    : job_(job),
      checkpoint_(folder / "checkpoint"),
      checksums_(Made(folder) / "checksums", O_RDWR | O_CREAT) {
  for (const auto& [name, row] : job.results())
    files_.try_emplace(name, folder / name, O_RDWR | O_CREAT);
}

void Results::Write(const std::string& name, int64_t chunk, absl::string_view rows) {
  files_.at(name).Write(OffsetOf(name, chunk), rows);
  WriteChecksum(name, chunk, Checksum(rows));
}

std::vector<std::optional<std::string>> Results::Read(const std::string& name, int64_t first_chunk,
                                                      int64_t chunks) const {
  const int64_t start = OffsetOf(name, first_chunk);
  const std::string rows =
      files_.at(name).ReadAtMost(start, OffsetOf(name, first_chunk + chunks) - start);
  const int64_t stride = std::ssize(files_) * kChecksumBytes;
  std::string checksums =
      checksums_.ReadAtMost(ChecksumOffsetOf(name, first_chunk), chunks * stride);
  checksums.resize(chunks * stride);

  const int64_t row_bytes = RowBytes(job_.results().at(name));
  std::vector<std::optional<std::string>> sound(chunks);
  for (int64_t k = 0; k < chunks; ++k) {
    const int64_t size = ItemsIn(first_chunk + k) * row_bytes;
    const absl::string_view stored =
        absl::ClippedSubstr(rows, k * job_.chunk_size() * row_bytes, size);
    uint32_t checksum = 0;
    std::memcpy(&checksum, &checksums[k * stride], kChecksumBytes);
    if (stored.size() == size && Checksum(stored) == checksum) sound[k].emplace(stored);
  }
  return sound;
}

void Results::Sync() {
  for (auto& [name, file] : files_) file.Sync();
  checksums_.Sync();
}

void Results::WriteCheckpoint(absl::string_view checkpoint) {
  if (checkpoint.empty()) {
    std::filesystem::remove(checkpoint_);
    return;
  }
  const std::filesystem::path part = checkpoint_.string() + ".part";
  File file(part, O_WRONLY | O_CREAT | O_TRUNC);
  const uint32_t checksum = Checksum(checkpoint);
  file.Write(0, {reinterpret_cast<const char*>(&checksum), kChecksumBytes});
  file.Write(kChecksumBytes, checkpoint);
  file.Sync();
  std::filesystem::rename(part, checkpoint_);
}

std::string Results::ReadCheckpoint() const {
  std::error_code missing;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(checkpoint_, missing));
  if (missing) return "";
  std::string bytes = File(checkpoint_, O_RDONLY).ReadAtMost(0, size);
  uint32_t checksum = 0;
  bytes.erase(0, bytes.copy(reinterpret_cast<char*>(&checksum), kChecksumBytes));
  return Checksum(bytes) == checksum ? bytes : "";
}

void Results::AddChecksums() {
  for (const auto& [name, file] : files_) {
    for (int64_t chunk = 0; chunk < finished_chunks(); ++chunk) {
      const int64_t start = OffsetOf(name, chunk);
      const int64_t size = OffsetOf(name, chunk + 1) - start;
      const int64_t before = start % kSectorBytes;
      const std::string sectors =
          file.ReadAtMost(start - before, CeilDiv(before + size, kSectorBytes) * kSectorBytes);
      const absl::string_view rows = absl::ClippedSubstr(sectors, before, size);
      const bool sound = rows.size() == size && !HasSectorOfZeros(sectors);
      WriteChecksum(name, chunk, sound ? Checksum(rows) : ~Checksum(rows));
    }
  }
  checksums_.Sync();
}

int64_t Results::ItemsIn(int64_t chunk) const {
  return std::min(job_.chunk_size(), job_.items() - chunk * job_.chunk_size());
}

int64_t Results::finished_chunks() const {
  return CeilDiv(job_.finished_items(), job_.chunk_size());
}

int64_t Results::OffsetOf(const std::string& name, int64_t chunk) const {
  return std::min(chunk * job_.chunk_size(), job_.items()) * RowBytes(job_.results().at(name));
}

int64_t Results::ChecksumOffsetOf(const std::string& name, int64_t chunk) const {
  const int64_t place = std::distance(files_.begin(), files_.find(name));
  return (chunk * std::ssize(files_) + place) * kChecksumBytes;
}

void Results::WriteChecksum(const std::string& name, int64_t chunk, uint32_t checksum) {
  checksums_.Write(ChecksumOffsetOf(name, chunk),
                   {reinterpret_cast<const char*>(&checksum), kChecksumBytes});
}

}  // namespace gradport::jobs
