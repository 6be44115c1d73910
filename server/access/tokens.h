#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gradport {

// Maps each bearer token to its tenant.
class Tokens {
 public:
  // Parses lines of TENANT TOKEN, with comments after #. An error gives the line's number but never
  // its text, which may be a secret.
  static absl::StatusOr<Tokens> Parse(absl::string_view text);

  bool empty() const { return tenants_.empty(); }
  std::optional<std::string> TenantOf(absl::string_view token) const;

 private:
  // The keys are digests of the tokens, so that the time of a lookup reveals nothing about them.
  absl::flat_hash_map<std::string, std::string> tenants_;
};

}  // namespace gradport
