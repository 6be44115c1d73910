// The expression graph. Its nodes are immutable and have concrete shapes. They are also interned:
// building the same expression twice gives the same node.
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

// A reference to a node, valid while its graph lives. Equal expressions have equal Values.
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

// Each comment names the type of Node::info, if there is one, and lists the operands in
// parentheses.
enum class Kind : uint8_t {
  kInput,       // InputInfo. An array bound by name when the graph runs.
  kLiteral,     // LiteralInfo. An array that is part of the graph.
  kConstant,    // Constant. A scalar.
  kIota,        // 0, 1, 2, ... as an int64 vector.
  kMap,         // const ScalarOp*. Elementwise, over operands of the node's shape.
  kView,        // Window. out[i] = operand[window(i)]: broadcast, transpose, slice, diagonal.
  kEmbed,       // Window. out[window(i)] = operand[i], and zero elsewhere.
  kReshape,     // The same elements in row-major order.
  kJoin,        // JoinInfo. Concatenates many operands. Few are joined with "where".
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
  bool fixed = false;  // True for data, which is the same array in every call.

  bool operator==(const InputInfo&) const = default;
};

using LiteralInfo = std::shared_ptr<const HostArray>;

struct Constant {
  double real = 0;      // Set for every type. A large integer is rounded here.
  int64_t integer = 0;  // For bools and integers.
  // True when the number comes from an array's size. Kernels then take it as an argument, so that
  // data of another size can use the same program.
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
  std::vector<int64_t> starts;  // Where each operand starts on that axis.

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
    kCall,   // A failure refuses the whole call, as an index out of range does.
    kPoint,  // A failure affects one point, unless a `where` discards the element.
  };
  Scope scope = Scope::kCall;
  std::string requirement;  // "the scale of normal must be positive"
  std::string place;        // "line 3, column 7". Equal checks are one node, with the first place.
  // Set for a check inside a loop, which has a fourth operand: the row of each element of `ok`. It
  // turns such a row into words for the message, such as "at step 3 of series 17".
  std::function<std::string(int64_t row)> locate;

  bool operator==(const CheckInfo& other) const {
    return scope == other.scope && requirement == other.requirement;
  }
};

// Every scan starts with y[0] = b[0]. These are the rules for its later elements.
enum class ScanOp : uint8_t {
  kLinear,  // (a, b): y[i] = a[i] * y[i - 1] + b[i]. Floats or int64.
  kChain,   // (a, b): the same, with Chain for the product.
  kLogSum,  // (b): y[i] = logaddexp(y[i - 1], b[i]).
};

struct SolveInfo {
  bool transposed = false;     // Solves with the transpose of the lower triangle.
  bool unit_diagonal = false;  // The diagonal counts as ones, and is not read.
  bool chain = false;          // For derivatives. Every multiplication in the solve is a Chain.

  bool operator==(const SolveInfo&) const = default;
};

// Says which result of which loop a kLoop node is.
struct LoopInfo {
  enum class Part : uint8_t {
    kLast,     // A state after each series.
    kBefore,   // A state before each step.
    kEmitted,  // Another value of each step.
  };
  std::shared_ptr<const LoopBody> body;
  Part part = Part::kLast;
  // Which of the loop's states, or which of its emitted values.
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
  int line = 0;        // The first line of the model's text that made this node, or 0.
  bool fixed = false;  // Depends on no input but data.
  bool weak = false;   // Made of constants alone, so it never widens another operand's type.

  template <typename Info>
  const Info& as() const {
    return std::get<Info>(info);
  }
};

// True for an array whose elements are given in memory, and are not computed.
inline bool IsStored(Value value) {
  return value->kind == Kind::kInput || value->kind == Kind::kLiteral;
}
inline bool IsSum(Value value) {
  return value->kind == Kind::kReduce && value->as<Reduction>().op == ReduceOp::kSum;
}

// More accurate expressions for functions of a value, left by the code that built it. For example,
// `log` of a softmax stays finite where the softmax itself rounds to 0. Any member may be null.
// core/library/accurate.h and roots.h set and read them.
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

  // Returns the graph's node that equals `node`, adding it if there is none. It checks only that
  // the shape is possible and that the graph stays within its limit.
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

// While this object lives, new nodes get the line number of `origin`. So a derivative or a
// rewritten node points to the line of the model that it came from.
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
