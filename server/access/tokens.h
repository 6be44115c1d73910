#pragma once

#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace gradport {

// The tenant that each bearer token names.
class Tokens {
 public:
  // Lines of TENANT TOKEN, and comments after #. An error gives the line, and quotes nothing.
  static absl::StatusOr<Tokens> Parse(absl::string_view text);

  bool empty() const { return tenants_.empty(); }
  std::optional<std::string> TenantOf(absl::string_view token) const;

 private:
  // By digest, so that the time of a search says nothing of the tokens.
  absl::flat_hash_map<std::string, std::string> tenants_;
};

}  // namespace gradport
