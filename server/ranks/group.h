// The first rank's calls to all ranks, itself included.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "server/ranks/link.h"
#include "server/ranks/worker.h"

namespace gradport::ranks {

// Thread-safe.
class Group {
 public:
  explicit Group(Link& link) : link_(link) {}

  const Link& link() const { return link_; }
  uint64_t NewNumber() { return ++numbers_; }
  // The other ranks have no handles, so `evict` makes room on them too.
  void AddTenant(const std::string& name, std::function<bool()> evict);

  // `requests` has one for each rank, or null; `own` answers the first rank's. It waits for every
  // reply, also after an error or an interrupt, so that no rank is left at work.
  absl::StatusOr<std::vector<wire::Reply>> Ask(absl::Span<wire::Request* const> requests,
                                               Worker& own);
  // Ends the other ranks. No call may be open.
  void Stop();

 private:
  int TakeTag();
  void ReturnTag(int tag);
  wire::Reply AwaitReply(int rank, uint64_t call, int tag, bool wanted);
  bool Evict(const std::string& tenant);

  Link& link_;
  std::atomic<uint64_t> numbers_ = 0;
  std::mutex mutex_;
  std::map<std::string, std::function<bool()>> evictors_;
  int last_tag_ = Link::kRequests;
  std::vector<int> free_tags_;  // MPI promises only 32,767 of them.
};

// One tenant's calls. Thread-safe.
class Team {
 public:
  // An array or a program on every rank, which is released with this.
  class Object {
   public:
    explicit Object(const Team& team) : team_(team), id_(team.group_.NewNumber()) {}
    Object(const Object&) = delete;
    Object& operator=(const Object&) = delete;
    ~Object();

    uint64_t id() const { return id_; }
    // One that names this object.
    wire::Request NewRequest() const;

   private:
    const Team& team_;
    const uint64_t id_;
  };

  Team(Group& group, std::string tenant, Device& device)
      : group_(group),
        tenant_(std::move(tenant)),
        device_(device),
        own_(device, group.link().host()) {}

  int ranks() const { return group_.link().ranks(); }
  Device& device() const { return device_; }  // The first rank's.
  const Worker& own() const { return own_; }

  // An error names the first rank that had one.
  absl::StatusOr<std::vector<wire::Reply>> AskAll(wire::Request request) const;
  absl::StatusOr<std::vector<wire::Reply>> AskEach(std::vector<wire::Request> requests) const;
  absl::StatusOr<wire::Reply> AskOne(int rank, wire::Request request) const;

 private:
  absl::StatusOr<std::vector<wire::Reply>> Ask(absl::Span<wire::Request* const> requests) const;

  Group& group_;
  const std::string tenant_;
  Device& device_;
  mutable Worker own_;
};

}  // namespace gradport::ranks
