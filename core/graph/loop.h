// The loops of a model, such as a `for` or the steps of `ode`. A loop is a recurrence whose step is
// a small graph of its own. The planner and the schedules say *recurrence*, since kernels have
// loops too. Bad shapes throw GraphError.
//
// A loop runs many series side by side. Arrays with an entry for each step of each series are
// indexed by *slot*: step t of series s has slot offsets[t] + s, so that neighbouring series use
// neighbouring memory. The series are sorted longest first, so every slot is used. Operands may
// have leading batch axes, and the whole loop then runs once for each position on those.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/types/span.h"
#include "core/graph/graph.h"

namespace gradport {

// Makes a *stand-in*: a placeholder for a value that a step receives, such as a state. A step is
// written as a graph over stand-ins. `fixed` says that it stands for data.
Value StandIn(Graph& graph, const ArrayType& type, bool fixed = false);
bool IsStandIn(Value value);

// The nodes of `order`, which lists operands first, that are among `leaves` or depend on one.
absl::flat_hash_set<Value> Dependents(absl::Span<const Value> order,
                                      absl::Span<const Value> leaves);

// The description of a loop, from which LoopResults builds its nodes. Derivative rules get one from
// RecurrenceOf, change it, and build the changed loop.
struct Recurrence {
  struct State {
    Value current;  // A stand-in for the state's value before a step.
    Value initial;  // [batch..., series, ...]
    Value next;
  };
  struct Array {
    Value stand_in;
    Value whole;
  };

  // int64 [batch..., series]. With more than one series, the lengths are data, in descending order.
  Value lengths;
  Value offsets;  // int64 [most steps]. For one series, 0, 1, 2, ...
  int64_t slots = 0;
  bool backward = false;
  // If true, the loop can end early. Its first state is then an int64, and step t runs only if t is
  // less than that state. The state's final value must be the number of steps taken. This is
  // allowed only for a single series that runs forward.
  bool stops = false;

  std::vector<State> states;
  std::vector<Array> fed;      // [batch..., slots, ...]. A step sees the entry of its slot.
  std::vector<Array> shared;   // [batch..., ...]. Every step sees it all.
  std::vector<Value> emitted;  // What each step gives, beside the next states.

  Shape batch() const { return {lengths.shape().begin(), lengths.shape().end() - 1}; }
  int64_t series() const { return lengths.shape().back(); }
};

// A loop's step in the way that kLoop nodes store it. It is *closed*: it reads only constants and
// its own stand-ins. The nodes' operands are the lengths, the offsets, and then one array for each
// stand-in.
struct LoopBody {
  static constexpr int kLengths = 0, kOffsets = 1, kFirstArray = 2;

  std::vector<Value> stand_ins;  // The states come first, then fed arrays, then shared ones.
  // How many of the stand-ins are of fed arrays.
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
  // Builds the loop. Any part of the step that depends on no stand-in is computed once before the
  // loop, and becomes a shared array.
  explicit LoopResults(const Recurrence& recurrence);
  // Refers to the existing loop that has `result` among its results.
  explicit LoopResults(Value result);

  Value Last(int state) const;      // [batch..., series, ...]
  Value Before(int state) const;    // [batch..., slots, ...]
  Value Emitted(int number) const;  // Likewise.
  // This loop's counterpart of `result`, which belongs to another loop: the same part and number.
  Value Like(Value result) const;

 private:
  Value Result(LoopInfo::Part part, int number, Value each) const;

  std::shared_ptr<const LoopBody> body_;
  absl::InlinedVector<Value, 3> operands_;
};

// Describes the loop that gives `result`. Its states and arrays are in the order of the operands.
Recurrence RecurrenceOf(Value result);

inline const LoopBody& BodyOf(Value result) { return *result->as<LoopInfo>().body; }

// Hashes and compares kLoop nodes by the loop that gives them.
struct SameLoop {
  size_t operator()(Value result) const;
  bool operator()(Value a, Value b) const;
};
template <typename T>
using ByLoop = absl::flat_hash_map<Value, T, SameLoop, SameLoop>;

// A step keeps its arrays in registers. Larger arrays than this are kept out of it where possible.
inline constexpr int64_t kFitsInStep = 64;

}  // namespace gradport
