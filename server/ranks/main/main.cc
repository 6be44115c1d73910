// gradport-server-mpi: one process for each device, started by MPI's launcher. The first serves.

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "core/base/status.h"
#include "server/main/serve.h"
#include "server/ranks/follower.h"
#include "server/ranks/mpi_ranks.h"

namespace gradport::ranks {
namespace {

// A rank that exits without closing its link makes the launcher end them all.
[[noreturn]] void EndGroup(const Link& link, absl::string_view reason) {
  std::cerr << "gradport-server-mpi: rank " << link.rank() << " " << reason << '\n';
  std::quick_exit(1);
}

absl::Status ServeFirstRank(Link& link, Flags flags, int signals) {
  Group group(link);
  flags.server.ranks = RanksOf(group);
  GP_RETURN_IF_ERROR(Serve(flags, signals));
  group.Stop();
  return absl::OkStatus();
}

absl::Status ServeOtherRank(Link& link, Flags flags, int signals) {
  // A launcher signals all ranks, and then the first needs the others to finish its calls.
  std::thread([&link, signals] {
    constexpr std::chrono::seconds kGrace(5);
    while (NextSignal(signals, /*watch_stdin=*/false) == SIGHUP) continue;
    std::this_thread::sleep_for(kGrace);
    EndGroup(link, "was told to stop");
  }).detach();
  flags.device.shared = true;
  flags.device.on_loss = [&] { EndGroup(link, "has lost its device"); };
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Device> device, Device::Open(flags.device));
  Follow(link, *device, flags.server.limits.tenant_memory);
  return absl::OkStatus();
}

absl::Status ServeRank(Flags flags, int signals) {
  GP_ASSIGN_OR_RETURN(const std::unique_ptr<Link> link, Link::Open());
  flags.device.local_rank = link->local_rank();
  const auto serve = link->rank() == 0 ? ServeFirstRank : ServeOtherRank;
  GP_RETURN_IF_ERROR(At(serve(*link, std::move(flags), signals), "rank ", link->rank()));
  link->Close();
  return absl::OkStatus();
}

}  // namespace
}  // namespace gradport::ranks

int main(int argc, char** argv) {
  return gradport::RunServerProgram(argc, argv, gradport::ranks::ServeRank);
}
