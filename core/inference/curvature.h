// The quadratic approximation of the objective at one point, from which Newton's steps come.
#pragma once

#include "core/inference/search.h"
#include "core/inference/spectrum.h"

namespace gradport::inference {

// Returns a scale for each variable, under which the Hessian's rows all have about the same size.
// It takes a few dozen Hessian-vector products, however many variables there are.
Vector EstimateScales(Search& search, const Vector& x);

struct Step {
  Vector change;
  double length = 0;  // Measured in the scaled variables.
  double gain = 0;    // The fall in value that the approximation predicts.
  // The step reaches the approximation's minimum, and not just the edge of the trust region.
  bool interior = false;
  bool flat = false;  // Part of the step is along a direction with no curvature.
};

// If the search has few enough variables for a dense Hessian, this holds its eigenvectors.
// Otherwise each step is solved with Hessian-vector products.
class Curvature {
 public:
  // `largest_scales` is empty, or has an upper limit for each variable's scale.
  Curvature(Search& search, Vector x, const Vector& largest_scales = {});

  bool finite() const { return finite_; }
  const Vector& scales() const { return scales_; }

  // Minimises the approximation within the trust region, whose `radius` is in scaled variables.
  Step Solve(const Vector& gradient, double radius) const;

  // The eigenvalues and eigenvectors of the scaled Hessian. Only a dense search has them.
  const Spectrum& spectrum() const { return spectrum_; }
  // Returns the eigenvalues, with resolution() in place of each zero.
  Vector Curvatures() const;
  // The size of the rounding errors in the scaled Hessian's entries.
  double resolution() const { return resolution_; }

 private:
  Step SolveByEigenvectors(const Vector& gradient, double radius) const;
  Step SolveByProducts(const Vector& gradient, double radius) const;
  // `damping` is added to every eigenvalue.
  Step SolveByConjugateGradients(const Vector& gradient, double radius, double damping) const;

  Search& search_;
  Vector x_;
  Vector scales_;
  Spectrum spectrum_;
  double resolution_;
  bool finite_ = true;
};

}  // namespace gradport::inference
