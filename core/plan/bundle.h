// Collects the sinks that go into one kernel, within the budgets of cost_model.h.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/plan/sinks.h"

namespace gradport {

// "partial sum[5]", for people.
std::string Describe(const Buffer& buffer);

// Keeps pointers to the sinks that it accepts.
class Bundle {
 public:
  explicit Bundle(PlanBuilder& builder) : builder_(builder) {}

  // False when the sink needs other loops than those that are here, or a kernel to itself.
  bool Suits(const Sink& sink) const;
  // Refuses a sink that would take the kernel over a budget, unless it is the first.
  bool Add(const Sink& sink);

  const std::vector<const Sink*>& sinks() const { return sinks_; }

  // The shared kernel, between those that its sinks have of their own.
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
