// Collects the sinks (see sinks.h) that go into one kernel, within the limits of cost_model.h.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/plan/sinks.h"

namespace gradport {

// Describes a buffer for `gradport explain`, as in "partial sum[5]".
std::string Describe(const Buffer& buffer);

// The sinks that a bundle accepts must outlive it.
class Bundle {
 public:
  explicit Bundle(PlanBuilder& builder) : builder_(builder) {}

  // False when the sink's loops differ from the bundle's, or when either needs a kernel to itself.
  bool Suits(const Sink& sink) const;
  // Returns false, and adds nothing, if the sink would take the kernel over a limit. The first sink
  // is always added.
  bool Add(const Sink& sink);

  const std::vector<const Sink*>& sinks() const { return sinks_; }

  // Returns the sinks' `first` kernels, the kernel that they share, and their `then` kernels.
  std::vector<Kernel> Finish() const;

 private:
  struct Usage {
    int64_t resident = 0, once = 0, per_row = 0, accumulators = 0;
    bool has_rows = false;

    void Add(const Stage& stage, const Plan& plan);
    bool Fits(const DeviceFacts& device) const;
  };

  PlanBuilder& builder_;
  Usage usage_;
  int64_t code_ = 0;
  std::vector<const Sink*> sinks_;
  std::set<int> stages_, reads_;
  absl::flat_hash_set<Expr> written_;
};

}  // namespace gradport
