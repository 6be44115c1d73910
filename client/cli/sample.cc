#include "client/cli/commands.h"

namespace gradport::client {

absl::StatusOr<Output> Sample(const Options&) {
  return absl::UnimplementedError("there is no sample command yet");
}

}  // namespace gradport::client
