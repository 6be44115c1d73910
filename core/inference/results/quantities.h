// A model's outputs and parameters as one function of a point, with its first derivatives.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/results/draft.h"

namespace gradport::inference {

// Their elements are numbered in a row: the *rows*. More rows follow for each one that has a Link,
// which hold it on the link's free scale.
class Quantities {
 public:
  struct Choices {
    bool parameters = true;  // The outputs are always there.
    bool links = true;
  };
  struct Array {
    std::string name;
    bool parameter = false;
    Shape shape;
    int64_t row = 0;
    int64_t link_row = -1;       // Without a link.
    std::set<std::string> uses;  // Parameters.
    bool elementwise =
        false;  // A parameter whose elements each use only their own unconstrained one.

    int64_t size() const { return Elements(shape); }
  };

  // Of the outputs that `draft` has. No kernel is built yet.
  static absl::StatusOr<Quantities> Create(Draft draft, Choices choices);

  const std::vector<Array>& arrays() const { return arrays_; }
  const std::vector<Part>& parts() const { return parts_; }  // Of a point.
  const Part& PartOf(const std::string& parameter) const;
  int64_t elements() const { return elements_; }  // Of the arrays.
  int64_t rows() const { return rows_; }

  // One for each array. Those with links are moved by `shift`, which has a number for each row, or
  // is empty. INVALID_ARGUMENT if an output fails at `point`.
  absl::StatusOr<std::vector<HostArray>> At(const Vector& point, const Vector& shift = {}) const;
  // The change in each row.
  absl::StatusOr<Vector> Along(const Vector& point, const Vector& tangent) const;

 private:
  Quantities(DraftCall call, std::vector<Array> arrays, std::vector<Part> parts, int64_t elements,
             int64_t rows)
      : call_(std::move(call)),
        arrays_(std::move(arrays)),
        parts_(std::move(parts)),
        elements_(elements),
        rows_(rows) {}

  absl::StatusOr<std::vector<Result>> Run(const Vector& point, const Vector& tangent,
                                          const Vector& shift) const;

  DraftCall call_;  // It gives the values of the arrays and the links, and then their tangents.
  std::vector<Array> arrays_;
  std::vector<Part> parts_;
  int64_t elements_;
  int64_t rows_;
};

}  // namespace gradport::inference
