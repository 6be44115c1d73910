// What a call asks of a model, apart from its numbers. EvaluateRequest in service.proto gives the
// meaning of each choice.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/base/array.h"
#include "core/base/legend.h"

namespace gradport {

// Describes one array that a call supplies.
struct Slot {
  enum class Use : uint8_t { kInput, kSeed, kTangent };

  Use use = Use::kInput;
  std::string name;  // Empty for the flat vector, its tangent, and the seed of the result.
  ArrayType type;
  bool resident = false;
  // Its first axis counts points. In a batch, this holds for all seeds and tangents.
  bool batched = false;
  Legend legend;

  // The type without the axis of points.
  ArrayType PointType() const {
    return {type.dtype, Shape(type.shape.begin() + (batched ? 1 : 0), type.shape.end())};
  }

  bool operator==(const Slot&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const Slot& slot) {
    return H::combine(std::move(h), slot.use, slot.name, slot.type, slot.resident, slot.batched);
  }
};

// Names a slot for a message: "input `beta`", "the seed" or "the flat vector".
std::string Describe(Slot::Use use, absl::string_view name);

// What the slot is called in a graph, and so in an explanation.
std::string InputName(const Slot& slot);

struct Query {
  enum class Task : uint8_t { kEvaluate, kConstrain, kUnconstrain };

  Task task = Task::kEvaluate;
  absl::InlinedVector<Slot, 4> slots;  // No two have the same use and name.
  bool log_jacobian = false;

  std::vector<std::string> wrt;
  std::vector<std::string> outputs;
  bool value = false;
  bool gradient = false;
  bool hvp = false;
  bool hessian = false;
  bool jacobian = false;
  bool resident_results = false;  // Leaves all results but scalars on the device.

  bool Has(Slot::Use use) const;
  // Null when there is none.
  const Slot* Find(Slot::Use use, absl::string_view name) const;
  bool flat() const { return Find(Slot::Use::kInput, "") != nullptr; }

  bool operator==(const Query&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, const Query& q) {
    return H::combine(std::move(h), q.task, q.slots, q.log_jacobian, q.wrt, q.outputs, q.value,
                      q.gradient, q.hvp, q.hessian, q.jacobian, q.resident_results);
  }
};

// Describes one array that a call returns.
struct Caption {
  // The comment on each case says which of the fields `of` and `by` it uses.
  enum class Quantity : uint8_t {
    kValue,     // of
    kTangent,   // of
    kGradient,  // by
    kHvp,       // by
    kHessian,   // of, by
    kJacobian,  // of, by
    kPoint,     // of: a parameter from kConstrain, or the flat vector from kUnconstrain.
  };

  Quantity quantity = Quantity::kValue;
  // `of` names the array that is computed or differentiated, and `by` the variable of the
  // derivative. An empty name stands for the model's result, or for the flat vector.
  std::string of;
  std::string by;
  ArrayType type;
  bool resident = false;
  bool of_target = false;  // A derivative of the target and of nothing else.
};

}  // namespace gradport
