// Turns planned loops into scheduled loops. A schedule decides which loops become work-groups,
// threads, vector lanes or unrolled code, and where each value lives. core/codegen then only prints
// the result.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/plan/plan.h"

namespace gradport {

// A hand-written algorithm in core/codegen/blocks, whose README gives the rules.
struct Template {
  std::string file;
  DType dtype = DType::kFloat64;                               // For $REAL.
  std::vector<std::pair<std::string, std::string>> constants;  // For each $NAME.
  std::map<std::string, Block> holes;                          // For each @name.
  std::map<int, std::string> names;  // The template's names for the variables that its holes use.
  bool has_chains = false;           // It uses the chain rule's product itself.
};

// What one thread does. Every loop is sequential, no assignment has loops of its own, buffers are
// flat, and the operands of nearly every operation are variables or constants.
struct ScheduledKernel {
  Block body;
  std::optional<Template> algorithm;  // Follows the body.
  int64_t groups = 1;
  int64_t group_size = 1;
  int64_t together = 0;    // See Launch.
  bool calls_out = false;  // Long functions are called, and not written out at each use.
  // Functions such as exp use their versions without branches. Those are faster when there are few
  // threads to hide latency.
  bool avoids_branches = false;
  double work = 0;  // See work.h.
};

// Schedules each kernel of the plan. It also sets the number of chunks in each buffer of partial
// results. Throws GraphError if a scheduled kernel fails Verify.
std::vector<ScheduledKernel> ScheduleKernels(Plan& plan);

// A work-item takes a contiguous chunk of rows, eight at a time in vectors, with no barriers.
ScheduledKernel ScheduleForCpu(Plan& plan, const RowKernel& kernel);

// A work-group takes tiles of rows through the statements, each with its own mapping of threads.
ScheduledKernel ScheduleForGpu(Plan& plan, const RowKernel& kernel);

// A thread, or on a CPU a vector's lane, takes one run of one column.
ScheduledKernel ScheduleScan(Plan& plan, const ScanKernel& scan);

// A thread, or on a CPU a vector's lane, takes one series.
ScheduledKernel ScheduleRecurrences(Plan& plan, const RecurrenceKernel& kernel);

// Fills in the template for the block's algorithm.
ScheduledKernel ScheduleBlock(Plan& plan, const BlockKernel& block);

}  // namespace gradport
