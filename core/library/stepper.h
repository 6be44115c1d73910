// Builds a loop from its step, which may be any expression of the row and the states, checks
// included. It turns that into the closed body that core/graph/loop.h needs.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/graph/loop.h"
#include "core/library/series.h"

namespace gradport {

// Call State and Next for each state, then Finish, and then ask for results. A step may use
// the stand-ins of a loop around it. Whatever does not fit throws GraphError.
class Stepper {
 public:
  explicit Stepper(Series series);

  const Series& series() const { return series_; }
  // A stand-in for the step's row, which is an int64 scalar.
  Value row() const { return row_; }

  // Adds a state, and returns a stand-in for its value before a step. Where `initial` uses row(),
  // that is the first row of the series.
  Value State(Value initial);
  void Next(Value state, Value value);
  // A state that adds up the elements of `term`.
  Value Total(Value term);
  // Ends the loop after the first step at which `done` holds. The loop must be over a range.
  void Until(Value done) { done_ = done; }
  // Applies CheckOverflow to the next states. After Finish, that function cannot see into the step.
  void CheckIntegers(absl::FunctionRef<std::string(Value)> place_of);

  void Finish();

  // A state's value after the last step of each series.
  Value Last(Value state) const;
  // A value of the step, at the last row of each series.
  Value AtLastRow(Value value) const;
  // A value of the step, for each row. Before Finish it may use no state.
  Value Rows(Value value) const;

 private:
  int NumberOf(Value state) const;
  std::vector<Value> Leaves() const;
  Value Located(Value value) const;
  std::vector<Value> Nexts() const;
  void SetNexts(absl::Span<const Value> nexts);
  void TakeRowsInStep();
  void TakeOutChecks();
  std::vector<Recurrence::Array> TakeOutFed();
  Value Checked(Value result) const;

  const Series series_;
  Graph& graph_;
  const Value row_;
  std::vector<Recurrence::State> states_;  // Their initial values lack the axis of series.
  Value done_;

  // The checks that must run inside the steps. Three extra states record the first that fails in
  // each series: its number, its row, and the value that broke it.
  std::vector<Value> watched_;
  Value culprit_, culprit_row_, culprit_shown_;
  Value passed_;  // The constant true, wrapped in all of the step's checks.
  std::optional<LoopResults> results_;
};

// Maps the states before a step to those after it.
using StepFunction = std::function<std::vector<Value>(const std::vector<Value>& states)>;
using StopTest = std::function<Value(const std::vector<Value>& states)>;

// The states after a step for each row of `range`, or after the first step for which `done` holds.
std::vector<Value> Repeat(Series range, std::vector<Value> states, const StepFunction& step,
                          const StopTest& done = nullptr);

// The type of a state that starts as `initial`, unless it is meant to be an integer.
DType StateType(Value initial);

// True for what is computed from the row of a loop that has no rows.
bool IsOfEmptyLoop(Value value);

}  // namespace gradport
