#include "client/cli/files/parquet.h"

#ifdef GRADPORT_PARQUET

#include <arrow/api.h>
#include <arrow/util/float16.h>
#include <arrow/visit_array_inline.h>
#include <parquet/arrow/reader.h>
#include <utf8.h>

#include <atomic>
#include <cmath>
#include <future>
#include <limits>
#include <thread>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "client/cli/files/cell.h"
#include "core/base/text.h"

namespace gradport::client {
namespace {

using Reader = parquet::arrow::FileReader;
struct Null {};
struct HugeInteger {};
using Entry = std::variant<Null, bool, int64_t, HugeInteger, double, absl::string_view>;
using Entries = std::vector<Entry>;

absl::Status Unreadable(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsOutOfMemory()) throw std::bad_alloc();
  return Invalid("it cannot be read as Parquet: ", Printable(status.message()));
}

// Takes the entries of an array of any type. Text stays in the array.
struct Decoder {
  template <typename A>
  arrow::Status Visit(const A& array) {
    entries.resize(array.length());
    for (int64_t i = 0; i < array.length(); ++i) {
      if (array.IsValid(i)) entries[i] = At(array, i);
    }
    return arrow::Status::OK();
  }

  arrow::Status Visit(const arrow::DictionaryArray& array) {
    Decoder dictionary;
    ARROW_RETURN_NOT_OK(arrow::VisitArrayInline(*array.dictionary(), &dictionary));
    categories = std::move(dictionary.entries);
    entries.resize(array.length());
    for (int64_t i = 0; i < array.length(); ++i) {
      if (array.IsValid(i)) entries[i] = categories[array.GetValueIndex(i)];
    }
    return arrow::Status::OK();
  }

  template <typename A, typename T = typename A::TypeClass>
  static Entry At(const A& array, int64_t i) {
    if constexpr (arrow::is_boolean_type<T>::value) {
      return array.Value(i);
    } else if constexpr (arrow::is_integer_type<T>::value) {
      if (!std::in_range<int64_t>(array.Value(i))) return HugeInteger{};
      return static_cast<int64_t>(array.Value(i));
    } else if constexpr (arrow::is_half_float_type<T>::value) {
      return Real(arrow::util::Float16::FromBits(array.Value(i)).ToDouble());
    } else if constexpr (arrow::is_floating_type<T>::value) {
      return Real(array.Value(i));
    } else if constexpr (arrow::is_decimal_type<T>::value) {
      const Cell cell = ParseCell(array.FormatValue(i));  // Its text rounds as it would in CSV.
      if (cell.Is(Cell::kHugeInteger)) return HugeInteger{};
      return cell.Is(Cell::kInteger) ? Entry(cell.integer) : Entry(cell.real);
    } else if constexpr (arrow::has_string_view<T>::value) {
      const std::string_view text = array.GetView(i);
      return absl::string_view(text.data(), text.size());
    } else {
      return Null{};
    }
  }

  static Entry Real(double value) { return std::isnan(value) ? Entry(Null{}) : Entry(value); }

  Entries entries;
  Entries categories;
};

// Its methods are called in this order.
class ParquetColumn {
 public:
  ParquetColumn(std::shared_ptr<Reader> reader, int position, const arrow::Schema& schema,
                const TableRequest& request)
      : reader_(std::move(reader)),
        position_(position),
        name_(schema.field(position)->name()),
        type_(schema.field(position)->type()) {
    if (type_->id() == arrow::Type::DICTIONARY) {
      const auto& dictionary = static_cast<const arrow::DictionaryType&>(*type_);
      // Polars' plain categories come in an order of chance.
      keeps_order_ =
          dictionary.ordered() || (schema.HasMetadata() && schema.metadata()->Contains("pandas"));
      type_ = dictionary.value_type();
    }
    if (!request.labels.contains(name_)) return;
    known_ = true;
    takes_new_labels_ = request.extended.contains(name_);
    for (const std::string& label : request.labels.at(name_)) AddLabel(label);
  }

  absl::StatusOr<Table::Column> Survey(int64_t rows, Contents& notes) {
    Table::Column column = {.name = name_};
    GP_ASSIGN_OR_RETURN(column.dtype, PlainType());
    int64_t missing = 0, first_missing = 0;
    GP_RETURN_IF_ERROR(ForEach(rows, [&](const Entry& entry, int64_t row) {
      if (std::holds_alternative<Null>(entry)) {
        if (missing++ == 0) first_missing = row;
      } else if (std::holds_alternative<HugeInteger>(entry)) {
        return Invalid(Place(row), " is too large for an integer. Store it as a float if it is ",
                       "a quantity, and as text if it is an ID");
      } else if (const auto* text = std::get_if<absl::string_view>(&entry)) {
        if (!codes_.contains(*text)) return Meet(*text, row);
      } else if (const auto* whole = std::get_if<int64_t>(&entry)) {
        if (column.rounded.empty() && IsRounded(*whole))
          column.rounded = absl::StrCat(Place(row), ": \"", *whole, "\"");
      }
      return absl::OkStatus();
    }));
    if (missing > 0) {
      column.complete = std::exchange(column.dtype, DType::kFloat64);
      notes.missing.push_back(
          absl::StrCat(Place(first_missing), " has no value",
                       missing > 1 ? absl::StrCat(" (the first of ", missing, ")") : ""));
    }
    if (known_) {
      column.labels = labels_;
    } else if (!labels_.empty()) {
      GP_ASSIGN_OR_RETURN(column.labels, SettleLabels(notes));
    }
    return column;
  }

  absl::Status Fill(int64_t rows, const Table::Destination& to) {
    return ForEach(rows, [&](const Entry& entry, int64_t row) {
      const auto store = [&](auto value) {
        if (to.dtype == DType::kBool) to.start[row] = static_cast<char>(value);
        if (to.dtype == DType::kInt64) reinterpret_cast<int64_t*>(to.start)[row] = value;
        if (to.dtype == DType::kFloat64) reinterpret_cast<double*>(to.start)[row] = value;
      };
      if (const auto* truth = std::get_if<bool>(&entry)) {
        store(*truth);
      } else if (const auto* whole = std::get_if<int64_t>(&entry)) {
        store(*whole);
      } else if (const auto* text = std::get_if<absl::string_view>(&entry)) {
        const auto found = codes_.find(*text);
        if (found == codes_.end()) return Invalid("the file changed while it was read");
        store(found->second);
      } else {
        const auto* real = std::get_if<double>(&entry);
        store(real != nullptr ? *real : std::numeric_limits<double>::quiet_NaN());
      }
      return absl::OkStatus();
    });
  }

 private:
  static bool IsRounded(int64_t whole) {
    return static_cast<long double>(static_cast<double>(whole)) != static_cast<long double>(whole);
  }

  std::string Place(int64_t row) const {
    return absl::StrCat("row ", row + 1, ", column ", Printable(name_));
  }

  // Its type, if no value is missing.
  absl::StatusOr<DType> PlainType() const {
    const arrow::Type::type id = type_->id();
    const bool whole =
        arrow::is_integer(id) ||
        (arrow::is_decimal(id) && static_cast<const arrow::DecimalType&>(*type_).scale() == 0);
    if (whole || arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id))
      return DType::kInt64;
    if (id == arrow::Type::BOOL) return known_ ? DType::kInt64 : DType::kBool;
    if (arrow::is_floating(id) || arrow::is_decimal(id) || id == arrow::Type::NA)
      return known_ ? DType::kInt64 : DType::kFloat64;
    return Invalid("column ", Printable(name_), " has the type ", Printable(type_->ToString()),
                   ". Store it as numbers, text or bools");
  }

  void AddLabel(absl::string_view label) {
    if (codes_.try_emplace(label, labels_.size()).second) labels_.emplace_back(label);
  }

  absl::Status Meet(absl::string_view label, int64_t row) {
    if (known_ && !takes_new_labels_) {
      return Invalid(Place(row), ": ", Quoted(label), " is a label that the fit has not seen. ",
                     "It has ", ListNames(labels_));
    }
    AddLabel(label);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> SettleLabels(Contents& notes) {
    if (!keeps_order_) std::ranges::sort(labels_);
    bool numbers = !keeps_order_;
    for (int64_t code = 0; const std::string& label : labels_) {
      if (!utf8::is_valid(label.begin(), label.end()))
        return Invalid("column ", Printable(name_), ": ", Quoted(label), " is not UTF-8 text");
      codes_[label] = code++;
      numbers = numbers && ParseCell(label).Is(Cell::kNumber | Cell::kMissing);
    }
    if (numbers) {
      notes.warnings.push_back(absl::StrCat("column ", Printable(name_), " is stored as text, so ",
                                            Quoted(labels_.back()), " is a label and no number"));
    }
    return labels_;
  }

  // Where a fit had labels, a number is one of them.
  Entry AsLabel(const Entry& entry, std::string& text) const {
    if (const auto* whole = std::get_if<int64_t>(&entry)) return text = absl::StrCat(*whole);
    if (const auto* real = std::get_if<double>(&entry)) return text = AllDigits(*real);
    if (const auto* truth = std::get_if<bool>(&entry)) return text = *truth ? "true" : "false";
    return entry;
  }

  absl::Status ForEach(int64_t rows, absl::FunctionRef<absl::Status(const Entry&, int64_t)> visit) {
    constexpr int64_t kBatchRows = 1 << 18;
    std::unique_ptr<parquet::arrow::ColumnReader> column;
    GP_RETURN_IF_ERROR(Unreadable(reader_->GetColumn(position_, &column)));
    std::string text;
    for (int64_t row = 0; row < rows;) {
      std::shared_ptr<arrow::ChunkedArray> batch;
      GP_RETURN_IF_ERROR(Unreadable(column->NextBatch(std::min(kBatchRows, rows - row), &batch)));
      if (batch == nullptr || batch->length() == 0 || batch->length() > rows - row)
        return Invalid("it is damaged: column ", Printable(name_), " does not have ", rows,
                       " rows");
      for (const std::shared_ptr<arrow::Array>& chunk : batch->chunks()) {
        // Damage may have left a code with no category.
        if (chunk->type_id() == arrow::Type::DICTIONARY)
          GP_RETURN_IF_ERROR(Unreadable(chunk->ValidateFull()));
        Decoder decoder;
        GP_RETURN_IF_ERROR(Unreadable(arrow::VisitArrayInline(*chunk, &decoder)));
        for (const Entry& category : decoder.categories) {
          const auto* label = std::get_if<absl::string_view>(&category);
          if (label != nullptr && keeps_order_ && !known_) AddLabel(*label);
        }
        for (const Entry& entry : decoder.entries)
          GP_RETURN_IF_ERROR(visit(known_ ? AsLabel(entry, text) : entry, row++));
      }
    }
    return absl::OkStatus();
  }

  std::shared_ptr<Reader> reader_;
  int position_;
  std::string name_;
  std::shared_ptr<arrow::DataType> type_;
  bool keeps_order_ = false;
  bool known_ = false;  // Its labels are a fit's.
  bool takes_new_labels_ = false;
  std::vector<std::string> labels_;
  absl::flat_hash_map<std::string, int64_t> codes_;
};

absl::StatusOr<std::shared_ptr<Reader>> OpenReader(const std::string& path) {
  GP_RETURN_IF_ERROR(OpenBinary(path).status());
  parquet::ReaderProperties file(arrow::system_memory_pool());
  file.enable_buffered_stream();
  file.set_page_checksum_verification(true);
  parquet::arrow::FileReaderBuilder builder;
  GP_RETURN_IF_ERROR(Unreadable(builder.OpenFile(path, /*memory_map=*/false, file)));
  auto reader = builder.memory_pool(arrow::system_memory_pool())->Build();
  GP_RETURN_IF_ERROR(Unreadable(reader.status()));
  return std::shared_ptr<Reader>(*std::move(reader));
}

absl::StatusOr<std::vector<int>> Positions(const std::vector<std::string>& names,
                                           const TableRequest& request) {
  std::vector<int> positions;
  for (int i = 0; request.columns.empty() && i < names.size(); ++i) {
    // These are pandas' row names.
    if (!names[i].starts_with("__index_level_")) positions.push_back(i);
  }
  for (const std::string& name : request.columns) {
    const auto count = std::ranges::count(names, name);
    if (count > 1) return Invalid("two columns are named ", Quoted(name));
    if (count == 1) {
      positions.push_back(std::ranges::find(names, name) - names.begin());
    } else if (!request.skip_absent) {
      return Invalid("no column is named ", Quoted(name), ". The file has ", ListNames(names));
    }
  }
  return positions;
}

// Long columns are decoded side by side. The error is that of the first column that has one.
absl::Status ForEachColumn(size_t count, int64_t rows,
                           absl::FunctionRef<absl::Status(size_t)> read) {
  constexpr int64_t kRowsForThreads = 1 << 20;
  constexpr size_t kMaxThreads = 8;
  std::vector<absl::Status> statuses(count);
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) statuses[i] = read(i);
  };
  const size_t threads =
      std::min({count, kMaxThreads, size_t{std::thread::hardware_concurrency()}});
  std::vector<std::future<void>> helpers;
  while (rows >= kRowsForThreads && helpers.size() + 1 < threads)
    helpers.push_back(std::async(work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
  for (const absl::Status& status : statuses) GP_RETURN_IF_ERROR(status);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Table> OpenParquet(const std::string& path, const TableRequest& request) {
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Reader> reader, OpenReader(path));
  std::shared_ptr<arrow::Schema> schema;
  GP_RETURN_IF_ERROR(Unreadable(reader->GetSchema(&schema)));
  Table table = {.rows = reader->parquet_reader()->metadata()->num_rows()};
  if (table.rows < 0) return Invalid("it is damaged: it claims ", table.rows, " rows");
  table.notes.names = schema->field_names();
  if (request.names_only) return table;
  GP_ASSIGN_OR_RETURN(const std::vector<int> positions, Positions(table.notes.names, request));
  if (table.rows == 0 && !positions.empty())
    table.notes.warnings.emplace_back("the table has columns, but no rows");

  std::vector<ParquetColumn> columns;
  columns.reserve(positions.size());
  for (const int position : positions) columns.emplace_back(reader, position, *schema, request);
  table.columns.resize(columns.size());
  std::vector<Contents> notes(columns.size());
  GP_RETURN_IF_ERROR(ForEachColumn(columns.size(), table.rows, [&](size_t i) -> absl::Status {
    GP_ASSIGN_OR_RETURN(table.columns[i], columns[i].Survey(table.rows, notes[i]));
    return absl::OkStatus();
  }));
  for (const Contents& note : notes) {
    std::ranges::copy(note.missing, std::back_inserter(table.notes.missing));
    std::ranges::copy(note.warnings, std::back_inserter(table.notes.warnings));
  }
  table.fill = [rows = table.rows, columns = std::move(columns)](const auto& to) mutable {
    return ForEachColumn(to.size(), rows, [&](size_t i) { return columns[i].Fill(rows, to[i]); });
  };
  return table;
}

}  // namespace gradport::client

#else

namespace gradport::client {

absl::StatusOr<Table> OpenParquet(const std::string& /*path*/, const TableRequest& /*request*/) {
  return absl::UnimplementedError(
      "this build of gradport does not read Parquet. Install the wheel or the tarball of ./dev "
      "package, or pip install pyarrow and give CMake its folder as -DGRADPORT_PYARROW");
}

}  // namespace gradport::client

#endif
