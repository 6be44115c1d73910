#include "core/shards/partition.h"

#include <algorithm>

namespace gradport::shards {

Partition Partition::Even(int64_t size, int ranks) {
  Partition partition(ranks);
  for (int rank = 0; rank < ranks; ++rank)
    partition.Append(rank, size / ranks + (rank < size % ranks ? 1 : 0));
  return partition;
}

void Partition::Append(int rank, int64_t count) {
  if (count == 0) return;
  if (runs_.empty() || runs_.back().rank != rank) runs_.push_back({size(), 0, rank, counts_[rank]});
  runs_.back().count += count;
  counts_[rank] += count;
}

int64_t Partition::PlaceOf(int64_t position) const {
  const Run& run = RunAt(position);
  return run.place + position - run.start;
}

const Partition::Run& Partition::RunAt(int64_t position) const {
  return *(std::ranges::upper_bound(runs_, position, {}, &Run::start) - 1);
}

ByteOwners::ByteOwners(const Split& split, const Shape& shape, int64_t element_bytes,
                       bool row_major)
    : partition_(split.partition), position_bytes_(element_bytes) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (row_major ? axis > split.axis : axis < split.axis) position_bytes_ *= shape[axis];
  }
}

ByteOwners::Stretch ByteOwners::Next(int64_t most) {
  if (left_.bytes == 0) {
    const Partition::Run& run = partition_->runs()[next_run_];
    next_run_ = (next_run_ + 1) % partition_->runs().size();
    left_ = {run.rank, run.count * position_bytes_};
  }
  const int64_t bytes = std::min(most, left_.bytes);
  left_.bytes -= bytes;
  return {left_.rank, bytes};
}

}  // namespace gradport::shards
