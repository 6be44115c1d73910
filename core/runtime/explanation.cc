#include "core/runtime/explanation.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace gradport {

void Explanation::Append(const Explanation& part, absl::string_view title) {
  schedule = part.schedule;
  for (Kernel kernel : part.kernels) {
    kernel.computes = absl::StrCat(title, ": ", kernel.computes);
    kernels.push_back(std::move(kernel));
  }
  for (const auto& [name, count] : part.passes) {
    if (!name.starts_with("`")) passes[name] += count;
  }
  for (const std::string& note : part.notes) notes.push_back(absl::StrCat(title, ": ", note));
  data_bytes = std::max(data_bytes, part.data_bytes);
  derived_bytes = std::max(derived_bytes, part.derived_bytes);
  arena_bytes = std::max(arena_bytes, part.arena_bytes);
  repeatable &= part.repeatable;
  absl::StrAppend(&source, "// ", title, "\n", part.source);
}

}  // namespace gradport
