// From flags and files to a call on a server.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/cli/commands.h"
#include "gradport/client.h"

namespace gradport::client {

struct Call {
  Client client;
  Definition definition;
  Request request;
  std::map<std::string, std::vector<std::string>> labels;  // Of the text columns that it uses.
};

enum class Parameters : bool { kRequired, kOptional };

// Connects, and reads just the arrays that the model uses. Warnings go to standard error.
absl::StatusOr<Call> PrepareCall(const Options& options, Parameters parameters);

void Warn(absl::string_view message);

}  // namespace gradport::client
