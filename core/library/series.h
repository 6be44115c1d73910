// Sorts the rows of a table into series, and gives each row a step slot: its place in the order in
// which a loop stores its steps (core/graph/loop.h).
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
  bool varies = false;     // The one series has a computed length, of at most `rows`.

  // The rest are int64 vectors. The loop's order of series is longest first.
  Value row_of_slot, slot_of_row;
  Value first_rows;  // Each series' first row, in the loop's order.
  Value last_rows;   // Each series' last row, in the order of the IDs.
  Value places;      // In the order of the IDs: each one's place in the loop's order.

  std::function<std::string(int64_t row)> locate;  // See CheckInfo. May be null.
};

// One series, whose rows are 0 to count - 1.
Series RangeOf(Graph& graph, int64_t count);
// One series whose length is computed, as an int64 scalar. A length over `most` is cut to that.
Series RangeOf(Value count, int64_t most);
// RangeOf, for a loop whose failed checks should say at which step they failed.
Series StepsOf(Graph& graph, int64_t count);

// A series for each distinct ID, in sorted order. `operand` is as in Context::Spell.
Series SeriesOf(Context& context, Value ids, int operand);

}  // namespace gradport
