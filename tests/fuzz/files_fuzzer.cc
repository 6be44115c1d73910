// The bytes are a file, which each reader takes in turn.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>

#include "client/cli/files/csv.h"
#include "client/cli/files/json.h"
#include "client/cli/files/npy.h"
#include "server/access/tokens.h"

namespace gradport::client {
namespace {

// A refusal must blame the file.
bool Accepted(const absl::Status& status) {
  if (status.ok() || absl::IsInvalidArgument(status)) return status.ok();
  std::cerr << status << '\n';
  std::abort();
}

// Printing reads every element, which shows an array that is shorter than its shape.
void Print(const absl::StatusOr<Contents>& contents) {
  if (Accepted(contents.status())) ToJson(contents->arrays).dump();
}

void ReadEveryWay(const std::string& path) {
  const Names wanted = {"x", "y", "vote", "age", "alpha", "beta"};
  for (const TableRequest& request :
       {TableRequest{{wanted.begin(), wanted.end()}, true, {{"y", {"a", "b"}}}}, TableRequest{},
        TableRequest{.columns = {"y", "x"}}}) {
    const absl::StatusOr<Table> table = OpenCsv(path, request);
    if (!Accepted(table.status())) continue;
    Print(AsVectors(*table));
    Print(AsMatrix(*table, "X"));
  }
  Print(ReadJson(path, wanted));
  const absl::StatusOr<Array> array = ReadNpy(path);
  if (Accepted(array.status()) && array->size() > 0) ToJson(*array).dump();
}

}  // namespace
}  // namespace gradport::client

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const int file = memfd_create("fuzzed", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) != size) std::abort();
  gradport::client::ReadEveryWay(absl::StrCat("/proc/self/fd/", file));
  gradport::client::Accepted(
      gradport::Tokens::Parse({reinterpret_cast<const char*>(data), size}).status());
  return 0;
}
