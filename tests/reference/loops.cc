#include "tests/reference/loops.h"

#include <algorithm>

#include "tests/reference/interpreter.h"

namespace gradport::reference {
namespace {

// Entry `number` of an array whose entries have the type of `each`.
HostArray EntryOf(const HostArray& array, int64_t number, Value each) {
  const int64_t size = each.type().bytes();
  return {each.type(), array.bytes.substr(number * size, size)};
}

void SetEntry(std::string& bytes, int64_t number, const HostArray& entry) {
  bytes.replace(number * entry.bytes.size(), entry.bytes.size(), entry.bytes);
}

}  // namespace

LoopRun::LoopRun(const LoopBody& body, absl::Span<const HostArray> operands) {
  const HostArray &lengths = operands[LoopBody::kLengths], &offsets = operands[LoopBody::kOffsets];
  const absl::Span<const HostArray> arrays = operands.subspan(LoopBody::kFirstArray);
  const int64_t items = Elements(lengths.type.shape), series = lengths.type.shape.back();
  const int64_t slots = items / series * body.slots;
  for (const Value state : body.next) {
    last_.emplace_back(items * state.type().bytes(), '\0');
    before_.emplace_back(slots * state.type().bytes(), '\0');
  }
  for (const Value value : body.emitted) emitted_.emplace_back(slots * value.type().bytes(), '\0');

  Arrays step;
  const auto of = [&](int k) -> HostArray& {
    return step[body.stand_ins[k]->as<InputInfo>().name];
  };
  for (int64_t item = 0; item < items; ++item) {
    const int64_t point = item / series;
    for (int k = 0; k < arrays.size(); ++k) {
      if (k < body.states()) of(k) = EntryOf(arrays[k], item, body.stand_ins[k]);
      if (body.IsShared(k)) of(k) = EntryOf(arrays[k], point, body.stand_ins[k]);
    }
    const int64_t length = std::min(lengths.IntegerAt(item), offsets.type.shape[0]);
    for (int64_t taken = 0; taken < length && (!body.stops || taken < of(0).IntegerAt(0));
         ++taken) {
      const int64_t time = body.backward ? length - 1 - taken : taken;
      const int64_t slot = point * body.slots + offsets.IntegerAt(time) + item % series;
      for (int k = body.states(); k < body.states() + body.fed; ++k)
        of(k) = EntryOf(arrays[k], slot, body.stand_ins[k]);
      const std::vector<HostArray> values = Interpret(body.Roots(), step).values;
      for (int k = 0; k < body.states(); ++k) {
        SetEntry(before_[k], slot, of(k));
        of(k) = values[k];
      }
      for (int k = 0; k < emitted_.size(); ++k)
        SetEntry(emitted_[k], slot, values[body.states() + k]);
    }
    for (int k = 0; k < body.states(); ++k) SetEntry(last_[k], item, of(k));
  }
}

HostArray LoopRun::Of(Value result) const {
  using Part = LoopInfo::Part;
  const auto& [body, part, number] = result->as<LoopInfo>();
  const auto& results = part == Part::kLast ? last_ : part == Part::kBefore ? before_ : emitted_;
  return {result.type(), results[number]};
}

}  // namespace gradport::reference
