#pragma once

#include <string>

namespace gradport {

// The strings are paths, and empty when they are not used.
struct AccessOptions {
  std::string token_file;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  bool allow_unauthenticated = false;
};

}  // namespace gradport
