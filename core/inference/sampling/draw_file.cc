#include "core/inference/sampling/draw_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport::sampling {
namespace {

absl::Status FileFault(absl::string_view reason) {
  return absl::ResourceExhaustedError(
      absl::StrCat("the server cannot keep the draws in its temporary folder (TMPDIR): ", reason));
}

absl::Status FileFault(int error) { return FileFault(std::generic_category().message(error)); }

}  // namespace

absl::StatusOr<DrawFile> DrawFile::Create(int chains, int64_t columns, double expected_bytes) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) return FileFault(error.value());
  const auto room = static_cast<double>(std::filesystem::space(folder, error).available);
  if (room < expected_bytes) {
    return FileFault(
        absl::StrFormat("they take %.0f bytes, and %.0f are free", expected_bytes, room));
  }
  std::string path = folder / "gradport-draws-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) return FileFault(errno);
  unlink(path.c_str());
  if (std::FILE* file = fdopen(descriptor, "r+")) return DrawFile(file, chains, columns);
  close(descriptor);
  return FileFault(ENOMEM);
}

absl::Status DrawFile::Write(int chain, int64_t draw, absl::Span<const double> row) {
  const ssize_t bytes = row.size() * sizeof(double);
  const ssize_t written =
      TEMP_FAILURE_RETRY(pwrite(fileno(file_.get()), row.data(), bytes, OffsetOf(chain, draw, 0)));
  return written == bytes ? absl::OkStatus() : FileFault(written < 0 ? errno : ENOSPC);
}

absl::StatusOr<std::vector<double>> DrawFile::Read(int64_t first_column, int64_t columns,
                                                   int64_t length) const {
  std::vector<double> table(columns * chains_ * length), row(columns);
  const ssize_t bytes = columns * sizeof(double);
  for (int64_t draw = 0; draw < length; ++draw) {
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    for (int chain = 0; chain < chains_; ++chain) {
      const ssize_t read = TEMP_FAILURE_RETRY(
          pread(fileno(file_.get()), row.data(), bytes, OffsetOf(chain, draw, first_column)));
      if (read != bytes) return FileFault(read < 0 ? errno : EIO);
      for (int64_t k = 0; k < columns; ++k) table[(k * chains_ + chain) * length + draw] = row[k];
    }
  }
  return table;
}

}  // namespace gradport::sampling
