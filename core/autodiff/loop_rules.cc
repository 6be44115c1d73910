#include "core/autodiff/loop_rules.h"

#include <algorithm>
#include <ranges>

#include "core/autodiff/autodiff.h"
#include "core/autodiff/partials.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

using Part = LoopInfo::Part;
using Nodes = absl::flat_hash_set<Value>;
constexpr int kFirstArray = LoopBody::kFirstArray;

// Adds to `nodes` every node of the step that they can change, in this step or a later one.
Nodes Downstream(const LoopBody& body, Nodes nodes) {
  const std::vector<Value> order = TopologicalOrder(body.Roots());
  for (bool grew = true; std::exchange(grew, false);) {
    for (Value node : order) {
      for (int by = 0; by < node->operands.size(); ++by) {
        if (nodes.contains(node->operands[by]) && CarriesDerivative(node, by)) nodes.insert(node);
      }
    }
    for (int k = 0; k < body.states(); ++k)
      grew |= nodes.contains(body.next[k]) && nodes.insert(body.stand_ins[k]).second;
  }
  return nodes;
}

// Adds to `nodes` every node of the step that can change them, from this step or an earlier one.
Nodes Upstream(const LoopBody& body, Nodes nodes) {
  const std::vector<Value> order = TopologicalOrder(body.Roots());
  for (bool grew = true; std::exchange(grew, false);) {
    for (Value node : std::views::reverse(order)) {
      for (int by = 0; nodes.contains(node) && by < node->operands.size(); ++by) {
        if (CarriesDerivative(node, by)) nodes.insert(node->operands[by]);
      }
    }
    for (int k = 0; k < body.states(); ++k)
      grew |= nodes.contains(body.stand_ins[k]) && nodes.insert(body.next[k]).second;
  }
  return nodes;
}

Value NewLike(Value like) { return StandIn(like.graph(), like.type()); }

// Builds the reverse loop. Its states are the adjoints of the forward loop's states, and the totals
// for its shared arrays. It emits the adjoints of the fed arrays.
class Reversal {
 public:
  Reversal(absl::Span<const std::pair<Value, Value>> seeds, const std::vector<bool>& active)
      : any_(seeds[0].first),
        body_(BodyOf(any_)),
        forward_(RecurrenceOf(any_)),
        back_(forward_),
        batch_rank_(forward_.lengths.rank() - 1) {
    const LoopResults results(any_);
    if (body_.stops) back_.lengths = results.Last(0);
    back_.backward = !body_.backward;
    back_.stops = false;
    back_.states.clear();
    back_.emitted.clear();
    for (int k = 0; k < body_.states(); ++k)
      back_.fed.push_back({body_.stand_ins[k], results.Before(k)});
    Differentiate(seeds, active);
  }

  std::vector<Value> Adjoints() const {
    const LoopResults results(back_);
    std::vector<Value> adjoints(any_->operands.size());
    for (const auto& [stand_in, part, number, indices] : sources_) {
      const Value operand = any_->operands[kFirstArray + stand_in];
      Value adjoint =
          part == Part::kLast ? results.Last(number) : OfStepsTaken(results.Emitted(number));
      if (body_.IsShared(stand_in) && part == Part::kLast) adjoint = Sum(adjoint, {batch_rank_});
      if (indices > 0) {
        std::vector<Value> at;
        at.reserve(batch_rank_ + indices);
        for (int axis = 0; axis < batch_rank_; ++axis)
          at.push_back(Iota(any_.graph(), results.Emitted(number + 1).shape(), axis));
        for (int k = 1; k <= indices; ++k) at.push_back(results.Emitted(number + k));
        adjoint = ScatterAdd(adjoint, at, operand.shape());
      }
      Value& total = adjoints[kFirstArray + stand_in];
      total = AddDerivatives(total, adjoint);
    }
    return adjoints;
  }

 private:
  // A result of the reverse loop that adds to the adjoint of an operand.
  struct Source {
    int stand_in = 0;
    Part part = Part::kLast;
    int number = 0;
    int indices = 0;  // If it is scattered, this many emitted values after it are its indices.
  };

  void Differentiate(absl::Span<const std::pair<Value, Value>> seeds,
                     const std::vector<bool>& active) {
    std::vector<Value> outputs, step_seeds, of_last(body_.states());
    Nodes seeded, varying;
    for (const auto& [result, seed] : seeds) {
      const auto& [body, part, number] = result->as<LoopInfo>();
      const Value each = part == Part::kEmitted ? body_.emitted[number] : body_.stand_ins[number];
      seeded.insert(each);
      if (part == Part::kLast) {
        of_last[number] = seed;
      } else {
        outputs.push_back(each);
        back_.fed.push_back({step_seeds.emplace_back(NewLike(each)), seed});
      }
    }
    for (int k = 0; k < body_.stand_ins.size(); ++k) {
      if (active[kFirstArray + k]) varying.insert(body_.stand_ins[k]);
    }
    const Nodes downstream = Downstream(body_, varying), upstream = Upstream(body_, seeded);

    std::vector<int> wanted;
    std::vector<Value> inputs;
    for (int k = 0; k < body_.stand_ins.size(); ++k) {
      const Value stand_in = body_.stand_ins[k];
      if (!downstream.contains(stand_in) || !upstream.contains(stand_in)) continue;
      wanted.push_back(k);
      inputs.push_back(stand_in);
      if (k >= body_.states()) continue;
      outputs.push_back(body_.next[k]);
      back_.states.push_back({step_seeds.emplace_back(NewLike(stand_in)),
                              of_last[k] ? of_last[k] : FullLike(forward_.states[k].initial, 0)});
    }
    const std::vector<Value> adjoints = VjpOfStep(outputs, step_seeds, inputs);
    for (int k = 0; k < wanted.size(); ++k) {
      if (wanted[k] < body_.states()) {
        back_.states[k].next = adjoints[k];
        sources_.push_back({wanted[k], Part::kLast, k});
      } else if (body_.IsShared(wanted[k])) {
        Accumulate(wanted[k], adjoints[k]);
      } else {
        Emit(wanted[k], {adjoints[k]});
      }
    }
  }

  void Emit(int stand_in, absl::Span<const Value> values) {
    sources_.push_back({stand_in, Part::kEmitted, static_cast<int>(back_.emitted.size()),
                        static_cast<int>(values.size()) - 1});
    back_.emitted.insert(back_.emitted.end(), values.begin(), values.end());
  }

  // Sums the adjoint of a shared array over the steps. Each series keeps its total in a state. But
  // a total for a large table would not fit in registers. So a term that adds to only a few of its
  // elements is emitted with its indices, and scattered after the loop.
  void Accumulate(int stand_in, Value adjoint) {
    Nodes scattered;  // And the sums that have such a term.
    for (Value node : TopologicalOrder({adjoint})) {
      const auto is_scattered = [&](Value term) { return scattered.contains(term); };
      if ((node->kind == Kind::kScatterAdd && node.elements() > kFitsInStep) ||
          (IsMap(node, "add") && std::ranges::any_of(node->operands, is_scattered)))
        scattered.insert(node);
    }
    const Value total = NewLike(adjoint);
    Value next = total;
    for (std::vector<Value> terms = {adjoint}; !terms.empty();) {
      const Value term = terms.back();
      terms.pop_back();
      if (scattered.contains(term) && IsMap(term, "add")) {
        terms.insert(terms.end(), term->operands.begin(), term->operands.end());
      } else if (scattered.contains(term)) {
        Emit(stand_in, term->operands);
      } else {
        next = next + term;
      }
    }
    if (next == total) return;
    sources_.push_back({stand_in, Part::kLast, static_cast<int>(back_.states.size())});
    const ArrayType totals{total.dtype(), Joined(back_.lengths.shape(), total.shape())};
    back_.states.push_back({total, Full(total.graph(), 0, totals), next});
  }

  // Zeroes the slots past the end of a series whose length is not known until it runs.
  Value OfStepsTaken(Value by_slot) const {
    if (forward_.series() > 1 || IsUniform(back_.lengths, static_cast<double>(body_.slots)))
      return by_slot;
    const Shape& shape = by_slot.shape();
    const Value taken = BroadcastInto(back_.lengths, shape, AllAxes(batch_rank_ + 1));
    return Where(Less(Iota(by_slot.graph(), shape, batch_rank_), taken), by_slot, 0);
  }

  const Value any_;
  const LoopBody& body_;
  const Recurrence forward_;
  Recurrence back_;
  const int batch_rank_;
  std::vector<Source> sources_;
};

}  // namespace

LoopTangents::LoopTangents(Value result, absl::Span<const Value> tangents) {
  const LoopBody& body = BodyOf(result);
  Recurrence loop = RecurrenceOf(result);
  Nodes varying;
  for (int k = 0; k < body.stand_ins.size(); ++k) {
    if (tangents[kFirstArray + k]) varying.insert(body.stand_ins[k]);
  }
  const Nodes downstream = Downstream(body, varying);

  std::vector<Value> inputs, directions, outputs;
  states_.assign(body.states(), -1);
  for (int k = 0; k < body.stand_ins.size(); ++k) {
    if (!downstream.contains(body.stand_ins[k])) continue;
    const Value given = tangents[kFirstArray + k];
    const Value direction = NewLike(inputs.emplace_back(body.stand_ins[k]));
    directions.push_back(direction);
    if (k < body.states()) {
      outputs.push_back(body.next[k]);
      states_[k] = static_cast<int>(loop.states.size());
      loop.states.push_back({direction, given ? given : FullLike(loop.states[k].initial, 0)});
    } else {
      (body.IsShared(k) ? loop.shared : loop.fed).push_back({direction, given});
    }
  }
  const size_t carried = outputs.size();
  for (Value value : body.emitted) {
    const auto number = static_cast<int>(body.emitted.size() + outputs.size() - carried);
    emitted_.push_back(downstream.contains(value) ? number : -1);
    if (downstream.contains(value)) outputs.push_back(value);
  }
  outputs = Jvp(outputs, inputs, directions);
  for (size_t k = 0; k < carried; ++k) loop.states[body.states() + k].next = outputs[k];
  loop.emitted.insert(loop.emitted.end(), outputs.begin() + carried, outputs.end());
  widened_.emplace(loop);
}

Value LoopTangents::Of(Value result) const {
  const auto& [body, part, primal] = result->as<LoopInfo>();
  const int number = (part == Part::kEmitted ? emitted_ : states_)[primal];
  if (number < 0) return {};
  if (part == Part::kEmitted) return widened_->Emitted(number);
  return part == Part::kLast ? widened_->Last(number) : widened_->Before(number);
}

std::vector<Value> LoopAdjoints(absl::Span<const std::pair<Value, Value>> seeds,
                                const std::vector<bool>& active) {
  return Reversal(seeds, active).Adjoints();
}

}  // namespace gradport
