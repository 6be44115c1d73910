// A row mostly depends on its taps through a few *predictors* that are affine in them, often one.
// With J their slopes and W the second derivatives by them, the Hessian is J' W J. So the costly
// part of a row is differentiated once for each predictor, however many effects it has.
#include "core/laplace/row_hessian.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "core/autodiff/autodiff.h"
#include "core/autodiff/partials.h"
#include "core/graph/builder.h"
#include "core/graph/linear_algebra.h"
#include "core/laplace/dependence.h"

namespace gradport::laplace {
namespace {

using Values = std::vector<Value>;

int64_t WidthOf(const TappedTerm& term, const Values& arrays) {
  int64_t width = 0;
  for (const Value array : arrays) width += term.WidthOf(array);
  return width;
}

// Goes back through steps such as (y - x) / sigma, so that all uses of x share one predictor.
Value Earliest(Value node, const Dependence& dependence) {
  const auto varies = [&](Value operand) { return dependence.Varies(operand); };
  while (std::ranges::count_if(node->operands, varies) == 1) {
    const Value operand = *std::ranges::find_if(node->operands, varies);
    if (operand.elements() > node.elements()) break;
    node = operand;
  }
  return node;
}

// The taps themselves, if they are fewer.
Values PredictorsOf(const TappedTerm& term, const Values& taps) {
  if (term.rows.empty()) return taps;
  const Dependence dependence({term.value}, taps);
  Values predictors;
  for (const Value node :
       dependence.Reaching(term.value, [&](Value above) { return dependence.IsCurved(above); })) {
    if (dependence.IsCurved(node)) continue;
    const Value predictor = Earliest(node, dependence);
    if (!absl::c_linear_search(predictors, predictor)) predictors.push_back(predictor);
  }
  return WidthOf(term, predictors) <= WidthOf(term, taps) ? predictors : taps;
}

// Applies a linear map that keeps rows apart to each unit vector of a row of `like`. Each result is
// [rows..., the width of `like`, its own], or null if it is zero.
Values OnUnitRows(const TappedTerm& term, Value like, absl::FunctionRef<Values(Value)> map) {
  Graph& graph = like.graph();
  const int64_t width = term.WidthOf(like);
  const Shape part(like.shape().begin() + term.rows.size(), like.shape().end());
  const Value unit = width == 1 ? Scalar(graph, 1) : FreshInput(graph, part);
  const Values images = map(BroadcastTo(unit, like.shape()));
  const Value identity = Cast(OnDiagonal(graph, {width, width}), DType::kFloat64);
  Values results = width == 1
                       ? images
                       : Batch(images, {unit}, {Reshape(identity, Joined({width}, part))}, width);
  for (size_t k = 0; k < results.size(); ++k) {
    const int64_t own = term.WidthOf(images[k]);
    Axes order = AllAxes(static_cast<int>(term.rows.size()) + 2);
    std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    const Value flat = Reshape(results[k], Joined({width}, Joined(term.rows, {own})));
    results[k] = NullIfZero(images[k]) ? Transpose(flat, order) : Value();
  }
  return results;
}

// a' b for each row's matrices. Null is zero.
Value CrossProduct(Value a, Value b) {
  if (!a || !b) return {};
  const int rank = b.rank();
  const Shape space = Joined(a.shape(), {b.shape().back()});
  return Sum(Chain(BroadcastInto(a, space, AllAxes(rank)),
                   BroadcastInto(b, space, OtherAxes(rank + 1, {rank - 1}))),
             {rank - 2});
}

}  // namespace

std::vector<RowBlock> RowHessian(const TappedTerm& term) {
  Graph& graph = term.value.graph();
  Values taps, inputs;
  for (const Tap& tap : term.taps) taps.push_back(tap.input);
  const Values predictors = PredictorsOf(term, taps);
  for (const Value predictor : predictors) inputs.push_back(FreshInput(graph, predictor.shape()));
  const Values gradient = Vjp(Replace({term.value}, predictors, inputs), {term.weight}, inputs);

  std::vector<Values> w, slopes;  // Both by predictor first.
  for (size_t a = 0; a < predictors.size(); ++a) {
    w.push_back(OnUnitRows(term, inputs[a], [&](Value unit) {
      return Replace(Jvp(gradient, {inputs[a]}, {unit}), inputs, predictors);
    }));
    slopes.push_back(OnUnitRows(term, predictors[a],
                                [&](Value unit) { return Vjp({predictors[a]}, {unit}, taps); }));
  }
  // The sum over the predictors of their slopes in a tap, transposed, times `right`.
  const auto through = [&](size_t tap, absl::FunctionRef<Value(size_t)> right) {
    Value sum;
    for (size_t a = 0; a < predictors.size(); ++a) {
      const bool itself = predictors[a] == taps[tap];
      sum = AddDerivatives(sum, itself ? right(a) : CrossProduct(slopes[a][tap], right(a)));
    }
    return sum;
  };

  std::vector<RowBlock> blocks;
  for (size_t second = 0; second < taps.size(); ++second) {
    Values half;  // W J
    for (size_t a = 0; a < predictors.size(); ++a) {
      const Value transposed = through(second, [&](size_t b) { return w[b][a]; });
      half.push_back(transposed ? TransposeMatrices(transposed) : Value());
    }
    for (size_t first = 0; first <= second; ++first) {
      if (const Value block = through(first, [&](size_t a) { return half[a]; }))
        blocks.push_back({first, second, block});
    }
  }
  return blocks;
}

}  // namespace gradport::laplace
