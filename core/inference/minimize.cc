#include "core/inference/minimize.h"

#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/inference/bounds.h"
#include "core/inference/descent.h"
#include "core/inference/search.h"
#include "core/inference/verdict.h"

namespace gradport::inference {
namespace {

constexpr int64_t kFewVariables = 30;  // With these, another descent is cheap to try.

// Nothing is known of the scales yet, and a coefficient near 1 on a column in the millions is
// hopeless. So the draw is divided by 10 again and again, while that lowers the value by a tenth.
Point Shrink(Search& search, const Vector& given, const Vector& draw) {
  const auto at = [&](double factor) {
    return search.At(given.array().isNaN().select(factor * draw, given));
  };
  Point best = at(1);
  for (int digits = 1; digits <= 30; ++digits) {
    Point next = at(std::pow(0.1, digits));
    if (!best.failed() && next.value > best.value - 0.1 * std::abs(best.value)) break;
    if (!next.failed()) best = std::move(next);
  }
  return best;
}

// Returns the given start, with random numbers for the elements that are NaN: one point with mixed
// signs, and then a positive one. If every try fails, it returns one failed point.
std::vector<Point> ChooseStarts(Search& search, const Vector& given) {
  if (!given.hasNaN()) return {search.At(given)};
  const Vector draw = search.Draw();
  const Point mixed = Shrink(search, given, draw);
  // This suits scales and rates that were declared without a bound.
  const Point positive = Shrink(search, given, draw.cwiseAbs());
  if (!mixed.failed() && !positive.failed() && mixed.x != positive.x) return {mixed, positive};
  if (!mixed.failed()) return {mixed};
  for (int attempt = 0; attempt < 8 && positive.failed(); ++attempt) {
    const Point other = Shrink(search, given, std::pow(10, attempt / 2) * search.Draw());
    if (!other.failed()) return {other};
  }
  return {positive};
}

// A minimum must not win over a point that is clearly lower, whatever is wrong with that point.
bool IsBetter(Search& search, const Solution& candidate, const Solution& best) {
  const double gain = best.point.value - candidate.point.value;
  if (std::abs(gain) > kVisible * search.Noise(best.point)) return gain > 0;
  return candidate.outcome == Outcome::kConverged && best.outcome != Outcome::kConverged;
}

// Whether the value falls all along the straight way, as it does for a convex function.
bool IsDownhill(Search& search, const Point& from, const Point& to) {
  constexpr int kSamples = 12;
  const Vector way = to.x - from.x;
  double previous = from.value;
  for (int k = 0; k < kSamples; ++k) {
    const Point point = search.At(from.x + way * k / kSamples);
    if (point.value > previous || point.gradient.dot(way) > 0) return false;
    previous = point.value;
  }
  return to.value <= previous;
}

// Pinned variables have no variance, and whatever moves with one has no standard error.
void LeaveOutPinned(const Search& search, Solution& solution) {
  auto& [root, loose] = solution.uncertainty;
  for (int64_t j = 0; j < search.size(); ++j) {
    if (!search.pinned()[j]) continue;
    solution.on_bound.push_back(j);
    if (root.size() == 0) continue;
    root.row(j).setZero();
    loose.conservativeResize(search.size(), loose.cols() + 1);
    loose.rightCols(1) = (1 + std::abs(solution.point.x[j])) * Vector::Unit(search.size(), j);
  }
}

// Takes the last steps, and judges where they end. It leaves no variable pinned.
Solution Finish(Search& search, Point point) {
  Solution solution = Judge(search, Newton(search, std::move(point), Pace::kBold));
  while (solution.outcome != Outcome::kConverged &&
         PinUndetermined(search, solution.point, solution.suspects)) {
    solution = Judge(search, Newton(search, search.At(solution.point.x), Pace::kBold));
  }
  if (solution.outcome == Outcome::kConverged) {
    std::vector<int64_t> open = PinnedOnARidge(search, solution.point, solution.uncertainty.root);
    if (!open.empty())
      solution = {.outcome = Outcome::kSingular, .point = solution.point, .suspects = open};
  }
  LeaveOutPinned(search, solution);
  UnpinOntoBounds(search, solution);
  return solution;
}

Solution Descend(Search& search, const Point& start) {
  search.Report("start", start);
  Solution best = Finish(search, QuasiNewton(search, start));
  // The fault may be the path's and not the problem's.
  for (const Pace pace : {Pace::kCautious, Pace::kBold}) {
    if (best.outcome == Outcome::kConverged || search.stopped()) break;
    if (search.size() > kFewVariables) break;
    search.Report("start", start);
    Solution other = Finish(search, Newton(search, start, pace));
    if (IsBetter(search, other, best)) best = std::move(other);
  }
  return best;
}

}  // namespace

absl::StatusOr<Solution> Minimize(const Objective& objective, const Vector& given,
                                  const SearchOptions& options, const Listener& listener) {
  Search search(objective, given.size(), options, listener);
  const std::vector<Point> starts = ChooseStarts(search, given);
  GP_RETURN_IF_ERROR(search.status());
  if (starts[0].failed()) {
    const char* where = given.hasNaN() ? "at every start that was tried" : "at the start";
    return absl::InvalidArgumentError(std::string("the model fails ") + where + ": " +
                                      starts[0].failure);
  }

  if (given.size() == 0)
    return Solution{.outcome = Outcome::kConverged, .point = starts[0], .evaluations = 1};

  Solution best = Descend(search, starts[0]);
  for (const Point& start : absl::MakeSpan(starts).subspan(1)) {
    if (search.stopped()) break;
    const bool cheap = search.size() <= kFewVariables && search.has_exact_hessian();
    if (best.outcome == Outcome::kConverged && !cheap) break;
    if (best.outcome != Outcome::kStalled && IsDownhill(search, start, best.point)) continue;
    Solution other = Descend(search, start);
    if (IsBetter(search, other, best)) best = std::move(other);
  }
  GP_RETURN_IF_ERROR(search.status());

  if (best.outcome == Outcome::kStalled && search.stopped())
    best.outcome = Outcome::kIterationLimit;
  best.iterations = search.iterations();
  best.evaluations = search.evaluations();
  return best;
}

}  // namespace gradport::inference
