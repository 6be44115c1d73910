#include "client/cli/files/npy.h"

#include <algorithm>

#include "client/cli/files/contents.h"
#include "core/base/npy.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

// Reads from a file, and never more than it holds.
class Bytes {
 public:
  explicit Bytes(std::ifstream file) : file_(std::move(file)) {
    const std::streampos start = file_.tellg();
    left_ = file_.seekg(0, std::ios::end).tellg() - start;
    file_.seekg(start);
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

// Reads elements of type Stored as an array of T, which is the only whole copy.
template <typename Stored, Element T>
absl::StatusOr<Array> ReadElements(Bytes& file, const NpyHeader& header) {
  constexpr int64_t kChunkBytes = 1 << 20;
  int64_t size = sizeof(Stored);
  for (int64_t extent : header.shape) {
    if (__builtin_mul_overflow(size, extent, &size)) {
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
    GP_ASSIGN_OR_RETURN(std::string chunk, file.Take(std::min(file.left(), kChunkBytes)));
    if (header.type[0] == '>') {
      constexpr int kWord = sizeof(Stored) / (std::is_arithmetic_v<T> ? 1 : 2);
      for (auto word = chunk.begin(); word < chunk.end(); word += kWord) {
        std::reverse(word, word + kWord);
      }
    }
    for (const Stored stored : absl::MakeConstSpan(reinterpret_cast<const Stored*>(chunk.data()),
                                                   chunk.size() / sizeof(Stored))) {
      if constexpr (std::same_as<Stored, uint64_t>) {
        if (!std::in_range<T>(stored)) {
          return Invalid("element ", i, " is ", stored, ", which is too large for int64");
        }
      }
      elements[i++] = static_cast<T>(stored);
    }
  }
  const Order order = header.column_major ? Order::kColumnMajor : Order::kRowMajor;
  return Array::FromBytes(kDTypeOf<T>, header.shape, order, std::move(bytes));
}

}  // namespace

absl::StatusOr<Array> ReadNpy(const std::string& path) {
  GP_ASSIGN_OR_RETURN(std::ifstream stream, OpenBinary(path));
  GP_ASSIGN_OR_RETURN(const NpyHeader header, ReadNpyHeader(stream));
  Bytes file(std::move(stream));
  using Reader = absl::StatusOr<Array> (*)(Bytes&, const NpyHeader&);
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

std::string StartOfNpy(DType dtype, const Shape& shape) {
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
