#include "core/schedule/mapping.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/graph/scalar_ops.h"
#include "core/plan/cost_model.h"
#include "core/schedule/emitter.h"

namespace gradport {
namespace {

bool Has(AxisSet axes, const AxisMapping& axis) { return (axes & BitOf(axis.loop)) != 0; }

// How many different values of `axes` the threads of one warp have.
double InWarp(const Mapping& mapping, AxisSet axes) {
  int64_t count = 1;
  for (const AxisMapping& axis : mapping) {
    if (Has(axes, axis)) count *= std::clamp<int64_t>(kWarp / axis.thread_stride, 1, axis.threads);
  }
  return static_cast<double>(count);
}

class MappingSearch {
 public:
  MappingSearch(const Assign& assign, const Profile& profile, const Place& place)
      : assign_(assign), profile_(profile), place_(place), first_own_(place.around.size()) {
    for (const AxisMapping& axis : place.around) extents_.push_back(axis.tile());
    for (const Range& range : assign.loops) {
      order_.insert(order_.begin(), static_cast<int>(extents_.size()));
      extents_.push_back(range.extent);
    }
    // Neighbouring threads take the axis along which most is read.
    Shape traffic(extents_.size());
    for (const MemoryAccess& access : profile.accesses) {
      if (access.contiguous < kFirstOwnLoop) continue;
      traffic[first_own_ + access.contiguous - kFirstOwnLoop] +=
          access.elements * ((access.axes & kRowBit) != 0 ? kRowTrafficWeight : 1);
    }
    std::ranges::stable_sort(order_, std::greater(), [&](int axis) { return traffic[axis]; });
  }

  PricedMapping Best() {
    Mapping mapping = place_.around;
    for (const Range& range : assign_.loops) mapping.push_back({range.variable->number});
    for (AxisMapping& axis : mapping) axis.outer = !Has(assign_.reduced, axis);
    Deal(mapping, 0, place_.spare_stride, place_.spare);
    while (first_own_ == 1 && !assign_.loops.empty() && mapping[0].threads > 1) {
      const int64_t threads = mapping[0].threads /= 2;
      mapping[0].thread_stride = place_.rows_fastest ? 1 : place_.group_size / threads;
      Deal(mapping, 0, place_.rows_fastest ? threads : 1, place_.group_size / threads);
    }
    return best_;
  }

 private:
  // True when its totals stay in registers while a loop around it runs.
  bool OutlivesLoop() const { return (assign_.reduced & ~kOwnBits) != 0; }

  bool IsRetiled(const Mapping& mapping) const {
    return first_own_ > 0 && mapping[0].threads != place_.around[0].threads;
  }

  bool Varies(size_t axis) const {
    return axis >= first_own_ && assign_.loops[axis - first_own_].varies();
  }

  int64_t Steps(const Mapping& mapping, size_t axis) const {
    return CeilDiv(extents_[axis], mapping[axis].threads);
  }

  void Deal(Mapping& mapping, size_t position, int64_t stride, int64_t spare) {
    if (position == order_.size()) {
      Unroll(mapping);
      if (const double cost = Cost(mapping); cost < best_.cost) best_ = {mapping, cost};
      return;
    }
    // With many axes, the first few that are dealt to take all that they can.
    constexpr size_t kSearchedAxes = 4;
    const int axis = order_[position];
    const int64_t most = std::min(spare, PowerOfTwoAbove(extents_[axis]));
    for (int64_t threads = most; threads >= (position + kSearchedAxes < order_.size() ? most : 1);
         threads /= 2) {
      mapping[axis].threads = threads;
      mapping[axis].thread_stride = stride;
      Deal(mapping, position + 1, stride * threads, spare / threads);
    }
  }

  // Unrolls the outer or the inner axes whole if they have at most `whole_limit` iterations, and
  // otherwise to at most `limit`. Returns how many iterations that is.
  int64_t UnrollUpTo(Mapping& mapping, bool outer, int64_t whole_limit, int64_t limit) const {
    auto iterations = [&] {
      double product = 1;
      for (const AxisMapping& axis : mapping)
        product *= axis.outer == outer ? static_cast<double>(axis.unroll) : 1;
      return product;
    };
    bool known = true;
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      if (mapping[axis].outer != outer) continue;
      mapping[axis].unroll = Steps(mapping, axis);
      known &= !Varies(axis);
    }
    if (known && iterations() <= static_cast<double>(whole_limit))
      return static_cast<int64_t>(iterations());
    while (iterations() > static_cast<double>(std::max<int64_t>(limit, 1))) {
      AxisMapping& longest = *std::ranges::max_element(mapping, {}, [&](const AxisMapping& axis) {
        return axis.outer == outer ? axis.unroll : 0;
      });
      longest.unroll = PowerOfTwoBelow(longest.unroll - 1);
    }
    return static_cast<int64_t>(iterations());
  }

  void Unroll(Mapping& mapping) const {
    const int64_t room = std::max<int64_t>(1, kMaxUnrolled / profile_.size);
    const int64_t outer =
        OutlivesLoop()
            ? UnrollUpTo(mapping, true, std::numeric_limits<int64_t>::max(), 0)
            : UnrollUpTo(mapping, true, std::min(room, kRowElements),
                         std::min(room, assign_.reduced != 0 ? kOuterTotals : kOuterValues));
    UnrollUpTo(mapping, false,
               std::min(room, IsRetiled(mapping) ? kWholeInnerRetiled : kWholeInner) / outer,
               std::min({room / outer, kIterationsEachTrip / outer, kInnerEachTrip}));
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      mapping[axis].loops = mapping[axis].unroll < Steps(mapping, axis) || Varies(axis) ||
                            extents_[axis] > ExprPool::kLongestLiteralStride;
    }
  }

  // How often one thread evaluates something that varies with `axes`.
  double Evaluations(const Mapping& mapping, AxisSet axes) const {
    double count = 1;
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      const int64_t trips = CeilDiv(Steps(mapping, axis), mapping[axis].unroll);
      count *= static_cast<double>(trips * (Has(axes, mapping[axis]) ? mapping[axis].unroll : 1));
    }
    return count;
  }

  double CostOfValues(const Mapping& mapping) const {
    // The value itself counts 1, and fuses with the sum when it is a product.
    double cost = Evaluations(mapping, ~AxisSet{0});
    for (const auto& [axes, instructions] : profile_.arithmetic)
      cost += instructions * Evaluations(mapping, axes);
    for (AxisSet axes : profile_.reads) {
      // Inside a shared loop, what no own loop's threads divide is in registers already.
      const bool near = first_own_ > 1 && InWarp(mapping, axes & kOwnBits) == 1;
      cost += near ? 0 : (1 + 2 * InWarp(mapping, axes) / kPerLine) * Evaluations(mapping, axes);
    }
    for (const MemoryAccess& access : profile_.accesses) {
      const AxisSet along = access.contiguous < 0 ? 0 : BitOf(access.contiguous);
      const double lines =
          InWarp(mapping, access.axes & ~along) * std::max(1.0, InWarp(mapping, along) / kPerLine);
      const double loads = Evaluations(mapping, access.axes);
      cost += (2 + 2 * lines) * loads;
      // The compiler hoists what a shared loop does not change, even if it must then spill it.
      if (first_own_ > 1 && !Has(access.axes, mapping[first_own_ - 1]) && place_.trips.back() > 1)
        cost += kNestedSpillCost * std::max(0.0, loads - kMaxHoisted);
    }
    return cost;
  }

  double CostOfSpills(int64_t results, int64_t kept) const {
    const bool across_rows = (assign_.reduced & kRowBit) != 0;
    const int64_t fitting = across_rows ? CeilDiv(kept, place_.accumulator_lanes) : kRowElements;
    const auto excess = [&](int64_t room) {
      return static_cast<double>(std::max<int64_t>(0, results - room));
    };
    // A step of a shared loop has so much else to do that some totals may live in the cache.
    if (first_own_ > 1)
      return kNestedSpillCost * excess(fitting) + kSpillCost * excess(kMaxRowArray);
    return kSpillCost * excess(fitting);
  }

  double Cost(const Mapping& mapping) const {
    int64_t sharing = 1, kept_threads = 1, results = 1;
    double trips = 1;  // Of the loops that it outlives.
    for (size_t axis = 0; axis < mapping.size(); ++axis) {
      if (mapping[axis].outer) {
        kept_threads *= axis < first_own_ ? 1 : mapping[axis].threads;
        results *= Steps(mapping, axis);
      } else {
        sharing *= mapping[axis].threads;
        trips *= axis < first_own_ ? static_cast<double>(place_.trips[axis]) : 1;
      }
    }
    const int64_t kept = IterationsOf(assign_.loops, ~assign_.reduced);
    double cost = CostOfValues(mapping);
    if (IsRetiled(mapping)) cost += kBarrierCost + cost * kRetilingShare;
    if (OutlivesLoop()) cost += CostOfSpills(results, kept);
    if ((assign_.reduced & kRowBit) != 0) return cost;
    double at_end = 0;
    if (sharing > 1)
      at_end +=
          kBarrierCost +
          static_cast<double>(
              results * (kCombineCost + kPartnerCost * std::min(sharing, kMostPricedPartners)));
    const bool holds = assign_.destination->kind == ExprKind::kRead;
    if (holds && kept_threads > 1 && first_own_ > 0)
      at_end += kBarrierCost + static_cast<double>(2 * kept);
    return cost + at_end / trips;
  }

  const Assign& assign_;
  const Profile& profile_;
  const Place& place_;
  const size_t first_own_;  // Among the axes.
  Shape extents_;
  Axes order_;  // The own axes, from the one whose threads are neighbours.
  PricedMapping best_{.cost = std::numeric_limits<double>::infinity()};
};

}  // namespace

int64_t PowerOfTwoAbove(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil<uint64_t>(value));
}

int64_t PowerOfTwoBelow(int64_t value) {
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(value, 1)));
}

Profile ProfileOf(const Plan& plan, const Assign& assign) {
  Profile profile;
  const auto add_access = [&](Expr element) {
    profile.accesses.push_back({element->number, element->axes,
                                ContiguousLoop(plan.buffers[element->number], element->operands),
                                IterationsOf(assign.loops, element->axes)});
  };
  for (Expr expr : Subexpressions(RootsOf(assign))) {
    if (expr->kind == ExprKind::kLoad) add_access(expr);
    if (expr->kind == ExprKind::kRead) profile.reads.push_back(expr->axes);
    if (expr->kind != ExprKind::kMap) continue;
    profile.arithmetic[expr->axes] += expr->op->cost;
    if ((expr->axes & kOwnBits) == 0 && !assign.loops.empty()) continue;
    profile.size += expr->op->cost;
    if (expr->op->cost >= kLongFunction) profile.calls += expr->op->cost;
  }
  const bool stores = assign.destination->kind == ExprKind::kLoad &&
                      (assign.reduced & kRowBit) == 0 &&
                      (assign.mode == Assign::Mode::kSet || assign.mode == Assign::Mode::kReduce);
  if (stores) add_access(assign.destination);
  profile.size = std::max<int64_t>(profile.size, 1);
  return profile;
}

PricedMapping BestMapping(const Assign& assign, const Profile& profile, const Place& place) {
  return MappingSearch(assign, profile, place).Best();
}

}  // namespace gradport
