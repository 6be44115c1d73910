// A *link* maps a bounded quantity to a scale with no bounds, as the logarithm does for a positive
// one. An interval is symmetric on that scale, and so stays within the bounds.
#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "core/inference/results/draft.h"

namespace gradport::inference {

// Each element of the quantity is a monotone function of the same element of `node`. `free` is
// `node` on the link's scale, and `back(free)` gives `node` again.
struct Link {
  Value node;
  Value free;
  Value (*back)(Value) = [](Value same) { return same; };

  // Returns what the quantity would be if `free` were larger by `shift`.
  Value Shifted(Value quantity, Value shift) const;
};

// Finds links in a draft's graph. The values that it takes must have had their checks removed.
class Links {
 public:
  explicit Links(const Draft& draft);

  // A quantity has a link if it is a bounded parameter, the result of a function with a limited
  // range (exp, inv_logit, 1 / x), a sum or product of positive quantities, or a monotone function
  // of those.
  std::optional<Link> Of(Value quantity) const;

 private:
  absl::flat_hash_map<Value, Link> known_;  // Of parameters, and of some outputs.
};

}  // namespace gradport::inference
