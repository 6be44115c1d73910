// Writes objects to a checkpoint's bytes, and reads them back. A class lists its stored fields
// once, for both directions, in a method `void Fields(auto& archive) { archive(a, b); }`.
// docs/jobs.md describes the format.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/strings/string_view.h"

namespace gradport::sampling {

class Archive {
 public:
  // For writing.
  Archive() = default;
  // For reading.
  explicit Archive(absl::string_view bytes) : reading_(true), unread_(bytes) {}

  void operator()(auto&... fields) { (Pass(fields), ...); }

  const std::string& written() const { return written_; }
  bool read_exactly() const { return !cut_short_ && unread_.empty(); }

 private:
  template <typename T>
  void Pass(T& field) {
    if constexpr (std::is_arithmetic_v<T>) {
      PassBytes(&field, sizeof(T));
    } else {
      field.Fields(*this);
    }
  }

  template <int kColumns>
  void Pass(Eigen::Matrix<double, Eigen::Dynamic, kColumns>& matrix) {
    const int64_t size = PassCount(matrix.size());
    int64_t columns = matrix.cols();
    Pass(columns);
    if (kColumns == 1 || columns < 0) columns = 1;
    matrix.resize(columns == 0 ? 0 : size / columns, columns);
    PassBytes(matrix.data(), matrix.size() * sizeof(double));
  }

  template <typename T>
  void Pass(std::vector<T>& list) {
    list.resize(PassCount(list.size()));
    for (T& element : list) Pass(element);
  }

  // Passes the length of a list. Each element takes at least a byte, so a length beyond the unread
  // bytes shows damage.
  int64_t PassCount(uint64_t count) {
    Pass(count);
    cut_short_ |= reading_ && count > unread_.size();
    return cut_short_ ? 0 : count;
  }

  void PassBytes(void* data, size_t size) {
    if (size == 0) return;
    if (!reading_) {
      written_.append(static_cast<const char*>(data), size);
      return;
    }
    const size_t copied = unread_.copy(static_cast<char*>(data), size);
    cut_short_ |= copied < size;
    unread_.remove_prefix(copied);
  }

  bool reading_ = false;
  bool cut_short_ = false;
  absl::string_view unread_;
  std::string written_;
};

}  // namespace gradport::sampling
