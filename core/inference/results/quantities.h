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

// Each element of each array is one *row* of this function's Jacobian, which is not a row of the
// data. The arrays' own rows come first. An array that has a Link has further rows after those,
// which hold it on the link's scale.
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
    int64_t link_row = -1;  // The first of its rows on the link's scale, or -1 if it has no link.
    std::set<std::string> uses;  // The parameters that it depends on.
    // True for a parameter whose elements each depend only on their own unconstrained number.
    bool elementwise = false;

    int64_t size() const { return Elements(shape); }
  };

  // Takes the outputs that `draft` has. No kernel is built yet.
  static absl::StatusOr<Quantities> Create(Draft draft, Choices choices);

  const std::vector<Array>& arrays() const { return arrays_; }
  const std::vector<Part>& parts() const { return parts_; }  // How a point divides into parameters.
  const Part& PartOf(const std::string& parameter) const;
  int64_t elements() const { return elements_; }  // The rows that are not those of links.
  int64_t rows() const { return rows_; }

  // Returns each array's value. An array with a link is first moved by `shift` on the link's scale.
  // `shift` has a number for each row, or is empty. Returns INVALID_ARGUMENT if an output fails at
  // `point`.
  absl::StatusOr<std::vector<HostArray>> At(const Vector& point, const Vector& shift = {}) const;
  // Returns the derivative of each row along `tangent`.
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
