// Robust standard errors, which hold even if the model's distribution is wrong.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/draft.h"

namespace gradport::inference {

struct Clusters {
  // INVALID_ARGUMENT unless `ids` is a vector of numbers other than NaN, and two of them differ.
  static absl::StatusOr<Clusters> Of(const HostArray& ids);

  std::vector<int64_t> codes;  // The cluster of each row, counting from 0.
  int64_t count = 0;
};

// The sandwich estimate is C S'S C. C is the usual covariance, and S has the centred scores of the
// rows or the clusters. With G clusters it is multiplied by G / (G - 1). The scores stay on the
// device.
class Sandwich {
 public:
  // INVALID_ARGUMENT if the model does not allow it. No kernel is built yet.
  static absl::StatusOr<Sandwich> Create(Model& model, const NamedArguments& inputs,
                                         const std::optional<Clusters>& clusters);

  // Takes a matrix R with R R' = C, and returns the like for the sandwich at `x`.
  absl::StatusOr<Matrix> Root(const Vector& x, const Matrix& root) const;
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  Sandwich(DraftCall call, int64_t batch, double factor, std::vector<std::string> warnings)
      : call_(std::move(call)), batch_(batch), factor_(factor), warnings_(std::move(warnings)) {}

  DraftCall call_;  // S'S times each of `batch_` directions.
  int64_t batch_;
  double factor_;
  std::vector<std::string> warnings_;
};

}  // namespace gradport::inference
