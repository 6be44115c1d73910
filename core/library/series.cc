#include "core/library/series.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/library/factors.h"

namespace gradport {
namespace {

Value Listed(Graph& graph, const std::vector<int32_t>& numbers) {
  HostArray array = HostArray::Zeros({DType::kInt32, {std::ssize(numbers)}});
  std::ranges::copy(numbers, array.mutable_elements<int32_t>().begin());
  return Cast(Literal(graph, std::move(array)), DType::kInt64);
}

// The words outlive the context, so it spells labels now. Numbers can wait.
std::function<std::string(int64_t)> Locator(Context& context, const IdCodes& coded, int operand) {
  const auto plain = [](long double id) { return absl::StrFormat("%.19g", id); };
  const auto ids = std::make_shared<const HostArray>(coded.ids);
  const auto labels = std::make_shared<std::vector<std::string>>();
  if (context.Spell(operand, ids->ExactAt(0)) != plain(ids->ExactAt(0))) {
    for (int64_t k = 0; k < ids->type.shape[0]; ++k)
      labels->push_back(context.Spell(operand, ids->ExactAt(k)));
  }
  return [=, codes = std::make_shared<const HostArray>(coded.codes)](int64_t row) {
    const absl::Span<const int32_t> all = codes->elements<int32_t>();
    row = std::clamp<int64_t>(row, 0, std::ssize(all) - 1);
    const int32_t code = all[row];
    return absl::StrCat("at step ", std::count(all.begin(), all.begin() + row, code), " of series ",
                        labels->empty() ? plain(ids->ExactAt(code)) : (*labels)[code], " (row ",
                        row, ")");
  };
}

}  // namespace

Series RangeOf(Graph& graph, int64_t count) {
  const Value rows = Iota(graph, {count}, 0);
  return {.rows = count,
          .lengths = BroadcastTo(Extent(graph, count), {1}),
          .offsets = rows,
          .row_of_slot = rows,
          .slot_of_row = rows,
          .first_rows = Full(graph, 0, {DType::kInt64, {1}}),
          .last_rows = BroadcastTo(Extent(graph, count - 1), {1}),
          .places = Iota(graph, {1}, 0)};
}

Series RangeOf(Value count, int64_t most) {
  Series series = RangeOf(count.graph(), most);
  series.lengths = Apply("minimum", Apply("maximum", count, 0), series.lengths);
  series.varies = true;
  return series;
}

Series StepsOf(Graph& graph, int64_t count) {
  Series series = RangeOf(graph, count);
  series.locate = [](int64_t row) { return absl::StrCat("at step ", row); };
  return series;
}

Series SeriesOf(Context& context, Value ids, int operand) {
  if (ids.rank() != 1) Refuse("the IDs of series must be a vector, not ", ToString(ids.shape()));
  Graph& graph = context.graph();
  const int64_t rows = ids.elements();
  if (rows > std::numeric_limits<int32_t>::max())
    Refuse("series have at most 2^31 - 1 rows in all");
  Series series = RangeOf(graph, rows);
  series.has_axis = true;
  if (rows == 0) {
    series.lengths = series.first_rows = series.last_rows = series.places = series.offsets;
    return series;
  }
  const IdCodes coded = CodesOf(context, ids);
  const absl::Span<const int32_t> codes = coded.codes.elements<int32_t>();
  const int64_t count = coded.ids.type.shape[0];
  series.locate = Locator(context, coded, operand);
  if (count == 1) return series;

  std::vector<int32_t> sizes(count), order(count), places(count), lengths(count);
  for (int32_t code : codes) ++sizes[code];
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int32_t code) { return sizes[code]; });
  for (int32_t place = 0; place < count; ++place) {
    places[order[place]] = place;
    lengths[place] = sizes[order[place]];
  }
  std::vector<int32_t> offsets(lengths[0]);
  for (int32_t step = 1, running = count; step < lengths[0]; ++step) {
    while (lengths[running - 1] < step) --running;
    offsets[step] = offsets[step - 1] + running;
  }
  std::vector<int32_t> row_of_slot(rows), slot_of_row(rows), last_rows(count), taken(count);
  for (int32_t row = 0; row < rows; ++row) {
    const int32_t code = codes[row];
    slot_of_row[row] = offsets[taken[code]++] + places[code];
    row_of_slot[slot_of_row[row]] = last_rows[code] = row;
  }

  const bool even = lengths.front() == lengths.back();
  series.lengths = even ? BroadcastTo(Extent(graph, lengths[0]), {count}) : Listed(graph, lengths);
  series.offsets =
      even ? Iota(graph, {lengths[0]}, 0) * Extent(graph, count) : Listed(graph, offsets);
  series.row_of_slot = Listed(graph, row_of_slot);
  series.slot_of_row = Listed(graph, slot_of_row);
  series.first_rows = Listed(graph, {row_of_slot.begin(), row_of_slot.begin() + count});
  series.last_rows = Listed(graph, last_rows);
  series.places = even ? Iota(graph, {count}, 0) : Listed(graph, places);
  return series;
}

}  // namespace gradport
