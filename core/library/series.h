// How the rows of a table fall into series, and into the slots of a loop (core/graph/loop.h).
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "core/library/call.h"

namespace gradport {

struct Series {
  int64_t rows = 0;
  Value lengths, offsets;  // As in Recurrence.
  bool has_axis = false;   // Otherwise there is one series, and results lack the axis of series.
  bool varies = false;     // That series has at most `rows` rows.

  // The rest are int64 vectors. The loop's order of series is longest first.
  Value row_of_slot, slot_of_row;
  Value first_rows;  // In the loop's order.
  Value last_rows;   // In the order of the IDs.
  Value places;      // In the order of the IDs: each one's place in the loop's order.

  std::function<std::string(int64_t row)> locate;  // See CheckInfo. May be null.
};

// One series, whose rows are 0 to count - 1.
Series RangeOf(Graph& graph, int64_t count);
// The same, where the count is an int64 scalar that is computed. It is cut off at `most`.
Series RangeOf(Value count, int64_t most);
// A range whose errors name the step.
Series StepsOf(Graph& graph, int64_t count);

// A series for each distinct ID, in sorted order. `operand` is as in Context::Spell.
Series SeriesOf(Context& context, Value ids, int operand);

}  // namespace gradport
