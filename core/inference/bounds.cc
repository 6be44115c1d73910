#include "core/inference/bounds.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/inference/verdict.h"

namespace gradport::inference {
namespace {

constexpr int kMostStrides = 12;

// The tolerance is far below what matters to a likelihood, and far above rounding.
bool HaveSameValue(const Point& a, const Point& b) {
  return std::abs(a.value - b.value) <= std::max(1e-8, 1e-11 * std::abs(a.value));
}

// Walks along one bounded run. A stride changes the distance to a near bound about sevenfold.
class Walk {
 public:
  Walk(Search& search, const Bounded& run) : search_(search), run_(run) {}

  // +1 or -1.
  double Downhill(const Point& point) const {
    return point.gradient.dot(Stride(point.x, 1e-3) - point.x) < 0 ? 1 : -1;
  }

  // Takes strides while each gains something that matters. Returns whether it ends on a plateau.
  bool Descend(Point& point, double sign) const {
    // A short step rules most variables out, and a marginal costs far less to evaluate there.
    const Point near = search_.At(Stride(point.x, 0.02 * sign));
    if (near.value > point.value && !HaveSameValue(point, near)) return false;
    for (int k = 0; k < 2 * kMostStrides; ++k) {
      Point next = search_.At(Stride(point.x, sign));
      if (HaveSameValue(point, next)) return true;
      if (next.value > point.value) break;
      point = std::move(next);
    }
    return false;
  }

  bool IsOnPlateau(const Point& point) const {
    return HaveSameValue(point, search_.AtUnpinned(Stride(point.x, 1))) ||
           HaveSameValue(point, search_.AtUnpinned(Stride(point.x, -1)));
  }

  // Where the plateau around `point` ends, on the side that is lower. Null if it has no end.
  std::optional<Point> EndOfPlateau(const Point& point) const {
    std::optional<Point> lowest;
    for (const double sign : {1, -1}) {
      Point next = point;
      for (int k = 0; k < kMostStrides && HaveSameValue(point, next); ++k) {
        next = search_.AtUnpinned(Stride(next.x, sign));
      }
      if (!HaveSameValue(point, next) && (!lowest || next.value < lowest->value)) lowest = next;
    }
    return lowest;
  }

  Vector Stride(Vector x, double strides) const {
    auto own = x.segment(run_.offset, run_.size);
    if (!run_.radial) {
      own.array() += 2 * strides;
    } else if (const double length = own.norm(); length > 0) {
      own *= std::sinh(std::asinh(length) + strides) / length;
    }
    return x;
  }

 private:
  Search& search_;
  const Bounded run_;
};

bool IsPinned(const Search& search, const Bounded& run) {
  return search.pinned().segment(run.offset, run.size).any();
}

// The largest of a run stands for its length. The others still choose its direction.
int64_t Leader(const Vector& x, const Bounded& run) {
  int64_t position = 0;
  x.segment(run.offset, run.size).cwiseAbs().maxCoeff(&position);
  return run.offset + position;
}

}  // namespace

bool PinAtBounds(Search& search, Point& point) {
  bool changed = false;
  for (const Bounded& run : search.bounds().runs) {
    if (IsPinned(search, run)) continue;
    const Walk walk(search, run);
    const double before = point.value;
    const double sign = walk.Downhill(point);
    const bool on_plateau = walk.Descend(point, sign);
    changed |= point.value < before;
    if (!on_plateau) continue;

    const std::optional<Point> end = walk.EndOfPlateau(point);
    if (end && end->value < point.value) {
      point = search.At(end->x);
      changed = true;
      continue;
    }
    Vector x = point.x;
    if (!end) {
      if (!run.radial || !search.pinned().any()) continue;  // The verdict will call it singular.
      // A correlation of an effect that has no variance. Only with the right sign can that grow.
      if (const Point far = search.At(walk.Stride(x, 6 * sign)); !far.failed()) x = far.x;
    }
    search.Pin(Leader(x, run), x);
    point = search.At(x);
    changed = true;
  }
  return changed;
}

bool FreeFromBounds(Search& search, Point& point) {
  if (!search.pinned().any()) return false;
  const auto free_at = [&](const Vector& x) {
    search.PinOnly(Search::Mask::Zero(search.size()), x);
    point = search.At(x);
    return true;
  };
  // A pin that was harmless may have come to matter, since the other variables have moved.
  for (const Bounded& run : search.bounds().runs) {
    if (IsPinned(search, run) && !Walk(search, run).IsOnPlateau(point)) return free_at(point.x);
  }
  // The way off a bound may be downhill only after a reflection.
  std::vector<Point> alike = {point};
  for (const std::vector<int64_t>& reflection : search.bounds().reflections) {
    Vector x = point.x;
    for (const int64_t variable : reflection) x[variable] = -x[variable];
    Point other = search.AtUnpinned(x);
    if (HaveSameValue(point, other)) {
      alike.push_back(std::move(other));
    } else if (other.value < point.value) {
      return free_at(x);
    }
  }
  for (const Point& from : alike) {
    for (const Bounded& run : search.bounds().runs) {
      if (!IsPinned(search, run)) continue;
      const std::optional<Point> end = Walk(search, run).EndOfPlateau(from);
      if (end && end->value < std::min(from.value, point.value)) return free_at(end->x);
    }
  }
  return false;
}

bool PinUndetermined(Search& search, const Point& point, absl::Span<const int64_t> suspects) {
  if (!search.pinned().any()) return false;
  for (const int64_t suspect : suspects) {
    const auto holds_it = [&](const Bounded& run) {
      return run.radial && run.offset <= suspect && suspect < run.offset + run.size;
    };
    if (search.pinned()[suspect] || std::ranges::none_of(search.bounds().runs, holds_it)) continue;
    search.Pin(suspect, point.x);
    return true;
  }
  return false;
}

std::vector<int64_t> PinnedOnARidge(Search& search, const Point& point, const Matrix& root) {
  std::vector<int64_t> suspects;
  for (const Bounded& run : search.bounds().runs) {
    if (run.radial || !IsPinned(search, run) || root.size() == 0) continue;
    const std::optional<Point> end = Walk(search, run).EndOfPlateau(point);
    if (!end || end->failed()) continue;
    const Vector pull = search.pinned().select(0, end->gradient);
    const double regained = (root.transpose() * pull).squaredNorm() / 2;
    if (regained > (end->value - point.value) / 2) suspects.push_back(run.offset);
  }
  return suspects;
}

void UnpinOntoBounds(Search& search, Solution& solution) {
  constexpr double kUnderflow = -800;  // Its exponential is exactly zero.
  Point& point = solution.point;
  const Search::Mask pinned = search.pinned();
  search.PinOnly(Search::Mask::Zero(search.size()), point.x);
  for (const Bounded& run : search.bounds().runs) {
    if (run.radial || !pinned[run.offset]) continue;
    Vector x = point.x;
    x[run.offset] = kUnderflow;
    Point there = search.At(x);
    const double gain = point.value - there.value;
    const double doubt = kVisible * search.epsilon() * std::abs(point.value);
    if (gain > -doubt && gain < 1e-7 + 1e3 * doubt) {
      point = std::move(there);
    } else if (const std::optional<Point> end = Walk(search, run).EndOfPlateau(point);
               end && end->x[run.offset] < point.x[run.offset]) {
      solution.at_plus_infinity.push_back(run.offset);
    }
  }
}

}  // namespace gradport::inference
