// A description of a plan for people, which `gradport explain` prints.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace gradport {

struct Explanation {
  struct Kernel {
    std::string name;
    int64_t rows = 0;  // The length of its outer loop.
    int64_t groups = 0;
    int64_t group_size = 0;
    std::vector<std::string> reads;  // Names of inputs.
    std::string computes;
    std::string reason;      // Why it cannot be part of an earlier kernel. Empty for the first.
    std::vector<int> lines;  // The lines of the model's text that it computes or differentiates.
    std::string loops;       // As planned. See core/loops/print.h.
  };

  // Adds the description of a plan that runs after this one. `title` marks its kernels and notes.
  void Append(const Explanation& part, absl::string_view title);

  std::string schedule;  // "gpu" or "cpu"
  std::vector<Kernel> kernels;
  // How many times one run reads the whole of each data array and resident argument.
  std::map<std::string, int> passes;
  std::vector<std::string> notes;  // Strategies chosen and budgets exceeded.
  int64_t data_bytes = 0;          // Resident arrays that it reads.
  int64_t derived_bytes = 0;       // What was computed from data once, and kept.
  int64_t arena_bytes = 0;         // Borrowed for each run.
  bool repeatable = true;          // False when it uses floating-point atomics.
  std::string source;              // OpenCL C.
};

}  // namespace gradport
