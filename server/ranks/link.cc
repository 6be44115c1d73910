#include "server/ranks/link.h"

#include <mpi.h>

#include <algorithm>
#include <thread>
#include <vector>

#include "core/base/spin.h"

namespace gradport::ranks {
namespace {

// A long message moves only while both of its ends poll.
constexpr std::chrono::microseconds kSleepInTransfer(100);

void Complete(std::mutex& mutex, absl::Span<MPI_Request> requests) {
  const auto done = [&] {
    const std::lock_guard lock(mutex);
    int all = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &all, MPI_STATUSES_IGNORE);
    return all != 0;
  };
  Await(done, kSleepInTransfer);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Link>> Link::Open() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (provided < MPI_THREAD_SERIALIZED)
    return absl::FailedPreconditionError("this MPI lacks MPI_THREAD_SERIALIZED");
  std::unique_ptr<Link> link(new Link);
  MPI_Comm_rank(MPI_COMM_WORLD, &link->rank_);
  MPI_Comm_size(MPI_COMM_WORLD, &link->ranks_);

  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, link->rank_, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &link->local_rank_);
  MPI_Comm_free(&machine);

  int length = 0;
  link->host_.resize(MPI_MAX_PROCESSOR_NAME);
  MPI_Get_processor_name(link->host_.data(), &length);
  link->host_.resize(length);
  return link;
}

void Link::Close() {
  const std::lock_guard lock(mutex_);
  MPI_Finalize();
}

// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): MPI_Testall completes the requests.
void Link::Send(absl::Span<const Letter> letters, int tag) {
  std::vector<MPI_Request> requests;
  requests.reserve(letters.size());
  for (const auto& [rank, bytes] : letters) {
    const std::lock_guard lock(mutex_);
    MPI_Isend(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, rank, tag, MPI_COMM_WORLD,
              &requests.emplace_back());
  }
  Complete(mutex_, absl::MakeSpan(requests));
}

std::optional<std::string> Link::TryReceive(int rank, int tag) {
  std::unique_lock lock(mutex_);
  int found = 0, size = 0;
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Status status;
  // A probe that finds nothing may then take a message off the network, which the next one finds.
  for (int probe = 0; probe < 2 && found == 0; ++probe)
    MPI_Improbe(rank, tag, MPI_COMM_WORLD, &found, &message, &status);
  if (found == 0) return std::nullopt;
  MPI_Get_count(&status, MPI_BYTE, &size);
  std::string bytes(size, '\0');
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Imrecv(bytes.data(), size, MPI_BYTE, &message, &request);
  lock.unlock();
  Complete(mutex_, {&request, 1});
  return bytes;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker)

void Doze(Clock::duration waited, Clock::duration longest) {
  constexpr int kLateness = 64;
  std::this_thread::sleep_for(std::min(waited / kLateness, longest));
}

void Await(absl::FunctionRef<bool()> done, Clock::duration longest_sleep) {
  const Clock::time_point began = Clock::now();
  if (SpinUntil(done)) return;
  while (!done()) Doze(Clock::now() - began, longest_sleep);
}

}  // namespace gradport::ranks
