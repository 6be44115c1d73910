#include "core/model/sparse_data.h"

#include <cstring>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/graph/error.h"
#include "core/language/build.h"

namespace gradport {
namespace {

// Neither direction holds more than this on the host.
constexpr int64_t kChunkBytes = 1 << 20;

int64_t Length(const DeviceArrayPtr& vector) { return Elements(vector->type.shape); }

ArrayType IndexType(int64_t entries, int64_t axis_size) {
  return {std::in_range<int32_t>(axis_size) ? DType::kInt32 : DType::kInt64, {entries}};
}

// Calls `visit(position, integer)` in order.
template <typename Visit>
void ForEachInteger(Device& device, const DeviceArray& vector, Visit visit) {
  int64_t position = 0;
  const auto visit_all = [&]<typename T>(T integer, absl::string_view chunk) {
    for (size_t at = 0; at < chunk.size(); at += sizeof(T)) {
      std::memcpy(&integer, chunk.data() + at, sizeof(T));
      visit(position++, integer);
    }
    return absl::OkStatus();
  };
  ThrowIfError(
      Download(device, vector, Order::kRowMajor, kChunkBytes, [&](absl::string_view chunk) {
        return vector.type.dtype == DType::kInt32 ? visit_all(int32_t{}, chunk)
                                                  : visit_all(int64_t{}, chunk);
      }));
}

// Fills a vector of int32 or int64, one index at a time.
class IndexWriter {
 public:
  IndexWriter(Device& device, const ArrayType& type)
      : writer_(ArrayWriter::Create(device, type, Order::kRowMajor, {.narrow = true})),
        index_bytes_(ByteSize(type.dtype)) {
    ThrowIfError(writer_.status());
  }

  void Add(int64_t index) {
    waiting_.append(reinterpret_cast<const char*>(&index), index_bytes_);  // Its low bytes.
    if (waiting_.size() >= kChunkBytes) Flush();
  }

  DeviceArrayPtr Finish() {
    Flush();
    return ValueOrThrow(writer_->Finish());
  }

 private:
  void Flush() {
    ThrowIfError(writer_->Append(waiting_));
    waiting_.clear();
  }

  absl::StatusOr<ArrayWriter> writer_;
  const int64_t index_bytes_;
  std::string waiting_;
};

// One plain number reads as a scalar, and an empty array need not say its dtype.
void RequireVector(absl::string_view part, const DeviceArrayPtr& array, bool integers) {
  const auto& [dtype, shape] = array->type;
  const bool fits = integers ? IsInteger(dtype) || Length(array) == 0 : !IsComplex(dtype);
  if (shape.size() <= 1 && fits) return;
  Refuse(part, " must be a vector of ", integers ? "integers" : "real numbers", ", but is ",
         ToString(array->type));
}

void CheckTypes(const CsrMatrix& matrix) {
  if (matrix.shape.size() != 2)
    Refuse("a sparse matrix needs a shape with two sizes, not ", ToString(matrix.shape));
  RequireVector("row_starts", matrix.row_starts, /*integers=*/true);
  RequireVector("columns", matrix.columns, /*integers=*/true);
  RequireVector("values", matrix.values, /*integers=*/false);
  if (Length(matrix.row_starts) != matrix.shape[0] + 1) {
    Refuse(matrix.shape[0], " rows need ", matrix.shape[0] + 1, " row_starts, but there are ",
           Length(matrix.row_starts));
  }
  if (Length(matrix.columns) != Length(matrix.values)) {
    Refuse("each entry needs a column and a value, but there are ", Length(matrix.columns),
           " columns and ", Length(matrix.values), " values");
  }
}

DeviceArrayPtr RowsOfEntries(Device& device, const CsrMatrix& matrix) {
  const int64_t entries = Length(matrix.values);
  IndexWriter rows(device, IndexType(entries, matrix.shape[0]));
  int64_t entry = 0;
  ForEachInteger(device, *matrix.row_starts, [&](int64_t row, int64_t start) {
    if (row == 0 && start != 0) Refuse("row_starts must begin with 0, not ", start);
    if (start < entry)
      Refuse("row_starts must not fall, but element ", row, " is ", start, ", after ", entry);
    if (start > entries || (row == matrix.shape[0] && start < entries)) {
      Refuse("row_starts must rise to the number of entries, ", entries, ", but element ", row,
             " is ", start);
    }
    for (; entry < start; ++entry) rows.Add(row - 1);
  });
  return rows.Finish();
}

DeviceArrayPtr ColumnsOfEntries(Device& device, const CsrMatrix& matrix) {
  const ArrayType type = IndexType(Length(matrix.values), matrix.shape[1]);
  std::optional<IndexWriter> converted;
  if (matrix.columns->type != type) converted.emplace(device, type);
  ForEachInteger(device, *matrix.columns, [&](int64_t entry, int64_t column) {
    if (column < 0 || column >= matrix.shape[1]) {
      Refuse("element ", entry, " of columns is ", column, ", but the matrix has ", matrix.shape[1],
             " columns, which count from 0");
    }
    if (converted) converted->Add(column);
  });
  return converted ? converted->Finish() : matrix.columns;
}

}  // namespace

absl::Status AddSparse(const std::string& name, const CsrMatrix& matrix, BoundData& data) {
  GP_ASSIGN_OR_RETURN(DataArrays parts, Catching([&] {
                        CheckTypes(matrix);
                        return DataArrays{
                            {name, matrix.values},
                            {RowsName(name), RowsOfEntries(*data.device, matrix)},
                            {ColumnsName(name), ColumnsOfEntries(*data.device, matrix)}};
                      }));
  data.arrays.merge(parts);
  data.sparse[name] = matrix.shape;
  return absl::OkStatus();
}

}  // namespace gradport
