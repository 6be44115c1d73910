#include "core/model/query.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace gradport {

std::string Describe(Slot::Use use, absl::string_view name) {
  switch (use) {
    case Slot::Use::kInput:
      return name.empty() ? "the flat vector" : absl::StrCat("input `", name, "`");
    case Slot::Use::kSeed:
      return name.empty() ? "the seed" : absl::StrCat("the seed of `", name, "`");
    default:
      return name.empty() ? "the flat tangent" : absl::StrCat("the tangent of `", name, "`");
  }
}

std::string InputName(const Slot& slot) {
  const bool named = slot.use == Slot::Use::kInput && !slot.name.empty();
  // Backticks quote names, so no name has one.
  return named ? slot.name : "`" + Describe(slot.use, slot.name) + "`";
}

bool Query::Has(Slot::Use use) const {
  return std::ranges::find(slots, use, &Slot::use) != slots.end();
}

const Slot* Query::Find(Slot::Use use, absl::string_view name) const {
  const auto found = std::ranges::find_if(
      slots, [&](const Slot& slot) { return slot.use == use && slot.name == name; });
  return found == slots.end() ? nullptr : &*found;
}

}  // namespace gradport
