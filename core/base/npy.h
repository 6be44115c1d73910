// Reads the header of a NumPy .npy file. The command and the server both read such files.
#pragma once

#include <cstdint>
#include <cstring>
#include <istream>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"

namespace gradport {

struct NpyHeader {
  std::string type;            // NumPy's name with its byte order, such as "<f8". Never empty.
  std::vector<int64_t> shape;  // No size is negative, but their product may overflow.
  bool column_major = false;
};

// `text` is a Python dictionary: {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }
inline absl::StatusOr<NpyHeader> ParseNpyHeader(absl::string_view text) {
  const std::string fields = absl::StrReplaceAll(text, {{" ", ""}, {"\"", "'"}});
  const auto between = [&](const std::string& start, char end) -> std::optional<std::string> {
    const size_t found = fields.find(start);
    const size_t first = found + start.size();
    const size_t last = found == std::string::npos ? found : fields.find(end, first);
    if (last == std::string::npos) return std::nullopt;
    return fields.substr(first, last - first);
  };
  if (absl::StrContains(fields, "'descr':["))
    return Invalid("it holds records. Save each field as an array of its own");

  NpyHeader header = {.type = between("'descr':'", '\'').value_or(""),
                      .column_major = absl::StrContains(fields, "'fortran_order':True")};
  const std::string sizes = between("'shape':(", ')').value_or("none");
  bool sound = !header.type.empty() &&
               header.column_major != absl::StrContains(fields, "'fortran_order':False");
  for (const absl::string_view digits : absl::StrSplit(sizes, ',', absl::SkipEmpty())) {
    int64_t& size = header.shape.emplace_back();
    sound = sound && absl::SimpleAtoi(digits, &size) && size >= 0;
  }
  if (!sound) return Invalid("its header is damaged");
  return header;
}

// Leaves `file` at the first element. Errors do not name the file.
inline absl::StatusOr<NpyHeader> ReadNpyHeader(std::istream& file) {
  constexpr uint32_t kLongestHeader = 1 << 20;
  const auto take = [&](int64_t count) -> absl::StatusOr<std::string> {
    std::string bytes(count, '\0');
    if (file.read(bytes.data(), count)) return bytes;
    return Invalid("the file is cut short by ", count - file.gcount(), " bytes");
  };
  const std::string start = take(8).value_or("");
  if (absl::StartsWith(start, "PK"))
    return Invalid("it is an archive from numpy.savez. Save each array with numpy.save");
  if (!absl::StartsWith(start, "\x93NUMPY")) return Invalid("it is not a .npy file");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) return Invalid(".npy format version ", version, " is unknown");

  GP_ASSIGN_OR_RETURN(const std::string length_bytes, take(version == 1 ? 2 : 4));
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kLongestHeader)
    return Invalid("its header is damaged, or cut short: it claims ", length, " bytes");
  GP_ASSIGN_OR_RETURN(const std::string text, take(length));
  return ParseNpyHeader(text);
}

}  // namespace gradport
