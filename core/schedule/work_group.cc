#include "core/schedule/work_group.h"

#include <algorithm>

#include "core/loops/machine_ops.h"
#include "core/plan/cost_model.h"

namespace gradport {

constexpr int kFirstWithExchange = 70;  // NVIDIA's compute capability.

WorkGroup::WorkGroup(Plan& plan, Emitter& out, int64_t size)
    : exprs_(plan.exprs),
      out_(out),
      size_(size),
      exchanging_(plan.device.nvidia_capability >= kFirstWithExchange ? kWarp : 1),
      all_slots_(plan.device.FitLocally(kLocalSlots)),
      // The remainder tells the compiler how small the number is.
      thread_(out.Emit(exprs_.Modulo(exprs_.Of(Builtin::kThread), exprs_.Integer(size)))) {}

Expr WorkGroup::Coordinate(const AxisMapping& axis) {
  if (axis.threads == 1) return exprs_.Integer(0);
  const Expr position = exprs_.Divide(thread_, exprs_.Integer(axis.thread_stride));
  if (axis.thread_stride * axis.threads == size_) return position;
  return exprs_.Modulo(position, exprs_.Integer(axis.threads));
}

Expr WorkGroup::HasNoneOf(int64_t bits) {
  if (bits == 0) return nullptr;
  const Expr masked = exprs_.Map(&kBitAnd, DType::kInt64, {thread_, exprs_.Integer(bits)});
  return exprs_.Map("equal", DType::kBool, {masked, exprs_.Integer(0)});
}

Expr WorkGroup::IsFirst(const Mapping& mapping) {
  int64_t bits = size_ - 1;
  for (const AxisMapping& axis : mapping) bits &= axis.outer ? ~axis.thread_bits() : bits;
  return HasNoneOf(bits);
}

Let WorkGroup::Allocate(DType dtype, int64_t elements) {
  int64_t& top = levels_.back().top;
  const Let array = out_.DeclareArray({.dtype = dtype, .shape = {elements}, .slot = top});
  top += RoundUp(elements, 2);  // Pairs can then be loaded together.
  most_slots_ = std::max(most_slots_, top);
  return array;
}

void WorkGroup::ClaimComputeUnit() {
  if (exchanging_ > 1) out_.DeclareArray({.shape = {all_slots_}, .slot = 0});
}

void WorkGroup::EnterLoop() { levels_.push_back({levels_.back().top, true}); }

void WorkGroup::BeforeWriting(size_t level) {
  if (levels_[level].earlier_trip_may_read) Synchronize();
}

void WorkGroup::BeforeReading(const Let& array) {
  if (unpublished_.contains(array.variable)) Synchronize();
}

void WorkGroup::Synchronize() {
  out_.Synchronize();
  unpublished_.clear();
  for (Level& level : levels_) level.earlier_trip_may_read = false;
}

void WorkGroup::Combine(const Mapping& mapping, ReduceOp op, absl::Span<const Expr> totals,
                        size_t per_round) {
  std::vector<int64_t> partners = {0};  // The threads' numbers, from the first partner's.
  int64_t distinct_bits = 0;
  for (const AxisMapping& axis : mapping) {
    if (axis.outer) distinct_bits |= axis.thread_bits();
    for (int64_t bit = axis.thread_stride; !axis.outer && bit < axis.thread_stride * axis.threads;
         bit *= 2) {
      if (bit >= exchanging_) {
        for (size_t k = 0, known = partners.size(); k < known; ++k)
          partners.push_back(partners[k] + bit);
        continue;
      }
      for (Expr total : totals) {
        const Expr bits = exprs_.Number({.integer = bit}, DType::kInt32);
        const Expr theirs = out_.Declare(exprs_.Map(&kExchange, total->dtype, {bits, total}));
        out_.Set(total, exprs_.Combine(op, total, theirs));
      }
    }
  }
  for (size_t first = 0; partners.size() > 1 && first < totals.size(); first += per_round)
    CombineInMemory(partners, distinct_bits, op, totals.subspan(first, per_round));
}

// A few leaders each combine some partners' totals, and then every thread combines the leaders'.
void WorkGroup::CombineInMemory(const std::vector<int64_t>& partners, int64_t distinct_bits,
                                ReduceOp op, absl::Span<const Expr> totals) {
  const size_t leaders = std::min(partners.size(), kMostReadByAll);
  const int64_t top = levels_.back().top;
  const Let scratch = Allocate(totals[0]->dtype, std::ssize(totals) * size_);
  levels_.back().top = top;
  const auto element = [&](size_t k, Expr thread, int64_t partner = 0) {
    const int64_t offset = static_cast<int64_t>(k) * size_ + partner;
    return out_.Element(scratch, exprs_.Add(thread, exprs_.Integer(offset)));
  };
  const auto combine = [&](size_t k, Expr thread, size_t end, size_t step) {
    for (size_t p = step; p < end; p += step) {
      const Expr term = out_.Declare(element(k, thread, partners[p]));
      out_.Set(totals[k], exprs_.Combine(op, totals[k], term));
    }
  };
  Synchronize();
  for (size_t k = 0; k < totals.size(); ++k) out_.Set(element(k, thread_), totals[k]);
  Synchronize();
  if (leaders < partners.size()) {
    out_.OpenBranch(HasNoneOf((size_ - 1) & ~(distinct_bits | partners[leaders - 1])));
    for (size_t k = 0; k < totals.size(); ++k) {
      combine(k, thread_, partners.size(), leaders);
      out_.Set(element(k, thread_), totals[k]);
    }
    out_.Close();
    Synchronize();
  }
  const Expr first = exprs_.Map(&kBitAnd, DType::kInt64, {thread_, exprs_.Integer(distinct_bits)});
  for (size_t k = 0; k < totals.size(); ++k) {
    out_.Set(totals[k], element(k, first));
    combine(k, first, leaders, 1);
  }
}

}  // namespace gradport
