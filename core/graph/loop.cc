#include "core/graph/loop.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/match.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

using Part = LoopInfo::Part;

// Backticks quote names, so no name has one.
constexpr absl::string_view kStandIn = "`step ";

void RequireType(Value given, const Shape& leading, Value each) {
  const ArrayType needed{each.dtype(), Joined(leading, each.shape())};
  if (given.type() != needed)
    Refuse("a loop needs ", ToString(needed), ", but has ", ToString(given.type()));
}

// True for a view that is cheaper inside the step than as a shared array. If a broadcast moved out,
// its derivative would need a total for each repeated element.
bool IsFreeInStep(Value node) {
  if (node->kind != Kind::kView) return false;
  const int64_t viewed = node->operands[0].elements();
  return viewed <= kFitsInStep || viewed < node.elements();
}

// Rewrites a step in terms of stand-ins that are numbered from 0, so that equal loops are equal.
class Closer {
 public:
  explicit Closer(const Recurrence& loop)
      : loop_(loop), batch_(loop.batch()), operands_{loop.lengths, loop.offsets} {}

  std::pair<LoopBody, absl::InlinedVector<Value, 3>> Run() && {
    std::vector<Value> leaves;
    for (const auto& [current, initial, next] : loop_.states) {
      RequireType(initial, loop_.lengths.shape(), current);
      RequireType(next, {}, current);
      Bind(leaves.emplace_back(current), initial);
      body_.next.push_back(next);
    }
    body_.emitted = loop_.emitted;
    const std::vector<Value> order = TopologicalOrder(body_.Roots());
    const auto bind_used = [&](const std::vector<Recurrence::Array>& arrays, const Shape& leading) {
      for (const auto& [stand_in, whole] : arrays) {
        RequireType(whole, leading, stand_in);
        if (std::ranges::binary_search(order, stand_in->id, {}, [](Value v) { return v->id; }))
          Bind(leaves.emplace_back(stand_in), whole);
      }
    };
    bind_used(loop_.fed, Joined(batch_, {loop_.slots}));
    body_.fed = static_cast<int>(leaves.size()) - body_.states();
    bind_used(loop_.shared, batch_);

    const absl::flat_hash_set<Value> inside = Dependents(order, leaves);
    for (Value node : order) {
      const auto is_constant = [&](Value operand) { return constants_.contains(operand); };
      if (node->weak && std::ranges::all_of(node->operands, is_constant)) constants_.insert(node);
      if (inside.contains(node) && !closed_.contains(node)) Copy(node);
    }
    for (std::vector<Value>* roots : {&body_.next, &body_.emitted}) {
      for (Value& root : *roots) root = Closed(root);
    }
    return {std::move(body_), std::move(operands_)};
  }

 private:
  Value Bind(Value open, Value whole) {
    const std::string name = absl::StrCat(kStandIn, "#", body_.stand_ins.size());
    operands_.push_back(whole);
    return closed_[open] =
               body_.stand_ins.emplace_back(Input(open.graph(), name, open.type(), false));
  }

  Value Copy(Value node) {
    const OnBehalfOf origin(node);
    std::vector<Value> operands;
    for (Value operand : node->operands) operands.push_back(Closed(operand));
    return closed_[node] = Rebuild(node, operands);
  }

  // NOLINTNEXTLINE(misc-no-recursion): no view has a view for its operand.
  Value Closed(Value node) {
    if (const auto known = closed_.find(node); known != closed_.end()) return known->second;
    if (constants_.contains(node)) return node;
    if (IsFreeInStep(node)) return Copy(node);
    return Bind(node, BroadcastTo(node, Joined(batch_, node.shape())));
  }

  const Recurrence& loop_;
  const Shape batch_;
  LoopBody body_{.slots = loop_.slots, .backward = loop_.backward, .stops = loop_.stops};
  absl::InlinedVector<Value, 3> operands_;
  absl::flat_hash_set<Value> constants_;  // Not all weak nodes: a selection may test anything.
  absl::flat_hash_map<Value, Value> closed_;
};

}  // namespace

Value StandIn(Graph& graph, const ArrayType& type, bool fixed) {
  return Input(graph, absl::StrCat(kStandIn, graph.size()), type, fixed);
}

bool IsStandIn(Value value) {
  return value->kind == Kind::kInput && absl::StartsWith(value->as<InputInfo>().name, kStandIn);
}

absl::flat_hash_set<Value> Dependents(absl::Span<const Value> order,
                                      absl::Span<const Value> leaves) {
  absl::flat_hash_set<Value> dependents(leaves.begin(), leaves.end());
  for (Value node : order) {
    if (std::ranges::any_of(node->operands, [&](Value x) { return dependents.contains(x); }))
      dependents.insert(node);
  }
  return dependents;
}

std::vector<Value> LoopBody::Roots() const {
  std::vector<Value> roots = next;
  roots.insert(roots.end(), emitted.begin(), emitted.end());
  return roots;
}

bool LoopInfo::operator==(const LoopInfo& other) const {
  return part == other.part && number == other.number && *body == *other.body;
}

LoopResults::LoopResults(const Recurrence& recurrence) {
  auto [body, operands] = Closer(recurrence).Run();
  body_ = std::make_shared<const LoopBody>(std::move(body));
  operands_ = std::move(operands);
}

LoopResults::LoopResults(Value result)
    : body_(result->as<LoopInfo>().body), operands_(result->operands) {}

Value LoopResults::Last(int state) const {
  const bool stays = body_->slots == 0 || body_->next[state] == body_->stand_ins[state];
  return stays ? operands_[LoopBody::kFirstArray + state]
               : Result(Part::kLast, state, body_->next[state]);
}

Value LoopResults::Before(int state) const {
  return Result(Part::kBefore, state, body_->next[state]);
}

Value LoopResults::Emitted(int number) const {
  return Result(Part::kEmitted, number, body_->emitted[number]);
}

Value LoopResults::Like(Value result) const {
  const auto& [body, part, number] = result->as<LoopInfo>();
  return part == Part::kLast     ? Last(number)
         : part == Part::kBefore ? Before(number)
                                 : Emitted(number);
}

Value LoopResults::Result(Part part, int number, Value each) const {
  Shape shape = operands_[LoopBody::kLengths].shape();
  if (part != Part::kLast) shape.back() = body_->slots;
  shape = Joined(shape, each.shape());
  if (IsValid(shape) && Elements(shape) == 0) return Full(each.graph(), 0, {each.dtype(), shape});
  return each.graph().Intern(
      {Kind::kLoop, each.dtype(), shape, operands_, LoopInfo{body_, part, number}});
}

Recurrence RecurrenceOf(Value result) {
  const LoopBody& body = BodyOf(result);
  Recurrence loop{.lengths = result->operands[LoopBody::kLengths],
                  .offsets = result->operands[LoopBody::kOffsets],
                  .slots = body.slots,
                  .backward = body.backward,
                  .stops = body.stops,
                  .emitted = body.emitted};
  for (int k = 0; k < body.stand_ins.size(); ++k) {
    const Value whole = result->operands[LoopBody::kFirstArray + k];
    if (k < body.states()) {
      loop.states.push_back({body.stand_ins[k], whole, body.next[k]});
    } else {
      (body.IsShared(k) ? loop.shared : loop.fed).push_back({body.stand_ins[k], whole});
    }
  }
  return loop;
}

size_t SameLoop::operator()(Value result) const {
  return absl::HashOf(result->operands, BodyOf(result).next);
}

bool SameLoop::operator()(Value a, Value b) const {
  return a->operands == b->operands && BodyOf(a) == BodyOf(b);
}

}  // namespace gradport
