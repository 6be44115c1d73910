// The bytes are lines: a formula, and then perhaps its family, link, weights, zero inflation and
// dispersion. A text that is written must be a model, with what its reports name.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "absl/strings/str_split.h"
#include "tests/formula/host_table.h"

namespace gradport::formula {
namespace {

HostTable SmallTable() {
  HostTable table;
  table.AddNumbers("y", {3, 0, 1, 4, 2, 7, 0, 5});
  table.AddNumbers("x", {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9});
  table.AddNumbers("link", {-1e300, 0, 1e-300, 4, 4, 4, 1e18, 1e300});
  table.AddNumbers("k", {3, 1, 2, 3, 1, 2, 3, 1}, DType::kInt64);
  table.AddNumbers("e", {1, 0, 0, 1, 1, 1, 0, 1}, DType::kBool);
  table.AddText("a", {0, 0, 1, 1, 3, 3, 0, 1}, {"p", "\"\n", "absent", ""});
  table.AddText("b `\n", {0, 1, 0, 1, 0, 0, 1, 0}, {"p", "q"});
  table.Add("X", HostArray::FromDoubles({DType::kFloat32, {8, 1}}, {1, 2, 3, 5, 8, 3, 1, 0}));
  return table;
}

absl::Status CheckModel(const Written& written, const HostTable& table) {
  GP_ASSIGN_OR_RETURN(const BuiltModel model, table.Build(written.text));
  std::map<std::string, int64_t> sizes;
  for (const auto& variable : model.variables) sizes[variable.name] = variable.natural.elements();
  for (const NamedValue& output : model.outputs) sizes[output.name] = output.value.elements();
  for (const auto& [section, array, names] : written.reports) {
    if (sizes[array] != std::max<int64_t>(1, std::ssize(names)))
      return Invalid("the names do not fit ", array);
  }
  return absl::OkStatus();
}

void Try(absl::string_view bytes) {
  static const HostTable& table = *new HostTable(SmallTable());
  std::vector<std::string> lines = absl::StrSplit(bytes, '\n');
  lines.resize(6);
  const Request request = {lines[0],
                           lines[1],
                           lines[2],
                           lines[3],
                           lines[4],
                           lines[5],
                           /*reml=*/bytes.size() % 4 == 1,
                           /*priors=*/bytes.size() % 4 == 2};
  const absl::StatusOr<Written> written = table.Write(request, {.nodes = {300}});
  const absl::Status status = written.ok() ? CheckModel(*written, table) : written.status();
  if (status.ok() || absl::IsResourceExhausted(status)) return;
  if (!written.ok() && absl::IsInvalidArgument(status)) return;
  std::cerr << status << '\n' << (written.ok() ? written->text : "");
  std::abort();
}

}  // namespace
}  // namespace gradport::formula

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  gradport::formula::Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
