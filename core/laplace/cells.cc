#include "core/laplace/cells.h"

#include <algorithm>

#include "core/graph/builder.h"

namespace gradport::laplace {
namespace {

// True for a table that varies along this axis and no other.
bool IsCodes(const Coordinate& coordinate, int axis) {
  for (int other = 0; coordinate.table && other < coordinate.table.rank(); ++other) {
    if (coordinate.Varies(other) != (other == axis)) return false;
  }
  return static_cast<bool>(coordinate.table);
}

}  // namespace

CellFinder::CellFinder(const TappedTerm& term, Tables& tables) : term_(term), tables_(tables) {
  for (const int64_t size : term.rows) single_.push_back({size});
  std::vector<Grid> grids(term.taps.size());
  for (int axis = 0; axis < term.rows.size(); ++axis) {
    for (size_t k = 0; k < grids.size(); ++k) grids[k].push_back(CellsOf(term.taps[k], axis));
    // A school's effect is read class by class, so that the rows are gathered and summed by one
    // index.
    for (Grid& grid : grids) {
      for (const Grid& other : grids) {
        const Cells *own = grid[axis], *finer = other[axis];
        if (own->codes && finer->codes && finer->count > own->count && Determines(finer, own))
          grid[axis] = finer;
      }
    }
  }
  for (size_t k = 0; k < grids.size(); ++k) readings_.push_back(Read(term.taps[k], grids[k]));
}

Grid CellFinder::Common(const Grid& a, const Grid& b) {
  Grid grid(a.size());
  for (int axis = 0; axis < a.size(); ++axis) grid[axis] = Common(axis, a[axis], b[axis]);
  return grid;
}

const Cells* CellFinder::CellsOf(const Tap& tap, int axis) {
  const Cells* cells = &whole_;
  for (size_t k = 0; k < tap.place.size(); ++k) {
    if (!tap.place[k].Varies(axis)) continue;
    if (!IsCodes(tap.place[k], axis)) return &single_[axis];
    const Value codes = KeepAxes(tap.place[k].table, {axis});
    const int64_t count = tap.effect.shape()[k];
    const auto known = std::ranges::find_if(
        coded_, [&](const Cells& other) { return other.codes == codes && other.count == count; });
    cells = Common(axis, cells,
                   known != coded_.end()
                       ? &*known
                       : WithCodes(axis, codes, tables_.Clamped(codes, count), count));
  }
  return cells;
}

const Cells* CellFinder::WithCodes(int axis, Value codes, Integers code_at, int64_t count) {
  if (count >= term_.rows[axis]) return &single_[axis];
  Integers first(count);
  for (auto position = static_cast<int32_t>(code_at.size()); position-- > 0;)
    first[code_at[position]] = position;
  if (!codes) codes = IntegerTable(term_.value.graph(), {term_.rows[axis]}, code_at);
  return &coded_.emplace_back(Cells{count, codes, std::move(code_at), std::move(first)});
}

const Cells* CellFinder::Common(int axis, const Cells* a, const Cells* b) {
  if (a->count < b->count) std::swap(a, b);
  if (a == b || !a->codes || !b->codes || Determines(a, b)) return a;
  // Where few pairs are likely to repeat, it is not worth looking for them.
  constexpr int64_t kRowsForEachPair = 4;
  if (a->count * b->count * kRowsForEachPair > term_.rows[axis]) return &single_[axis];
  if (common_.contains({a, b})) return common_.at({a, b});
  Integers number_of(a->count * b->count, -1), code_at(term_.rows[axis]);
  int32_t count = 0;
  for (size_t i = 0; i < code_at.size(); ++i) {
    int32_t& number = number_of[a->code_at[i] * b->count + b->code_at[i]];
    code_at[i] = number >= 0 ? number : number = count++;
  }
  return common_[{a, b}] = WithCodes(axis, Value(), std::move(code_at), count);
}

bool CellFinder::Determines(const Cells* fine, const Cells* coarse) {
  const auto [known, added] = determines_.try_emplace({fine, coarse}, true);
  for (size_t i = 0; added && known->second && i < fine->code_at.size(); ++i)
    known->second = coarse->code_at[i] == coarse->code_at[fine->first[fine->code_at[i]]];
  return known->second;
}

Reading CellFinder::Read(const Tap& tap, Grid grid) {
  Graph& graph = tap.input.graph();
  const Shape& space = tap.input.shape();
  // The space that has cells for rows, and the way from either to the other.
  Shape compact = space;
  Place to_cell = Everywhere(space), to_row = to_cell;
  for (int axis = 0; axis < grid.size(); ++axis) {
    const Cells& cells = *grid[axis];
    compact[axis] = cells.count;
    if (cells.count == 1) {
      to_cell[axis] = to_row[axis] = {};
    } else if (cells.codes) {
      to_cell[axis] = {.table = BroadcastInto(cells.codes, space, {axis})};
      to_row[axis] = {};
    }
  }

  Place place = tap.place;
  Integers positions = Zeros(Elements(compact));
  for (size_t k = 0; k < place.size(); ++k) {
    const int64_t size = tap.effect.shape()[k];
    if (place[k].table) place[k].table = Pick(place[k].table, compact, to_row);
    for (int axis = 0; axis < grid.size(); ++axis) {
      const Cells& cells = *grid[axis];
      if (!cells.codes || cells.count == 1 || !tap.place[k].Varies(axis)) continue;
      const Value codes = KeepAxes(tap.place[k].table, {axis});
      place[k] = {{.axis = axis}};
      if (codes == cells.codes && size == cells.count) continue;
      const Integers all = tables_.Clamped(codes, size);
      Integers own(cells.count);
      std::ranges::transform(cells.first, own.begin(), [&](int32_t row) { return all[row]; });
      place[k] = LookUp(graph, {cells.count}, own, compact, {place[k]});
    }
    const Integers own = tables_.Clamped(ToValue(graph, place[k], compact), size);
    for (size_t i = 0; i < own.size(); ++i) positions[i] = positions[i] * size + own[i];
  }
  return {std::move(grid), Pick(Pick(tap.effect, compact, place), space, to_cell),
          std::move(positions)};
}

Value SumInCells(Value array, const Grid& grid) {
  Axes summed;
  for (int axis = 0; axis < grid.size(); ++axis) {
    if (grid[axis]->count == 1) summed.push_back(axis);
  }
  array = Sum(array, summed);
  int axis = 0;
  for (const Cells* cells : grid) {
    if (cells->count == 1) continue;
    if (cells->codes) {
      Axes order = OtherAxes(array.rank(), {axis});
      order.insert(order.begin(), axis);
      Shape shape = array.shape();
      shape[axis] = cells->count;
      const Value sums = ScatterAdd(Transpose(array, order), {cells->codes}, SizesAt(shape, order));
      array = BroadcastInto(sums, shape, order);
    }
    ++axis;
  }
  return array;
}

std::vector<int64_t> CellsIn(const Reading& reading, const Grid& grid) {
  std::vector<std::vector<int64_t>> lists(grid.size());
  int64_t stride = 1;
  for (size_t axis = grid.size(); axis-- > 0; stride *= reading.grid[axis]->count) {
    const Cells &own = *reading.grid[axis], &finer = *grid[axis];
    lists[axis].resize(finer.count);
    for (int64_t cell = 0; cell < finer.count; ++cell)
      lists[axis][cell] = stride * (&own == &finer ? cell : own.CellAt(finer.PositionIn(cell)));
  }
  return OuterSums(lists);
}

}  // namespace gradport::laplace
