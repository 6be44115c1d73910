// An array that has been dealt to the ranks: a shard for each, or a copy for each.
#pragma once

#include <memory>
#include <optional>

#include "core/shards/partition.h"
#include "server/ranks/group.h"
#include "server/tenants/array_file.h"

namespace gradport::ranks {

class DealtArray {
 public:
  using Ptr = std::shared_ptr<const DealtArray>;
  // Without one, every rank has the whole array.
  using Split = std::optional<shards::Split>;

  // The first rank holds about a megabyte for each rank at a time.
  static absl::StatusOr<Ptr> Write(const Team& team, const ArrayType& type, const Split& split,
                                   Order order, Form form, ByteSource source);
  // Each rank reads its own rows, which `split` gives in one run.
  static absl::StatusOr<Ptr> Read(const Team& team, const ArrayFile& file,
                                  const shards::Split& split);

  DealtArray(const Team& team, ArrayType type, Split split)
      : team_(team), object_(team), type_(std::move(type)), split_(std::move(split)) {}

  uint64_t id() const { return object_.id(); }
  const Split& split() const { return split_; }
  // Of an array that has a split.
  absl::Status Download(Order order, ByteSink consume) const;

 private:
  const Team& team_;
  const Team::Object object_;
  const ArrayType type_;
  const Split split_;
};

}  // namespace gradport::ranks
