#pragma once

#include <cstdint>

#include "core/base/array.h"

namespace gradport::sampling {

// SampleRequest in sample.proto gives the meaning of each choice.
struct Settings {
  static constexpr int kDeepestTree = 30;

  int chains = 4;
  int64_t warmup = 1000;
  int64_t draws = 1000;
  int64_t thin = 1;
  uint64_t seed = 0;
  double target_accept = 0.8;
  int max_tree_depth = 10;
  bool low_rank = false;

  // Of each chain.
  int64_t iterations() const { return warmup + draws; }
  int64_t kept() const { return CeilDiv(draws, thin); }
};

}  // namespace gradport::sampling
