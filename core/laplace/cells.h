// Finds the rows of a term that read the same effects, so that their second derivatives can be
// added up on the device before they go into the Hessian.
#pragma once

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "core/laplace/taps.h"

namespace gradport::laplace {

// The positions along one axis of the rows, divided in *cells*.
struct Cells {
  int64_t count = 1;
  // With neither one cell nor one for each position: the cell of each position, on the device and
  // on the host, and a position in each cell (or 0 if it is empty).
  Value codes;
  Integers code_at, first;

  int64_t CellAt(int64_t position) const {
    return codes ? code_at[position] : count == 1 ? 0 : position;
  }
  int64_t PositionIn(int64_t cell) const { return codes ? first[cell] : cell; }
};

// For each axis of the rows.
using Grid = std::vector<const Cells*>;

// A tap, in the cells within which it does not change.
struct Reading {
  Grid grid;
  Value value;         // What the tap's input stands for.
  Integers positions;  // In its effect: for each cell, those of a row's part.
};

// Owns the cells of one term.
class CellFinder {
 public:
  CellFinder(const TappedTerm& term, Tables& tables);

  const Reading& ReadingOf(size_t tap) const { return readings_[tap]; }
  // Cells within which neither changes.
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

// For each cell of `grid`, which is at least as fine as the reading's, the number of its cell
// there.
std::vector<int64_t> CellsIn(const Reading& reading, const Grid& grid);

}  // namespace gradport::laplace
