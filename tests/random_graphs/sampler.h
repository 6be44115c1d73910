// The random choices from which a step of a random graph is made.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <string>
#include <vector>

#include "core/graph/graph.h"
#include "tests/reference/interpreter.h"

namespace gradport {

// How large a graph's arrays may be.
enum class Scale : uint8_t {
  kTiny,   // For thousands of graphs on the host.
  kSmall,  // For a simulated device.
  kFull,
  kLoops,  // As kTiny, and many of the steps are loops.
};

// Thrown to abandon a step that does not suit its operands.
struct Unsuitable {};

inline void Require(bool suitable) {
  if (!suitable) throw Unsuitable{};
}

class Sampler {
 public:
  Sampler(Graph& graph, uint64_t seed, Scale scale);

  Graph& graph() const { return graph_; }
  std::mt19937_64& random() { return random_; }
  // Whether this graph may hold float32 and stop_gradient, which finite differences cannot follow.
  bool rough() const { return rough_; }
  bool has_loops() const { return has_loops_; }
  int64_t max_elements() const { return max_elements_; }

  int Below(int64_t limit) { return static_cast<int>(random_() % limit); }
  bool OneIn(int odds) { return Below(odds) == 0; }
  template <typename T>
  T Pick(std::initializer_list<T> choices) {
    return choices.begin()[Below(choices.size())];
  }
  Axes Shuffled(Axes axes);
  // One of the few sizes of this graph, so that its arrays fit each other.
  int64_t Size();
  DType FloatType();
  DType AnyType();

  // An earlier result, most often the latest.
  Value Earlier();
  Value EarlierFloat(int min_rank);
  // An earlier result or a new leaf, broadcast to `shape`.
  Value Partner(const Shape& shape);
  // A new data array, argument or literal.
  Value Leaf(const ArrayType& type, double low = -1, double high = 1);
  Value FirstLeaf();
  // Mostly in [0, limit).
  Value Indices(const Shape& shape, int64_t limit);

  // A new Input that holds `array`.
  Value Bind(const std::string& prefix, HostArray array, bool fixed);
  // Offers a result to later steps.
  void Offer(Value result) { results_.push_back(result); }
  const reference::Arrays& arrays() const { return arrays_; }

 private:
  Graph& graph_;
  std::mt19937_64 random_;
  bool rough_, has_loops_;
  int64_t max_elements_;
  Shape sizes_;  // Rows, columns, and two short ones.
  std::vector<Value> results_;
  reference::Arrays arrays_;
};

}  // namespace gradport
