// Says which MPI rank holds each position along one axis of an array.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/array.h"

namespace gradport::shards {

// A rank keeps its positions in ascending order.
class Partition {
 public:
  // Consecutive positions that one rank holds.
  struct Run {
    int64_t start = 0, count = 0;
    int rank = 0;
    int64_t place = 0;  // Of `start`, among the positions of that rank.

    bool operator==(const Run&) const = default;
  };

  explicit Partition(int ranks) : counts_(ranks) {}
  // One run for each rank, in order. The first ranks get one more if `size` leaves a remainder.
  static Partition Even(int64_t size, int ranks);

  // Gives the next `count` positions to `rank`.
  void Append(int rank, int64_t count = 1);

  int ranks() const { return static_cast<int>(counts_.size()); }
  int64_t size() const { return runs_.empty() ? 0 : runs_.back().start + runs_.back().count; }
  const std::vector<Run>& runs() const { return runs_; }
  int64_t CountOf(int rank) const { return counts_[rank]; }
  int RankOf(int64_t position) const { return RunAt(position).rank; }
  // Where its rank keeps it.
  int64_t PlaceOf(int64_t position) const;

  bool operator==(const Partition&) const = default;

 private:
  const Run& RunAt(int64_t position) const;

  std::vector<int64_t> counts_;
  std::vector<Run> runs_;
};

using PartitionPtr = std::shared_ptr<const Partition>;

// How an array is divided among the ranks. What one rank holds is its *shard*.
struct Split {
  int axis = 0;
  PartitionPtr partition;

  ArrayType ShardType(ArrayType whole, int rank) const {
    whole.shape[axis] = partition->CountOf(rank);
    return whole;
  }
  bool operator==(const Split& other) const {
    return axis == other.axis && (partition == other.partition || *partition == *other.partition);
  }
};

// Walks through the bytes of a whole array, and says whose they are. Each rank's bytes come in the
// order of its own shard.
class ByteOwners {
 public:
  struct Stretch {
    int rank = 0;
    int64_t bytes = 0;
  };

  ByteOwners(const Split& split, const Shape& shape, int64_t element_bytes, bool row_major);

  // The next bytes, at most `most` of them. The array must have elements.
  Stretch Next(int64_t most);

 private:
  PartitionPtr partition_;
  int64_t position_bytes_;
  size_t next_run_ = 0;
  Stretch left_;
};

}  // namespace gradport::shards
