#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace gradport::sampling {

// Keeps draws for their summary, so that memory does not grow with their number. It is a table with
// a row for each draw of each chain, in the temporary folder. The file has no name, so it goes when
// it is closed or the process ends.
class DrawFile {
 public:
  // RESOURCE_EXHAUSTED if the disk has no room for `expected_bytes`.
  static absl::StatusOr<DrawFile> Create(int chains, int64_t columns, double expected_bytes);

  absl::Status Write(int chain, int64_t draw, absl::Span<const double> row);
  // Returns the columns end to end. Each has the first `length` draws of one chain after another.
  absl::StatusOr<std::vector<double>> Read(int64_t first_column, int64_t columns,
                                           int64_t length) const;

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  DrawFile(std::FILE* file, int chains, int64_t columns)
      : file_(file), chains_(chains), columns_(columns) {}
  int64_t OffsetOf(int chain, int64_t draw, int64_t column) const {
    return ((draw * chains_ + chain) * columns_ + column) * sizeof(double);
  }

  std::unique_ptr<std::FILE, Close> file_;
  int chains_;
  int64_t columns_;
};

}  // namespace gradport::sampling
