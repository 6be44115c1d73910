// The expression graph: immutable, interned nodes with concrete shapes.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/base/array.h"
#include "core/base/limit.h"

namespace gradport {

class Graph;
struct LoopBody;
struct Node;
struct ScalarOp;

// A handle on a node, valid while its graph lives. Equal expressions get equal handles.
class Value {
 public:
  Value() = default;
  explicit Value(const Node* node) : node_(node) {}

  const Node* operator->() const { return node_; }
  const Node& operator*() const { return *node_; }
  explicit operator bool() const { return node_ != nullptr; }

  inline Graph& graph() const;
  inline DType dtype() const;
  inline const Shape& shape() const;
  ArrayType type() const { return {dtype(), shape()}; }
  int rank() const { return static_cast<int>(shape().size()); }
  int64_t elements() const { return Elements(shape()); }

  bool operator==(const Value&) const = default;
  template <typename H>
  friend H AbslHashValue(H h, Value value) {
    return H::combine(std::move(h), value.node_);
  }

 private:
  const Node* node_ = nullptr;
};

enum class Kind : uint8_t {
  kInput,       // InputInfo. An array bound by name when the graph runs.
  kLiteral,     // LiteralInfo. An array that is part of the graph.
  kConstant,    // Constant. A scalar.
  kIota,        // 0, 1, 2, ... as an int64 vector.
  kMap,         // const ScalarOp*. Elementwise, over operands of the node's shape.
  kView,        // Window. out[i] = operand[window(i)]: broadcast, transpose, slice, diagonal.
  kEmbed,       // Window. out[window(i)] = operand[i], and zero elsewhere.
  kReshape,     // The same elements in row-major order.
  kJoin,        // JoinInfo. Many pieces, end to end. A few are selected with "where" instead.
  kReduce,      // Reduction. A matrix product is a sum of a product of views.
  kGather,      // (table, index...): out[s, r] = table[index[s]..., r]. Indices are clamped.
  kScatterAdd,  // (updates, index...): out[index[s]..., r] += updates[s, r]. Likewise clamped.
  kCheck,       // CheckInfo. (value, ok, shown): `value`, provided that `ok` holds everywhere.
  kScan,        // ScanOp. A recurrence along axis 0. This and the next two are in linear_algebra.h.
  kCholesky,    // (a): the lower factor of each matrix on the last two axes.
  kTriangularSolve,  // SolveInfo. (lower, b), with the same leading axes.
  kLoop,             // LoopInfo. One result of a loop: see loop.h.
};

struct InputInfo {
  std::string name;
  bool fixed = false;  // Data: the same array in every call.

  bool operator==(const InputInfo&) const = default;
};

using LiteralInfo = std::shared_ptr<const HostArray>;

struct Constant {
  double real = 0;      // For every type; rounded for a large integer.
  int64_t integer = 0;  // For bools and integers.
  // Comes from an array's size, so it stays out of kernel source: new sizes reuse the program.
  bool from_shape = false;

  bool operator==(const Constant& other) const;  // By bits.
};

// One coordinate of a window: start + step * i[axis], or just `start` when axis is kNoAxis.
struct WindowAxis {
  static constexpr int kNoAxis = -1;
  int axis = kNoAxis;
  int64_t start = 0;
  int64_t step = 1;

  bool operator==(const WindowAxis&) const = default;
};

// Maps a position `i` to a position in another array, with an entry for each axis of that array.
using Window = absl::InlinedVector<WindowAxis, 4>;

struct JoinInfo {
  int axis = 0;
  std::vector<int64_t> starts;  // Of each piece, on that axis.

  bool operator==(const JoinInfo&) const = default;
};

// kMax and kMin pass NaN on. On bools they are "any" and "all".
enum class ReduceOp : uint8_t { kSum, kProd, kMax, kMin };

absl::string_view Name(ReduceOp op);

struct Reduction {
  ReduceOp op = ReduceOp::kSum;
  Axes axes;  // Ascending. The result has the other axes.

  bool operator==(const Reduction&) const = default;
};

struct CheckInfo {
  enum class Scope : uint8_t {
    kCall,   // A failure is an INVALID_ARGUMENT: an index out of range, say.
    kPoint,  // A failure spoils one point, and only where `where` selects the element.
  };
  Scope scope = Scope::kCall;
  std::string requirement;  // "the scale of normal must be positive"
  std::string place;        // "line 3, column 7". Equal checks are one node, with the first place.
  // Of a check inside a loop, whose fourth operand has a row for each element of `ok`. It words
  // where that row is: "at step 3 of series 17".
  std::function<std::string(int64_t row)> locate;

  bool operator==(const CheckInfo& other) const {
    return scope == other.scope && requirement == other.requirement;
  }
};

// y[0] = b[0], and then:
enum class ScanOp : uint8_t {
  kLinear,  // (a, b): y[i] = a[i] * y[i - 1] + b[i]. Floats or int64.
  kChain,   // (a, b): the same, with Chain for the product.
  kLogSum,  // (b): y[i] = logaddexp(y[i - 1], b[i]).
};

struct SolveInfo {
  bool transposed = false;     // Solves with the transpose of the lower triangle.
  bool unit_diagonal = false;  // The diagonal counts as ones, and is not read.
  bool chain = false;          // For derivatives: multiplies, and scales by pivots, with Chain.

  bool operator==(const SolveInfo&) const = default;
};

struct LoopInfo {
  enum class Part : uint8_t {
    kLast,     // A state after each series.
    kBefore,   // A state before each step.
    kEmitted,  // Another value of each step.
  };
  std::shared_ptr<const LoopBody> body;
  Part part = Part::kLast;
  int number = 0;

  bool operator==(const LoopInfo& other) const;
};

struct Node {
  Kind kind;
  DType dtype;
  Shape shape;
  absl::InlinedVector<Value, 3> operands;
  std::variant<std::monostate, InputInfo, LiteralInfo, Constant, const ScalarOp*, Window, Reduction,
               JoinInfo, CheckInfo, ScanOp, SolveInfo, LoopInfo>
      info;

  // Set by Graph::Intern.
  Graph* graph = nullptr;
  int id = 0;          // Greater than every operand's.
  int line = 0;        // Of the model's text, or 0. A node that several lines make has the first.
  bool fixed = false;  // Depends on no input but data.
  bool weak = false;   // Made of constants alone, so it never widens another operand's type.

  template <typename Info>
  const Info& as() const {
    return std::get<Info>(info);
  }
};

// An array whose elements lie in memory, and are not computed.
inline bool IsStored(Value value) {
  return value->kind == Kind::kInput || value->kind == Kind::kLiteral;
}
inline bool IsSum(Value value) {
  return value->kind == Kind::kReduce && value->as<Reduction>().op == ReduceOp::kSum;
}

// What a value's maker knows of it, and rounding would lose. Any part may be null. They are set and
// read in core/library, by accurate.h and roots.h.
struct Hints {
  struct Bound {
    Value at;
    Value gap;
  };
  Value log;
  Value other_tail;  // log(1 - exp(value))
  Value square;
  Bound lower;
  Bound upper;
};

// Owns nodes. Build them with the functions of builder.h. Not thread-safe.
class Graph {
 public:
  // `default_float` is the type that integers get from `/`, `exp` and the like.
  explicit Graph(DType default_float = DType::kFloat64, Limit max_nodes = {});
  ~Graph();
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  // Returns the one node equal to `node`. Checks the size of its shape and of the graph, no more.
  Value Intern(Node node);

  Hints HintsOf(Value value) const;
  Hints& MutableHintsOf(Value value);

  int size() const;
  DType default_float() const { return default_float_; }

  // Where in the user's model the nodes now being built come from. Checks record it.
  const std::string& place() const { return place_; }
  void set_place(std::string place) { place_ = std::move(place); }
  void set_line(int line) { line_ = line; }

 private:
  friend class OnBehalfOf;
  struct Nodes;
  std::unique_ptr<Nodes> nodes_;
  DType default_float_;
  Limit max_nodes_;
  std::string place_;
  int line_ = 0;
};

// While it lives, new nodes get the line of `origin`.
class OnBehalfOf {
 public:
  explicit OnBehalfOf(Value origin)
      : graph_(*origin->graph), before_(std::exchange(graph_.line_, origin->line)) {}
  ~OnBehalfOf() { graph_.line_ = before_; }
  OnBehalfOf(const OnBehalfOf&) = delete;
  OnBehalfOf& operator=(const OnBehalfOf&) = delete;

 private:
  Graph& graph_;
  const int before_;
};

Graph& Value::graph() const { return *node_->graph; }
DType Value::dtype() const { return node_->dtype; }
const Shape& Value::shape() const { return node_->shape; }

}  // namespace gradport
