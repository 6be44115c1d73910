#include "core/inference/minimize.h"

#include <cmath>
#include <utility>

#include "core/base/status.h"
#include "core/inference/descent.h"
#include "core/inference/search.h"
#include "core/inference/verdict.h"

namespace gradport::inference {
namespace {

constexpr int64_t kFewVariables = 30;  // With these, another descent is cheap to try.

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

Solution Descend(Search& search, const Point& start) {
  search.Report("start", start);
  Solution best = Judge(search, Newton(search, QuasiNewton(search, start), Pace::kBold));
  // The fault may be the path's and not the problem's.
  for (const Pace pace : {Pace::kCautious, Pace::kBold}) {
    if (best.outcome == Outcome::kConverged || search.stopped()) break;
    if (search.size() > kFewVariables) break;
    search.Report("start", start);
    Solution other = Judge(search, Newton(search, Newton(search, start, pace), Pace::kBold));
    if (IsBetter(search, other, best)) best = std::move(other);
  }
  return best;
}

}  // namespace

absl::StatusOr<Solution> Minimize(const Objective& objective, const Vector& given,
                                  const SearchOptions& options, const Listener& listener) {
  if (given.size() == 0) return absl::InvalidArgumentError("there is nothing to estimate");
  Search search(objective, given.size(), options, listener);
  const std::vector<Point> starts = ChooseStarts(search, given);
  GP_RETURN_IF_ERROR(search.status());
  if (starts[0].failed()) {
    const char* where = given.hasNaN() ? "at every start that was tried" : "at the start";
    return absl::InvalidArgumentError(std::string("the model fails ") + where + ": " +
                                      starts[0].failure);
  }

  Solution best = Descend(search, starts[0]);
  for (const Point& start : absl::MakeSpan(starts).subspan(1)) {
    if (search.stopped()) break;
    if (best.outcome == Outcome::kConverged && search.size() > kFewVariables) break;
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
