// The distributions of a response, and the links from their means to a linear predictor.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/strings/string_view.h"

namespace gradport::formula {

struct Link {
  absl::string_view name;
  absl::string_view inverse;  // The mean in the model language, where $0 is the predictor.
  double (*of)(double mean);
  bool is_relative = true;  // The predictor has no units.
};

// A family's parameter other than the mean, such as sigma.
struct Extra {
  absl::string_view name;   // Empty where there is none.
  absl::string_view prior;  // $0 is 1 over the response's standard deviation.
};

struct Family {
  enum class Response : uint8_t { kNumbers, kSuccesses, kCategories, kTimes };
  // Whether the family allows zero inflation, and if so whether it has zeros of its own too.
  enum class Zeros : uint8_t { kNotInflated, kAlsoByChance, kNoOtherWay };

  absl::string_view name;
  Response response = Response::kNumbers;
  std::vector<absl::string_view> links;  // The default is first.

  // The density and its arguments after the response, where $0 is the mean, $1 the dispersion and
  // $2 the other parameter. With the default link, `linked` takes the predictor for $0, if it is
  // set.
  absl::string_view density;
  absl::string_view linked;
  absl::string_view suffix = "_lpdf";
  Extra dispersion;
  Extra other;

  bool (*allows)(double response) = nullptr;
  absl::string_view support;  // In words.
  Zeros zeros = Zeros::kNotInflated;
};

// These throw GraphError. An empty name is the default.
const Family& FindFamily(absl::string_view name);
const Link& FindLink(const Family& family, absl::string_view name);

}  // namespace gradport::formula
