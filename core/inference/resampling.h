// Random starts and row weights for a job of many fits. Each depends only on the random seed and
// the item's number, and is the same on any machine.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/base/array.h"

namespace gradport::inference {

// Returns a flat vector whose elements are uniform between -2 and 2.
std::vector<double> RandomStart(uint64_t seed, int64_t item, int64_t size);

// Returns the length of the vector `weights` if it is among the data, and otherwise the length of
// the data's longest first axis.
int64_t RowsToResample(const std::map<std::string, Shape>& data, const std::string& weights);
// Draws as many rows as there are, with replacement, and returns how often each was drawn.
std::vector<double> BootstrapWeights(uint64_t seed, int64_t item, int64_t rows);
// The seed divides the rows into `folds` parts. Returns 0 for the rows of part `fold`, and 1 for
// the others.
std::vector<double> FoldWeights(uint64_t seed, int64_t fold, int64_t folds, int64_t rows);

}  // namespace gradport::inference
