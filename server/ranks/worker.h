// Holds one tenant's arrays and programs on one rank, and does what the first rank asks with them.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/runtime/executable.h"
#include "server/ranks/ranks.pb.h"

namespace gradport::ranks {

// Thread-safe.
class Worker {
 public:
  Worker(Device& device, std::string host) : device_(device), host_(std::move(host)) {}

  wire::Reply Answer(const wire::Request& request);
  // Of a program that has been compiled.
  Explanation Explain(uint64_t program) const;

 private:
  struct Program {
    std::unique_ptr<Executable> executable;
    // The position in a Run of each argument that it reads, and its type.
    std::vector<std::pair<int, ArrayType>> arguments;
    std::vector<int> kept_arguments;
  };
  using Object =
      std::variant<std::shared_ptr<ArrayWriter>, DeviceArrayPtr, std::shared_ptr<const Program>>;

  absl::Status Do(const wire::Request& request, wire::Reply& reply);
  absl::Status Write(uint64_t id, const wire::Request::Write& request);
  absl::Status ReadFile(uint64_t id, const wire::Request::ReadFile& request);
  absl::Status Compile(uint64_t id, const wire::Request::Compile& request, wire::Reply& reply);
  absl::Status Run(const Program& program, const wire::Request::Run& request, wire::Reply& reply);

  // Null if there is no such object.
  template <typename T>
  std::shared_ptr<T> Find(uint64_t id) const;
  void Put(uint64_t id, Object object);
  void Release(uint64_t id);

  Device& device_;
  const std::string host_;
  mutable std::mutex mutex_;
  absl::flat_hash_map<uint64_t, Object> objects_;
};

}  // namespace gradport::ranks
