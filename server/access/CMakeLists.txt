gradport_library(access gradport_server_base absl::flat_hash_map gRPC::grpc++ OpenSSL::Crypto)
