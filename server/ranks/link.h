// Messages between ranks. No other file calls MPI.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace gradport::ranks {

// Thread-safe. An error inside MPI ends the process, and then the launcher ends the others.
class Link {
 public:
  static constexpr int kRequests = 0;  // The tag of requests. Each reply has a tag of its own.
  // Protobuf and MPI both count a message's bytes in an int.
  static constexpr int64_t kLongestMessage = (int64_t{1} << 31) - (1 << 20);

  struct Letter {
    int rank = 0;
    absl::string_view bytes;
  };

  // Once in a process.
  static absl::StatusOr<std::unique_ptr<Link>> Open();
  // Waits until every rank has called it. A rank that fails must exit without it.
  void Close();

  int rank() const { return rank_; }
  int ranks() const { return ranks_; }
  int local_rank() const { return local_rank_; }  // Among the ranks of this machine.
  const std::string& host() const { return host_; }

  // Returns when the letters' bytes are free again.
  void Send(absl::Span<const Letter> letters, int tag);
  // Nothing if no such message has come.
  std::optional<std::string> TryReceive(int rank, int tag);

 private:
  Link() = default;

  int rank_ = 0, ranks_ = 1, local_rank_ = 0;
  std::string host_;
  // One thread at a time calls MPI, which every implementation and network allows.
  std::mutex mutex_;
};

// MPI's own waits keep a core busy. These poll, and sleep longer the longer they have waited, so
// that they are late by only a small share of the wait.
using Clock = std::chrono::steady_clock;
void Doze(Clock::duration waited, Clock::duration longest);
void Await(absl::FunctionRef<bool()> done, Clock::duration longest_sleep);

}  // namespace gradport::ranks
