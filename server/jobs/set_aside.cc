#include "server/jobs/set_aside.h"

#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "server/base/log.h"

namespace gradport::jobs {
namespace {

namespace fs = std::filesystem;

// None if it is not a folder.
std::vector<fs::path> EntriesOf(const fs::path& folder) {
  if (!fs::is_directory(folder)) return {};
  return {fs::directory_iterator(folder), fs::directory_iterator()};
}

std::vector<std::string> ArraysAndResultsIn(const fs::path& folder) {
  std::vector<std::string> paths;
  for (const char* kind : {"arrays", "results"}) {
    for (const fs::path& entry : EntriesOf(folder / kind)) paths.push_back(kind / entry.filename());
  }
  return paths;
}

void Move(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  fs::rename(from, to);
}

}  // namespace

SetAside::SetAside(fs::path jobs_folder)
    : jobs_folder_(std::move(jobs_folder)),
      lot_(jobs_folder_ / "set-aside" /
           absl::FormatTime("%Y%m%dT%H%M%E6SZ", absl::Now(), absl::UTCTimeZone())) {}

void SetAside::Take(const fs::path& path) {
  if (fs::exists(jobs_folder_ / path)) Move(jobs_folder_ / path, lot_ / path);
}

void SetAside::Reconcile(const std::set<std::string>& named) {
  for (const std::string& path : ArraysAndResultsIn(jobs_folder_)) {
    if (!named.contains(path)) Take(path);
  }
  held_.clear();
  for (const fs::path& lot : EntriesOf(lot_.parent_path())) {
    for (const std::string& path : ArraysAndResultsIn(lot)) {
      if (named.contains(path) && !fs::exists(jobs_folder_ / path)) {
        Move(lot / path, jobs_folder_ / path);
      } else {
        held_.insert(path);
      }
    }
  }
  Report();
}

void SetAside::Report() const {
  if (fs::exists(lot_)) {
    Log(Level::kError,
        "records of jobs are missing or damaged, so the files that they do not explain are set "
        "aside. To get the jobs back, put back records.sqlite and its -wal, and start again",
        {{"folder", lot_.string()},
         {"jobs", std::ssize(EntriesOf(lot_ / "results"))},
         {"arrays", std::ssize(EntriesOf(lot_ / "arrays"))}});
  } else if (!held_.empty()) {
    Log(Level::kWarn, "files of jobs are still set aside, until someone deletes them",
        {{"folder", lot_.parent_path().string()}});
  }
}

}  // namespace gradport::jobs
