#include "client/cli/commands.h"

namespace gradport::client {

absl::StatusOr<Output> PrintFormula(const Options&) {
  return absl::UnimplementedError("there is no formula command yet");
}

}  // namespace gradport::client
