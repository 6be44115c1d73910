#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gradport/v1/jobs.pb.h"
#include "server/jobs/file.h"

namespace gradport::jobs {

// The files of one job's results, with a checksum for each chunk of each. Chunks count from the
// job's first. It throws when the disk fails.
class Results {
 public:
  // Makes the folder and the files that are missing.
  Results(const std::filesystem::path& folder, const v1::Job& job);

  void Write(const std::string& name, int64_t chunk, absl::string_view rows);
  // Returns the rows of each chunk, or nothing for a chunk that is damaged.
  std::vector<std::optional<std::string>> Read(const std::string& name, int64_t first_chunk,
                                               int64_t chunks) const;
  void Sync();

  // Replaces the last checkpoint, whole or not at all. An empty checkpoint removes it.
  void WriteCheckpoint(absl::string_view checkpoint);
  // Empty if there is none, or if it is damaged.
  std::string ReadCheckpoint() const;

  // Adds checksums to rows that the first release stored without any. A chunk counts as damaged if
  // it is cut short or touches a sector of zeros, as a failed disk leaves them.
  void AddChecksums();

  int64_t ItemsIn(int64_t chunk) const;
  int64_t finished_chunks() const;

 private:
  // The offset of a chunk in its result's file, and of its checksum in the file of checksums.
  int64_t OffsetOf(const std::string& name, int64_t chunk) const;
  int64_t ChecksumOffsetOf(const std::string& name, int64_t chunk) const;
  void WriteChecksum(const std::string& name, int64_t chunk, uint32_t checksum);

  const v1::Job job_;
  const std::filesystem::path checkpoint_;
  File checksums_;
  std::map<std::string, File> files_;
};

// The bytes that one item takes in a result.
int64_t RowBytes(const v1::Array& row);

}  // namespace gradport::jobs
