// Turns an address and credentials into what gRPC needs to connect.
#pragma once

#include <grpcpp/security/credentials.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "gradport/client.h"

namespace gradport::client {

struct Route {
  std::string address;  // As the user gave it.
  std::string target = address;
  std::shared_ptr<grpc::ChannelCredentials> security = grpc::InsecureChannelCredentials();
  std::string token;
};

// Returns `given` or, if that is empty, the environment variable `name`.
std::string OrVariable(const std::string& given, const char* name);

absl::StatusOr<Route> RouteTo(const std::string& address, const Credentials& credentials);

}  // namespace gradport::client
