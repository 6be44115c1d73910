#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace gradport::jobs {

// Moves files that belong to no recorded job into the subfolder `set-aside`, where only a person
// deletes them. That happens when the database was lost or replaced. Paths are relative to the
// folder of jobs, such as "results/ID". It throws when the disk fails.
class SetAside {
 public:
  explicit SetAside(std::filesystem::path jobs_folder);

  // Does nothing if there is no such file.
  void Take(const std::filesystem::path& path);
  // Sets aside the arrays and results that are not among `named`, and restores those that are.
  void Reconcile(const std::set<std::string>& named);

  // Whether that path was set aside, as of the last Reconcile.
  bool Has(const std::string& path) const { return held_.contains(path); }

 private:
  void Report() const;

  const std::filesystem::path jobs_folder_;
  const std::filesystem::path lot_;  // The subfolder for this start of the server.
  std::set<std::string> held_;
};

}  // namespace gradport::jobs
