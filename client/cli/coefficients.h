// Prints estimates as tables.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "client/cli/call.h"
#include "client/cli/print.h"

namespace gradport::client {

// One element of a parameter or output. A number that is not known is NaN.
struct Coefficient {
  std::string name;
  double estimate = NAN;
  double std_error = NAN;
  double lower = NAN;
  double upper = NAN;
  double p_value = NAN;
};

// The arrays of one parameter or output. Only `estimate` must be given.
class Estimated {
 public:
  Estimated(const Array& estimate, const Array& std_error, const Array& lower, const Array& upper,
            const Array& p_value = {});
  static Estimated OfParameter(const FitResult& fit, const std::string& name);
  static Estimated OfOutput(const FitResult& fit, const std::string& name);
  static Estimated OfOutput(const Prediction& prediction, const std::string& name);

  const Shape& shape() const { return parts_[0].shape(); }
  int64_t size() const { return parts_[0].size(); }
  Coefficient At(int64_t position, std::string name) const;

 private:
  std::vector<Array> parts_;  // In float64, in the order of Coefficient.
};

// A table of names and numbers. A column without any number is left out.
class NumberTable {
 public:
  enum class Column : uint8_t { kEstimate, kStdError, kZ, kLower, kUpper, kPValue };

  // `level` is that of the intervals.
  NumberTable(std::vector<std::string> headings, std::vector<Column> columns, double level,
              const std::string& estimate_heading = "estimate");

  // `texts` has one for each of the headings.
  void Add(std::vector<std::string> texts, const Coefficient& numbers);
  void Add(const Coefficient& numbers) { Add({numbers.name}, numbers); }
  // Adds a row for each of the first `most` elements, named by their labels.
  void Add(const ModelInfo& model, const std::string& name, const Estimated& array, int64_t most);
  // Adds a line that says how many rows are left out, if `count` is positive.
  void AddRest(int64_t count);
  // Puts a text after the numbers of the last row. Before any Add, that is the row of headings.
  void Annotate(std::string note) { rows_.back().push_back(std::move(note)); }
  void AddGap() { rows_.emplace_back(); }

  std::string Format() const;

 private:
  const std::vector<Column> columns_;
  const size_t texts_;
  TextRows rows_;  // The first has the headings.
};

// A table shows at most this many rows of one array. JSON has them all.
inline constexpr int64_t kMaxParameterRows = 60;
inline constexpr int64_t kMaxOutputRows = 10;

// A row for each estimate, with its position and labels, and then the codes of the inputs' labels.
std::string TabulateEstimates(const FitResult& fit, const ModelInfo& model, const Call& call);

}  // namespace gradport::client
