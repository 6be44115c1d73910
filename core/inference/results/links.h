// The scale on which a bounded quantity is free, where its interval can be symmetric.
#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "core/inference/results/draft.h"

namespace gradport::inference {

// Each element of the quantity is a monotone function of that of `node`, which is `back(free)`.
struct Link {
  Value node;
  Value free;
  Value (*back)(Value) = [](Value same) { return same; };

  // The quantity, had `free` been larger by `shift`.
  Value Shifted(Value quantity, Value shift) const;
};

// Values here have no checks.
class Links {
 public:
  explicit Links(const Draft& draft);

  // Nothing unless it is a bounded parameter, the result of a function with a limited range such as
  // exp, inv_logit or 1 / x, a sum or product of positive ones, or a monotone function of those.
  std::optional<Link> Of(Value quantity) const;

 private:
  absl::flat_hash_map<Value, Link> known_;  // Of parameters, and of some outputs.
};

}  // namespace gradport::inference
