#include "client/cli/shard.h"

#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "client/cli/files/contents.h"

namespace gradport::client {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

absl::StatusOr<Shard> Parse(const std::string& text) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(text, absl::MaxSplits('/', 1));
  Shard shard;
  if (absl::SimpleAtoi(parts.first, &shard.index) && absl::SimpleAtoi(parts.second, &shard.count) &&
      shard.index >= 0 && shard.index < shard.count) {
    return shard;
  }
  return Invalid("a shard is I/N, with I from 0 to N - 1, but this one is ", Quoted(text));
}

}  // namespace

std::filesystem::path Shard::FolderIn(const std::filesystem::path& out) const {
  return count == 1 ? out : out / absl::StrCat("shard-", index, "-of-", count);
}

absl::StatusOr<Shard> ChooseShard(const std::string& flag) {
  if (!flag.empty()) return Parse(flag);
  const std::string slurm = Variable("SLURM_ARRAY_TASK_ID");
  const std::string index = slurm.empty() ? Variable("JOB_COMPLETION_INDEX") : slurm;
  if (index.empty()) return Shard{};

  std::string count = Variable("GRADPORT_SHARDS");
  // Only an array from 0 with no gaps says how many shards there are.
  int last = 0;
  if (count.empty() && absl::SimpleAtoi(Variable("SLURM_ARRAY_TASK_MAX"), &last) &&
      Variable("SLURM_ARRAY_TASK_COUNT") == absl::StrCat(last + 1)) {
    count = Variable("SLURM_ARRAY_TASK_COUNT");
  }
  if (!count.empty()) return Parse(absl::StrCat(index, "/", count));
  return Invalid("this is task ", Quoted(index),
                 " of an array, but of how many shards? Number the ",
                 "tasks from 0 and set GRADPORT_SHARDS, or give --shard I/N");
}

}  // namespace gradport::client
