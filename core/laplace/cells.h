// Finds the rows of a term that read the same effects, so that their second derivatives can be
// added up on the device before they go into the Hessian.
#pragma once

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "core/laplace/taps.h"

namespace gradport::laplace {

// Divides the positions along one axis of a term's rows into *cells*. The rows of a cell read the
// same effects, as the rows of one group do.
struct Cells {
  int64_t count = 1;
  // These are empty if there is only one cell, or one for each position. Otherwise `codes` gives
  // the cell of each position on the device, and `code_at` on the host. `first` gives a position in
  // each cell, or 0 for an empty cell.
  Value codes;
  Integers code_at, first;

  int64_t CellAt(int64_t position) const {
    return codes ? code_at[position] : count == 1 ? 0 : position;
  }
  int64_t PositionIn(int64_t cell) const { return codes ? first[cell] : cell; }
};

// The cells along each axis of the rows.
using Grid = std::vector<const Cells*>;

// What one tap (see taps.h) reads, given once for each cell and not for each row.
struct Reading {
  Grid grid;
  Value value;         // What the tap's input stands for.
  Integers positions;  // For each cell, the positions in the effect that one of its rows reads.
};

// Owns the cells of one term.
class CellFinder {
 public:
  CellFinder(const TappedTerm& term, Tables& tables);

  const Reading& ReadingOf(size_t tap) const { return readings_[tap]; }
  // Returns cells that are each within one cell of `a` and one of `b`.
  Grid Common(const Grid& a, const Grid& b);

 private:
  const Cells* CellsOf(const Tap& tap, int axis);
  const Cells* WithCodes(int axis, Value codes, Integers code_at, int64_t count);
  const Cells* Common(int axis, const Cells* a, const Cells* b);
  bool Determines(const Cells* fine, const Cells* coarse);
  Reading Read(const Tap& tap, Grid grid);

  const TappedTerm& term_;
  Tables& tables_;
  const Cells whole_;
  std::vector<Cells> single_;  // For each axis, a cell for each position.
  std::deque<Cells> coded_;
  absl::flat_hash_map<std::pair<const Cells*, const Cells*>, bool> determines_;
  absl::flat_hash_map<std::pair<const Cells*, const Cells*>, const Cells*> common_;
  std::vector<Reading> readings_;
};

// Adds up the rows in each cell. The first axes of `array` are the rows.
Value SumInCells(Value array, const Grid& grid);

// For each cell of `grid`, returns the cell of the reading that contains it. `grid` must be at
// least as fine as the reading's.
std::vector<int64_t> CellsIn(const Reading& reading, const Grid& grid);

}  // namespace gradport::laplace
