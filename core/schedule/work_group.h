// What the threads of a work-group do together: share local memory, wait, and combine their totals.
#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "absl/types/span.h"
#include "core/schedule/emitter.h"
#include "core/schedule/mapping.h"

namespace gradport {

class WorkGroup {
 public:
  WorkGroup(Plan& plan, Emitter& out, int64_t size);

  Expr thread() const { return thread_; }
  // This thread's position among those of an axis.
  Expr Coordinate(const AxisMapping& axis);
  // True in one of each set of threads that share their coordinates on the outer axes.
  Expr IsFirst(const Mapping& mapping);

  // An array in local memory, until the innermost open loop closes.
  Let Allocate(DType dtype, int64_t elements);
  // The local memory in use now, and the most that has been in use, in units of 8 bytes.
  int64_t slots_in_use() const { return levels_.back().top; }
  int64_t most_slots() const { return most_slots_; }
  // Frees every array.
  void Release() { levels_.back().top = 0; }

  // Declares all of local memory, to speed up a kernel of few work-groups. NVIDIA's compiler limits
  // a kernel's registers so that as many work-groups fit on a compute unit as their local memory
  // allows, which leaves few loads under way. Declaring all that memory lifts the limit.
  void ClaimComputeUnit();

  // Call these around each loop and each access to local memory. They add the barriers that are
  // needed.
  void EnterLoop();
  void LeaveLoop() { levels_.pop_back(); }
  // `level` counts the loops that were open when the array was allocated.
  void BeforeWriting(size_t level);
  void AfterWriting(const Let& array) { unpublished_.insert(array.variable); }
  void BeforeReading(const Let& array);
  void Synchronize();

  // Gives every thread the totals of all threads that share its outer iterations, in a fixed order.
  void Combine(const Mapping& mapping, ReduceOp op, absl::Span<const Expr> totals,
               size_t per_round);

 private:
  struct Level {
    int64_t top = 0;
    bool earlier_trip_may_read = false;  // No barrier has come since this trip began.
  };

  Expr HasNoneOf(int64_t bits);
  void CombineInMemory(const std::vector<int64_t>& partners, int64_t distinct_bits, ReduceOp op,
                       absl::Span<const Expr> totals);

  ExprPool& exprs_;
  Emitter& out_;
  const int64_t size_;
  const int64_t exchanging_;  // This many consecutive threads can swap registers.
  const int64_t all_slots_;   // The device's local memory, in units of 8 bytes.
  const Expr thread_;
  std::vector<Level> levels_ = {{}};
  int64_t most_slots_ = 0;
  std::set<int> unpublished_;  // The arrays written since the last barrier.
};

}  // namespace gradport
