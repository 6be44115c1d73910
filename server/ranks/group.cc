#include "server/ranks/group.h"

#include <forward_list>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport::ranks {

absl::StatusOr<std::vector<wire::Reply>> Group::Ask(absl::Span<wire::Request* const> requests,
                                                    Worker& own) {
  for (const wire::Request* request : requests) {
    if (request != nullptr && request->ByteSizeLong() > Link::kLongestMessage)
      return absl::ResourceExhaustedError(
          "over 2 GB would go to a rank at once, which is too much");
  }
  const uint64_t call = NewNumber();
  const int tag = TakeTag();
  std::forward_list<std::string> messages;
  std::vector<Link::Letter> letters;
  for (int rank = 1; rank < requests.size(); ++rank) {
    wire::Request* request = requests[rank];
    if (request == nullptr) continue;
    if (rank == 1 || request != requests[rank - 1]) {
      request->set_call(call);
      request->set_reply_tag(tag);
      messages.push_front(request->SerializeAsString());
    }
    letters.push_back({rank, messages.front()});
  }
  link_.Send(letters, Link::kRequests);

  std::vector<wire::Reply> replies(requests.size());
  absl::Status status;
  for (int rank = 0; rank < requests.size(); ++rank) {
    if (requests[rank] == nullptr) continue;
    const wire::Reply& reply = replies[rank] =
        rank == 0 ? own.Answer(*requests[0]) : AwaitReply(rank, call, tag, /*wanted=*/status.ok());
    status.Update(
        At({static_cast<absl::StatusCode>(reply.code()), reply.message()}, "rank ", rank));
  }
  ReturnTag(tag);
  if (status.ok()) return replies;
  // The caller knows its own reason for an interrupt, which the ranks do not.
  GP_RETURN_IF_ERROR(InterruptScope::Check());
  return status;
}

wire::Reply Group::AwaitReply(int rank, uint64_t call, int tag, bool wanted) {
  wire::Reply reply;
  Clock::time_point cancelled;
  const auto done = [&] {
    if (const std::optional<std::string> message = link_.TryReceive(rank, tag)) {
      reply.ParseFromString(*message);
      if (!reply.has_evict_from()) return true;
      link_.Send({{rank, wanted && Evict(reply.evict_from()) ? "evicted" : ""}}, tag);
    }
    // A cancellation may overtake its call inside the rank, so it is repeated.
    if ((!wanted || !InterruptScope::Check().ok()) && Clock::now() - cancelled > kPatience) {
      wire::Request cancel;
      cancel.set_call(call);
      cancel.mutable_cancel();
      link_.Send({{rank, cancel.SerializeAsString()}}, Link::kRequests);
      cancelled = Clock::now();
    }
    return false;
  };
  Await(done, kPatience);
  return reply;
}

void Group::AddTenant(const std::string& name, std::function<bool()> evict) {
  const std::lock_guard lock(mutex_);
  evictors_[name] = std::move(evict);
}

bool Group::Evict(const std::string& tenant) {
  std::unique_lock lock(mutex_);
  const std::function<bool()> evict = evictors_.at(tenant);
  lock.unlock();
  return evict();
}

void Group::Stop() {
  wire::Request stop;
  stop.mutable_stop();
  for (int rank = 1; rank < link_.ranks(); ++rank)
    link_.Send({{rank, stop.SerializeAsString()}}, Link::kRequests);
}

int Group::TakeTag() {
  const std::lock_guard lock(mutex_);
  if (free_tags_.empty()) return ++last_tag_;
  const int tag = free_tags_.back();
  free_tags_.pop_back();
  return tag;
}

void Group::ReturnTag(int tag) {
  const std::lock_guard lock(mutex_);
  free_tags_.push_back(tag);
}

Team::Object::~Object() {
  wire::Request request = NewRequest();
  request.mutable_release();
  team_.AskAll(std::move(request)).IgnoreError();
}

wire::Request Team::Object::NewRequest() const {
  wire::Request request;
  request.set_object(id_);
  return request;
}

absl::StatusOr<std::vector<wire::Reply>> Team::AskAll(wire::Request request) const {
  wire::Request* const same = &request;
  return Ask(std::vector(ranks(), same));
}

absl::StatusOr<std::vector<wire::Reply>> Team::AskEach(std::vector<wire::Request> requests) const {
  std::vector<wire::Request*> each;
  each.reserve(requests.size());
  for (wire::Request& request : requests) each.push_back(&request);
  return Ask(each);
}

absl::StatusOr<wire::Reply> Team::AskOne(int rank, wire::Request request) const {
  std::vector<wire::Request*> each(ranks());
  each[rank] = &request;
  GP_ASSIGN_OR_RETURN(std::vector<wire::Reply> replies, Ask(each));
  return std::move(replies[rank]);
}

absl::StatusOr<std::vector<wire::Reply>> Team::Ask(
    absl::Span<wire::Request* const> requests) const {
  for (wire::Request* request : requests) {
    if (request != nullptr) request->set_tenant(tenant_);
  }
  return group_.Ask(requests, own_);
}

}  // namespace gradport::ranks
