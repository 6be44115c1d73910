#include "server/jobs/disk.h"

#include <SQLiteCpp/Exception.h>
#include <sqlite3.h>

#include <algorithm>
#include <array>
#include <system_error>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace gradport::jobs {
namespace {

constexpr std::array kLackOfRoom = {ENOSPC, EDQUOT, EFBIG};

// The errno value that says the same, or 0.
int CauseOf(const std::runtime_error& error) {
  if (const auto* system = dynamic_cast<const std::system_error*>(&error))
    return system->code().value();
  const auto* database = dynamic_cast<const SQLite::Exception*>(&error);
  switch (database ? database->getErrorCode() : SQLITE_OK) {
    case SQLITE_FULL:
      return ENOSPC;
    case SQLITE_IOERR:  // Its word for a quota too.
    case SQLITE_CANTOPEN:
      return EIO;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return ENODATA;
    default:
      return 0;
  }
}

}  // namespace

bool IsLoss(const std::runtime_error& error) {
  return dynamic_cast<const Damage*>(&error) || CauseOf(error) == ENOENT ||
         CauseOf(error) == ENODATA;
}

absl::Status WithDisk(const std::filesystem::path& folder,
                      absl::FunctionRef<absl::Status()> action) {
  try {
    return action();
  } catch (const std::runtime_error& error) {
    const int cause = CauseOf(error);
    const std::string disk = absl::StrCat("the disk of the state folder, at ", folder.string());
    if (std::ranges::count(kLackOfRoom, cause) > 0) {
      return absl::ResourceExhaustedError(
          absl::StrCat(disk, ", is full: ", std::generic_category().message(cause)));
    }
    return {IsLoss(error) ? absl::StatusCode::kDataLoss : absl::StatusCode::kResourceExhausted,
            absl::StrCat(cause == EIO ? disk + ", is full or failing" : "the state folder", ": ",
                         error.what())};
  }
}

bool IsNearlyFull(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::space(folder, ignored).available < 16 << 20;
}

bool QuotesLackOfRoom(const absl::Status& status) {
  return std::ranges::any_of(kLackOfRoom, [&](int cause) {
    return absl::StrContains(status.message(), std::generic_category().message(cause));
  });
}

}  // namespace gradport::jobs
