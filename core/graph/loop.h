// Loops: recurrences whose step is a graph of its own. Bad shapes throw GraphError.
//
// A loop runs many series side by side. Each step of each series has a *slot*: step t of series s
// has slot offsets[t] + s, so that neighbouring series use neighbouring memory. Series come longest
// first, and then no slot is idle. The operands may have leading batch axes, which repeat it all.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// A new leaf, in terms of which a step is written. It is `fixed` if it stands for data.
Value StandIn(Graph& graph, const ArrayType& type, bool fixed = false);
bool IsStandIn(Value value);

// The nodes of `order`, which lists operands first, that are among `leaves` or depend on one.
absl::flat_hash_set<Value> Dependents(absl::Span<const Value> order,
                                      absl::Span<const Value> leaves);

// A loop, as it is written and as its derivatives see it.
struct Recurrence {
  struct State {
    Value current;  // A stand-in.
    Value initial;  // [batch..., series, ...]
    Value next;
  };
  struct Array {
    Value stand_in;
    Value whole;
  };

  Value lengths;  // int64 [batch..., series]. Of several series, they are data and never rise.
  Value offsets;  // int64 [most steps]. For one series, 0, 1, 2, ...
  int64_t slots = 0;
  bool backward = false;
  // The first state is an int64 that ends the loop: step t runs only while t is less than it. It
  // must end as the number of steps taken. Only for one series that runs forward.
  bool stops = false;

  std::vector<State> states;
  std::vector<Array> fed;      // [batch..., slots, ...]. A step sees the entry of its slot.
  std::vector<Array> shared;   // [batch..., ...]. Every step sees it all.
  std::vector<Value> emitted;  // What each step gives, beside the next states.

  Shape batch() const { return {lengths.shape().begin(), lengths.shape().end() - 1}; }
  int64_t series() const { return lengths.shape().back(); }
};

// A step that is closed: it reads only constants and its stand-ins. The operands of its kLoop nodes
// are the lengths, the offsets, and then an array for each stand-in.
struct LoopBody {
  static constexpr int kLengths = 0, kOffsets = 1, kFirstArray = 2;

  std::vector<Value> stand_ins;  // Of the states, then of what is fed, then of what is shared.
  int fed = 0;
  std::vector<Value> next, emitted;
  int64_t slots = 0;
  bool backward = false, stops = false;

  int states() const { return static_cast<int>(next.size()); }
  bool IsShared(int stand_in) const { return stand_in >= states() + fed; }
  std::vector<Value> Roots() const;

  bool operator==(const LoopBody&) const = default;
};

// The results of one loop. Each is a node of its own, and only those that are used are computed.
// Slots that no step reaches have unspecified values.
class LoopResults {
 public:
  // Whatever the step uses that does not depend on its stand-ins is computed outside, and shared.
  explicit LoopResults(const Recurrence& recurrence);
  // Of the loop that gives `result`.
  explicit LoopResults(Value result);

  Value Last(int state) const;      // [batch..., series, ...]
  Value Before(int state) const;    // [batch..., slots, ...]
  Value Emitted(int number) const;  // Likewise.
  // The one that `result` is of another loop.
  Value Like(Value result) const;

 private:
  Value Result(LoopInfo::Part part, int number, Value each) const;

  std::shared_ptr<const LoopBody> body_;
  absl::InlinedVector<Value, 3> operands_;
};

// The loop that gives `result`. Its states and arrays are in the order of the operands.
Recurrence RecurrenceOf(Value result);

inline const LoopBody& BodyOf(Value result) { return *result->as<LoopInfo>().body; }

// Hashes and compares kLoop nodes by the loop that gives them.
struct SameLoop {
  size_t operator()(Value result) const;
  bool operator()(Value a, Value b) const;
};
template <typename T>
using ByLoop = absl::flat_hash_map<Value, T, SameLoop, SameLoop>;

// An array of up to this many elements suits a step, which keeps it in registers.
inline constexpr int64_t kFitsInStep = 64;

}  // namespace gradport
