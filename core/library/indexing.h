// NumPy's indexing.
#pragma once

#include <cstdint>

#include "absl/types/span.h"
#include "core/library/call.h"

namespace gradport {

// array[subscripts...]
Value Index(Context& context, Value array, absl::Span<const Meaning* const> subscripts);

// `index` as integers, with the requirement that each lies in [0, size).
Value CheckedIndex(Value index, int64_t size, absl::string_view what = "an index");

// table[..., index], for an index that is in range.
Value TakeLast(Value table, Value index);

// out[i...] = table[i..., index[i...]], where the index broadcasts against the leading axes.
// An index out of range gives some element or zero.
Value PickLast(Value table, Value index);

}  // namespace gradport
