// Writes a loop as users think of it: a step is any graph over a row and some states, with checks.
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

// Declare states and say what follows them, call Finish, and then ask for results. A step may use
// the stand-ins of a loop around it. Whatever does not fit throws GraphError.
class Stepper {
 public:
  explicit Stepper(Series series);

  const Series& series() const { return series_; }
  // An int64 scalar.
  Value row() const { return row_; }

  // The state's value before a step. In `initial`, the row is the first of the series.
  Value State(Value initial);
  void Next(Value state, Value value);
  // A state that adds up the elements of `term`.
  Value Total(Value term);
  // The step at which `done` holds is the last. Only for a range.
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

  // A check that a step can break, and the states that tell which did so first, where, and how.
  std::vector<Value> watched_;
  Value culprit_, culprit_row_, culprit_shown_;
  Value passed_;  // True, under all of the step's checks.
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
