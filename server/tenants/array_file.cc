#include "server/tenants/array_file.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <tuple>
#include <utility>

#include "absl/strings/escaping.h"
#include "core/base/interrupt.h"
#include "core/base/npy.h"
#include "core/base/status.h"

namespace gradport {
namespace {

// The answer is the same for a file that is missing and for one outside the folder, so that it
// tells nothing of the rest of the machine.
absl::StatusOr<std::filesystem::path> FileInside(const std::string& folder,
                                                 const std::string& name) {
  if (folder.empty()) return Invalid("the server reads no files, since it has no --data-dir");
  std::error_code error;
  const std::filesystem::path root = std::filesystem::canonical(folder, error);
  std::filesystem::path path = error ? "" : std::filesystem::canonical(root / name, error);
  if (error || name.find('\0') != std::string::npos ||
      std::ranges::mismatch(root, path).in1 != root.end() ||
      !std::filesystem::is_regular_file(path, error)) {
    return Invalid("there is no such file inside the server's --data-dir");
  }
  return path;
}

absl::StatusOr<std::pair<DType, Form>> ElementsOfType(const std::string& code) {
  const std::map<std::string, std::pair<DType, Form>> known = {
      {"|b1", {DType::kBool, Form::kPlain}},      {"|i1", {DType::kInt32, Form::kInt8}},
      {"|u1", {DType::kInt32, Form::kUint8}},     {"<i2", {DType::kInt32, Form::kInt16}},
      {"<i4", {DType::kInt32, Form::kPlain}},     {"<i8", {DType::kInt64, Form::kPlain}},
      {"<f4", {DType::kFloat32, Form::kPlain}},   {"<f8", {DType::kFloat64, Form::kPlain}},
      {"<c8", {DType::kComplex64, Form::kPlain}}, {"<c16", {DType::kComplex128, Form::kPlain}}};
  if (const auto found = known.find(code); found != known.end()) return found->second;
  return Invalid("its type is '", absl::CHexEscape(code),
                 "'. The server reads little-endian bool, ",
                 "uint8, int8 to int64, float32, float64 and complex numbers");
}

int64_t ElementBytes(const ArrayFile& file) { return BitsOf(file.form, file.type.dtype) / 8; }

}  // namespace

absl::StatusOr<ArrayFile> OpenArrayFile(const std::string& folder, const std::string& name) {
  GP_ASSIGN_OR_RETURN(const std::filesystem::path path, FileInside(folder, name));
  std::ifstream stream(path, std::ios::binary);
  if (!stream) return Invalid("the server may not read it");
  GP_ASSIGN_OR_RETURN(const NpyHeader header, ReadNpyHeader(stream));
  ArrayFile file = {.path = path,
                    .offset = stream.tellg(),
                    .type = {.shape = {header.shape.begin(), header.shape.end()}},
                    .order = header.column_major ? Order::kColumnMajor : Order::kRowMajor};
  GP_ASSIGN_OR_RETURN(std::tie(file.type.dtype, file.form), ElementsOfType(header.type));
  if (!IsValid(file.type.shape)) return Invalid("the shape in its header is impossibly large");

  const int64_t needed = Elements(file.type.shape) * ElementBytes(file);
  const int64_t held = stream.seekg(0, std::ios::end).tellg() - file.offset;
  if (held < needed) return Invalid("the file is cut short by ", needed - held, " bytes");
  if (held > needed)
    return Invalid(held - needed, " bytes follow the array. Save one array to a file");
  // Unlike the time of modification, a program cannot set this one back.
  struct stat facts = {};
  stat(path.c_str(), &facts);
  file.version = absl::StrCat(facts.st_ino, " ", facts.st_size, " ", facts.st_ctim.tv_sec, " ",
                              facts.st_ctim.tv_nsec, " ");
  return file;
}

absl::StatusOr<DeviceArrayPtr> UploadRows(Device& device, const ArrayFile& file, int64_t first,
                                          const Shape& shape) {
  constexpr int64_t kChunkBytes = 4 << 20;
  // The wanted rows are one stretch of a row-major file, and one in each column of any other.
  const int64_t rows = shape.empty() ? 1 : file.type.shape[0];
  const int64_t width = Elements(file.type.shape) / std::max<int64_t>(rows, 1);
  const int64_t stretches = file.order == Order::kRowMajor ? 1 : width;
  const int64_t step = (file.order == Order::kRowMajor ? width : 1) * ElementBytes(file);
  const int64_t stretch_bytes = (shape.empty() ? 1 : shape[0]) * step;

  std::ifstream stream(file.path, std::ios::binary);
  std::string chunk;
  const auto read = [&](ByteSink append) {
    for (int64_t stretch = 0; stretch < stretches; ++stretch) {
      stream.seekg(file.offset + (stretch * rows + first) * step);
      for (int64_t left = stretch_bytes; left > 0; left -= std::ssize(chunk)) {
        GP_RETURN_IF_ERROR(InterruptScope::Check());
        chunk.resize(std::min(left, kChunkBytes));
        if (!stream.read(chunk.data(), std::ssize(chunk)))
          return Invalid("reading it failed. Every rank must see it at the same path");
        GP_RETURN_IF_ERROR(CheckBytes(file.type.dtype, chunk));
        GP_RETURN_IF_ERROR(append(chunk));
      }
    }
    return absl::OkStatus();
  };
  return Upload(device, {file.type.dtype, shape}, file.order,
                {.narrow = true, .supplied = file.form}, read);
}

}  // namespace gradport
