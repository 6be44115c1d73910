// The quadratic model of the objective at one point.
#pragma once

#include "core/inference/search.h"
#include "core/inference/spectrum.h"

namespace gradport::inference {

// A scale for each variable, under which the Hessian's rows all have about the same size. It takes
// a few dozen products, however many variables there are.
Vector EstimateScales(Search& search, const Vector& x);

struct Step {
  Vector change;
  double length = 0;      // In scaled variables.
  double gain = 0;        // The fall in value that the model predicts.
  bool interior = false;  // It reaches the model's minimum, and not just the edge of the region.
  bool flat = false;      // Part of it is along a direction with no curvature.
};

// Holds the Hessian's eigenvectors if the search is dense. Otherwise each step takes products.
class Curvature {
 public:
  // No scale exceeds its element of `largest_scales`, if there are any.
  Curvature(Search& search, Vector x, const Vector& largest_scales = {});

  bool finite() const { return finite_; }
  const Vector& scales() const { return scales_; }

  // Minimises the model within `radius`, in scaled variables.
  Step Solve(const Vector& gradient, double radius) const;

  // Only when dense. In scaled variables.
  const Spectrum& spectrum() const { return spectrum_; }
  // Its values, with the resolution in place of each zero.
  Vector Curvatures() const;
  // The rounding of the Hessian's entries.
  double resolution() const { return resolution_; }

 private:
  Step SolveByEigenvectors(const Vector& gradient, double radius) const;
  Step SolveByProducts(const Vector& gradient, double radius) const;
  // With `damping` added to every curvature.
  Step SolveByConjugateGradients(const Vector& gradient, double radius, double damping) const;

  Search& search_;
  Vector x_;
  Vector scales_;
  Spectrum spectrum_;
  double resolution_;
  bool finite_ = true;
};

}  // namespace gradport::inference
