// Computes the summary of a posterior: each scalar's statistics, and the signs of trouble.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/sampling/diagnostics.h"
#include "core/inference/sampling/draw_file.h"
#include "core/inference/sampling/draws.h"
#include "core/inference/sampling/settings.h"

namespace gradport::sampling {

struct Summary {
  struct Entry {
    std::string name;
    Shape shape;
    bool is_parameter = false;
    std::vector<Statistics> elements;  // Row-major.
  };
  std::vector<Entry> entries;  // The parameters, and then the outputs.
  int64_t length = 0;          // Of each chain.

  std::vector<double> e_bfmi;     // For each chain.
  std::vector<int> stuck_chains;  // Those that never moved.
  // The number of draws among which the next two fields count.
  int64_t transitions = 0;
  int64_t divergences = 0;
  int64_t at_max_tree_depth = 0;
};

// Collects draws in a temporary file, and then summarises them. Its memory holds only a few
// scalars' draws at a time.
class Summarizer {
 public:
  // RESOURCE_EXHAUSTED unless `expected_length` draws of each chain are within the limits.
  static absl::StatusOr<Summarizer> Create(Layout layout, const Settings& settings,
                                           const SampleLimits& limits, int64_t expected_length);

  // Each chain's draws must come in order, and have the arrays that the layout says. Otherwise it
  // returns INVALID_ARGUMENT. Any of their stats may be missing.
  absl::Status Add(const Draws& draws);
  // Cuts the chains to the length of the shortest.
  absl::StatusOr<Summary> Finish() const;

 private:
  Summarizer(Layout layout, const Settings& settings, const SampleLimits& limits, DrawFile file)
      : layout_(std::move(layout)),
        settings_(settings),
        limits_(limits),
        file_(std::move(file)),
        lengths_(settings.chains) {}

  absl::Status Check(const Draws& draws) const;
  // Marks the chains in which the log density changes.
  absl::Status SummarizeStats(Summary& summary, std::vector<bool>& moved) const;

  Layout layout_;
  Settings settings_;
  SampleLimits limits_;
  DrawFile file_;
  std::vector<int64_t> lengths_;  // Of the chains.
};

}  // namespace gradport::sampling
