// The bytes are a model's text.

#include <cstdint>

#include "core/language/parser.h"
#include "tests/fuzz/exercise.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const absl::string_view text(reinterpret_cast<const char*>(data), size);
  gradport::Exercise(gradport::Parse(text, {.nodes = {2000}}));
  return 0;
}
