#include "client/cli/files/csv_rows.h"

#include <csv.h>

#include "absl/strings/ascii.h"
#include "client/cli/files/contents.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

using Visit = absl::FunctionRef<absl::StatusOr<bool>(const Row&)>;

// Gathers libcsv's cells into rows, and counts lines.
class Parser {
 public:
  Parser(char delimiter, Visit visit) : visit_(visit) {
    csv_init(&parser_, kStrict);
    csv_set_delim(&parser_, delimiter);
    csv_set_space_func(&parser_, [](unsigned char c) { return static_cast<int>(c == ' '); });
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;
  ~Parser() { csv_free(&parser_); }

  // False once the visitor has had enough.
  absl::StatusOr<bool> Feed(absl::string_view text) {
    while (true) {
      text.remove_prefix(Parse(text));
      if (text.empty() || !wanted()) return going_;
      if (csv_error(&parser_) != CSV_EPARSE) return Invalid("out of memory at line ", row_.line);
      if (parser_.quoted != 0) return BrokenQuotes();
      // A quote within an unquoted cell, as in 5" disk, can swallow nothing: it is just text.
      csv_set_opts(&parser_, CSV_REPALL_NL);
      text.remove_prefix(Parse(text.substr(0, 1)));
      csv_set_opts(&parser_, kStrict);
    }
  }

  absl::Status Finish() {
    if (csv_fini(&parser_, OnCell, OnRowEnd, this) != 0) return BrokenQuotes();
    return going_.status();
  }

 private:
  static constexpr unsigned char kStrict = CSV_STRICT | CSV_STRICT_FINI | CSV_REPALL_NL;

  bool wanted() const { return going_.ok() && *going_; }

  size_t Parse(absl::string_view text) {
    return csv_parse(&parser_, text.data(), text.size(), OnCell, OnRowEnd, this);
  }

  absl::Status BrokenQuotes() const {
    return Invalid("line ", row_.line, ": a quoted cell does not end with its closing quote. ",
                   "Within quotes, write a quote twice");
  }

  static void OnCell(void* data, size_t size, void* context) {
    Parser& self = *static_cast<Parser*>(context);
    const absl::string_view text(static_cast<const char*>(data), size);
    self.lines_within_ += std::count(text.begin(), text.end(), '\n');
    self.row_.cells.emplace_back(absl::StripAsciiWhitespace(text));
  }

  static void OnRowEnd(int end, void* context) {
    Parser& self = *static_cast<Parser*>(context);
    const bool rest_of_crlf = end == '\n' && self.last_end_ == '\r' && self.row_.cells.empty();
    self.last_end_ = end;
    if (rest_of_crlf) return;
    if (self.wanted()) self.going_ = self.visit_(self.row_);
    self.row_.line += 1 + std::exchange(self.lines_within_, 0);
    self.row_.cells.clear();
  }

  csv_parser parser_{};
  Visit visit_;
  absl::StatusOr<bool> going_ = true;
  Row row_;
  int64_t lines_within_ = 0;
  int last_end_ = 0;
};

}  // namespace

size_t Row::filled_width() const {
  size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

absl::Status ForEachRow(const std::string& path, char delimiter, Visit visit) {
  GP_ASSIGN_OR_RETURN(std::ifstream file, OpenBinary(path));
  Parser parser(delimiter, visit);
  std::string buffer(1 << 16, '\0');
  for (bool first = true; file; first = false) {
    file.read(buffer.data(), std::ssize(buffer));
    absl::string_view text(buffer.data(), file.gcount());
    if (first) {
      GP_ASSIGN_OR_RETURN(text, WithoutByteOrderMark(text));
    }
    GP_ASSIGN_OR_RETURN(const bool going, parser.Feed(text));
    if (!going) return absl::OkStatus();
  }
  if (file.bad()) return absl::DataLossError("reading it failed part of the way through");
  return parser.Finish();
}

}  // namespace gradport::client
