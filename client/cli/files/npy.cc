#include "client/cli/files/npy.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "client/cli/files/contents.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

struct Header {
  std::string type;  // "<f8"
  Shape shape;
  Order order = Order::kRowMajor;
};

// Reads from a file, and never more than it holds.
class Bytes {
 public:
  explicit Bytes(std::ifstream file) : file_(std::move(file)) {
    left_ = file_.seekg(0, std::ios::end).tellg();
    file_.seekg(0);
  }

  int64_t left() const { return left_; }

  absl::Status CheckLeft(int64_t count) const {
    if (count > left_) return Invalid("the file is cut short by ", count - left_, " bytes");
    return absl::OkStatus();
  }

  absl::StatusOr<std::string> Take(int64_t count) {
    GP_RETURN_IF_ERROR(CheckLeft(count));
    left_ -= count;
    std::string bytes(count, '\0');
    if (!file_.read(bytes.data(), count)) return absl::DataLossError("reading it failed");
    return bytes;
  }

 private:
  std::ifstream file_;
  int64_t left_;
};

// The header is a Python dictionary, and these few changes make it JSON.
absl::StatusOr<Header> ParseHeader(absl::string_view text) {
  std::string json = absl::StrReplaceAll(
      text, {{" ", ""}, {"'", "\""}, {"(", "["}, {")", "]"}, {"True", "true"}, {"False", "false"}});
  absl::StrReplaceAll({{",]", "]"}, {",}", "}"}}, &json);
  nlohmann::json fields = nlohmann::json::parse(json, nullptr, /*allow_exceptions=*/false);
  if (fields.is_object() && fields["descr"].is_array()) {
    return Invalid("it holds records. Save each field as an array of its own");
  }
  const auto is_size = [](const nlohmann::json& size) { return size.is_number_unsigned(); };
  if (!fields.is_object() || !fields["descr"].is_string() ||
      fields["descr"].get<std::string>().empty() || !fields["fortran_order"].is_boolean() ||
      !fields["shape"].is_array() ||
      !std::all_of(fields["shape"].begin(), fields["shape"].end(), is_size)) {
    return Invalid("its header is damaged: ", Quoted(text));
  }
  return Header{.type = fields["descr"],
                .shape = fields["shape"].get<Shape>(),
                .order = fields["fortran_order"] ? Order::kColumnMajor : Order::kRowMajor};
}

absl::StatusOr<Header> ReadHeader(Bytes& file) {
  const std::string start = file.Take(8).value_or("");
  if (absl::StartsWith(start, "PK")) {
    return Invalid("it is an archive from numpy.savez. Save each array with numpy.save");
  }
  if (!absl::StartsWith(start, "\x93NUMPY")) return Invalid("it is not a .npy file");
  const int version = static_cast<unsigned char>(start[6]);
  if (version < 1 || version > 3) return Invalid(".npy format version ", version, " is unknown");
  GP_ASSIGN_OR_RETURN(const std::string length_bytes, file.Take(version == 1 ? 2 : 4));
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  GP_ASSIGN_OR_RETURN(const std::string text, file.Take(length));
  return ParseHeader(text);
}

// Reads elements of type Stored as an array of T, which is the only whole copy.
template <typename Stored, Element T>
absl::StatusOr<Array> ReadElements(Bytes& file, const Header& header) {
  constexpr int64_t kPieceBytes = 1 << 20;
  int64_t size = sizeof(Stored);
  for (int64_t extent : header.shape) {
    if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) {
      return Invalid("the shape in its header is impossibly large");
    }
  }
  GP_RETURN_IF_ERROR(file.CheckLeft(size));
  if (file.left() > size) {
    return Invalid(file.left() - size, " bytes follow the array. Save one array to a file");
  }
  std::string bytes(size / sizeof(Stored) * sizeof(T), '\0');
  auto* elements = reinterpret_cast<T*>(bytes.data());
  for (int64_t i = 0; file.left() > 0;) {
    GP_ASSIGN_OR_RETURN(std::string piece, file.Take(std::min(file.left(), kPieceBytes)));
    if (header.type[0] == '>') {
      constexpr int kWord = sizeof(Stored) / (std::is_arithmetic_v<T> ? 1 : 2);
      for (auto word = piece.begin(); word < piece.end(); word += kWord) {
        std::reverse(word, word + kWord);
      }
    }
    for (const Stored stored : absl::MakeConstSpan(reinterpret_cast<const Stored*>(piece.data()),
                                                   piece.size() / sizeof(Stored))) {
      if constexpr (std::same_as<Stored, uint64_t>) {
        if (!std::in_range<T>(stored)) {
          return Invalid("element ", i, " is ", stored, ", which is too large for int64");
        }
      }
      elements[i++] = static_cast<T>(stored);
    }
  }
  return Array::FromBytes(kDTypeOf<T>, header.shape, header.order, std::move(bytes));
}

}  // namespace

absl::StatusOr<Array> ReadNpy(const std::string& path) {
  GP_ASSIGN_OR_RETURN(std::ifstream stream, OpenBinary(path));
  Bytes file(std::move(stream));
  GP_ASSIGN_OR_RETURN(const Header header, ReadHeader(file));
  using Reader = absl::StatusOr<Array> (*)(Bytes&, const Header&);
  const std::map<std::string, Reader> readers = {
      {"b1", ReadElements<uint8_t, bool>},
      {"i1", ReadElements<int8_t, int8_t>},
      {"i2", ReadElements<int16_t, int16_t>},
      {"i4", ReadElements<int32_t, int32_t>},
      {"i8", ReadElements<int64_t, int64_t>},
      {"u1", ReadElements<uint8_t, uint8_t>},
      {"u2", ReadElements<uint16_t, int32_t>},
      {"u4", ReadElements<uint32_t, int64_t>},
      {"u8", ReadElements<uint64_t, int64_t>},
      {"f2", ReadElements<Eigen::half, float>},
      {"f4", ReadElements<float, float>},
      {"f8", ReadElements<double, double>},
      {"c8", ReadElements<std::complex<float>, std::complex<float>>},
      {"c16", ReadElements<std::complex<double>, std::complex<double>>},
  };
  const auto reader = readers.find(header.type.substr(1));
  if (reader == readers.end()) {
    return Invalid("its type is ", Quoted(header.type),
                   ". Convert it to bool, an integer type, float64 or complex128");
  }
  return reader->second(file, header);
}

std::string NpyHeader(DType dtype, const Shape& shape) {
  constexpr size_t kPrefixBytes = 10;
  constexpr size_t kAlignment = 64;
  std::string text = absl::StrCat("{'descr': '<", IsFloating(dtype) ? "f" : "i", ByteSize(dtype),
                                  "', 'fortran_order': False, 'shape': (");
  for (const int64_t size : shape) absl::StrAppend(&text, size, ",");
  text += ")}";
  text.append(kAlignment - 1 - (kPrefixBytes + text.size()) % kAlignment, ' ').push_back('\n');
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

}  // namespace gradport::client
