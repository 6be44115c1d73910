#include "core/laplace/quadrature.h"

#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"

namespace gradport::laplace {
namespace {

// Of the polynomials that are orthonormal for the standard normal, up to a degree.
struct Hermite {
  int roots_above = 0;  // Of the last, as Sturm's changes of sign count them.
  double squares = 0;   // The sum for all but the last. At a root it is the weight's inverse.
};

Hermite HermiteAt(double x, int degree) {
  Hermite found;
  double before = 0, value = 1;
  for (int k = 1; k <= degree; ++k) {
    found.squares += value * value;
    before = std::exchange(value, (x * value - std::sqrt(k - 1) * before) / std::sqrt(k));
    found.roots_above += (value < 0) != (before < 0);
  }
  return found;
}

double Root(int index, int degree) {
  double high = 2 * std::sqrt(degree), low = -high;
  for (int halving = 0; halving < 64; ++halving) {
    const double middle = (low + high) / 2;
    (HermiteAt(middle, degree).roots_above > index ? low : high) = middle;
  }
  return low;
}

}  // namespace

Value QuadratureCorrection(const Structure& structure, absl::Span<const Value> effects, int nodes) {
  if (structure.shares.empty()) {
    const auto name = [](std::string* out, const auto& part) { out->append(part.name); };
    Refuse("quadrature needs one scalar effect for each group, but a term of the target uses ",
           "several elements of `", absl::StrJoin(structure.pattern.parts, "`, `", name), "`");
  }
  Graph& graph = structure.target.graph();
  std::vector<double> roots, log_weights;  // The weights are for the integrand itself.
  for (int k = 0; k < nodes; ++k) {
    const double x = roots.emplace_back(Root(k, nodes));
    log_weights.push_back(x * x / 2 - std::log(HermiteAt(x, nodes).squares));
  }
  const auto by_node = [&](const std::vector<double>& numbers, Value effect) {
    const Value vector =
        Literal(graph, HostArray::FromDoubles({DType::kFloat64, {nodes}}, numbers));
    return BroadcastInto(vector, Joined({nodes}, effect.shape()), {0});
  };

  // The Hessian is diagonal, so its product with ones is its diagonal.
  std::vector<Value> ones, points;
  for (const Value effect : effects) ones.push_back(FullLike(effect, 1));
  const std::vector<Value> diagonal =
      Jvp(Vjp({structure.target}, {Scalar(graph, 1)}, effects), effects, ones);
  for (size_t k = 0; k < effects.size(); ++k)
    points.push_back(effects[k] + by_node(roots, effects[k]) / Sqrt(-diagonal[k]));
  const std::vector<Value> shares = Batch(structure.shares, effects, points, nodes);

  Value correction = Scalar(graph, 0);
  for (size_t k = 0; k < effects.size(); ++k) {
    // No share exceeds its value at the mode, so nothing overflows.
    const Value terms = Exp(shares[k] - structure.shares[k] + by_node(log_weights, effects[k]));
    correction = correction + Sum(Log(Sum(terms, {0})), AllAxes(effects[k].rank()));
  }
  return correction;
}

}  // namespace gradport::laplace
