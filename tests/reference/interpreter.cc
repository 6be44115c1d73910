#include "tests/reference/interpreter.h"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <type_traits>
#include <variant>

#include "absl/strings/str_cat.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/structure.h"
#include "core/graph/traverse.h"
#include "tests/reference/host_ops.h"
#include "tests/reference/loops.h"
#include "tests/reference/sequential.h"

namespace gradport::reference {
namespace {

// Elements in row-major order. Floats of both widths are doubles, and the rest are int64.
template <typename T>
using Flat = Eigen::Array<T, Eigen::Dynamic, 1>;
using Tensor = std::variant<Flat<double>, Flat<int64_t>>;

constexpr int kMaxArity = 8;

template <typename T>
Flat<T> As(const Tensor& tensor) {
  return std::visit([](const auto& flat) -> Flat<T> { return flat.template cast<T>(); }, tensor);
}

// Truncates floats. Out of range it saturates, and NaN becomes 0.
template <typename Integer>
Flat<int64_t> Saturate(const Tensor& tensor) {
  using Limits = std::numeric_limits<Integer>;
  const auto convert = [](auto x) -> int64_t {
    if (std::isnan(x)) return 0;
    return static_cast<int64_t>(std::clamp<long double>(x, Limits::min(), Limits::max()));
  };
  return std::visit([&](const auto& flat) -> Flat<int64_t> { return flat.unaryExpr(convert); },
                    tensor);
}

// Rounds or narrows to what `dtype` can hold.
Tensor Narrow(const Tensor& tensor, DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return Flat<int64_t>((As<double>(tensor) != 0).cast<int64_t>());
    case DType::kInt32:
      return Saturate<int32_t>(tensor);
    case DType::kInt64:
      return Saturate<int64_t>(tensor);
    case DType::kFloat32: {
      const Flat<float> rounded = As<float>(tensor);
      return Flat<double>(rounded.cast<double>());
    }
    default:
      return As<double>(tensor);
  }
}

template <typename T>
Flat<T> Load(const HostArray& array) {
  Flat<T> flat(Elements(array.type.shape));
  for (int64_t i = 0; i < flat.size(); ++i) {
    if constexpr (std::is_integral_v<T>) {
      flat[i] = array.IntegerAt(i);
    } else {
      flat[i] = array.DoubleAt(i);
    }
  }
  return flat;
}

HostArray Store(const Tensor& tensor, const ArrayType& type) {
  if (type.dtype != DType::kInt64) {
    const Flat<double> values = As<double>(tensor);
    return HostArray::FromDoubles(type, absl::MakeConstSpan(values.data(), values.size()));
  }
  HostArray array = HostArray::Zeros(type);
  std::ranges::copy(As<int64_t>(tensor), array.mutable_elements<int64_t>().begin());
  return array;
}

// Where each position of `shape` lands through `window`, in an array of shape `target`.
Flat<int64_t> Positions(const Shape& shape, const Window& window, const Shape& target) {
  int64_t position = 0;
  Shape steps(shape.size(), 0);
  int64_t stride = 1;
  for (int k = static_cast<int>(target.size()) - 1; k >= 0; stride *= target[k--]) {
    position += window[k].start * stride;
    if (window[k].axis != WindowAxis::kNoAxis) steps[window[k].axis] += window[k].step * stride;
  }
  Flat<int64_t> positions(Elements(shape));
  Shape index(shape.size(), 0);
  for (int64_t& entry : positions) {
    entry = position;
    for (int axis = static_cast<int>(shape.size()) - 1; axis >= 0; --axis) {
      position += steps[axis];
      if (++index[axis] < shape[axis]) break;
      position -= steps[axis] * shape[axis];
      index[axis] = 0;
    }
  }
  return positions;
}

template <typename T>
T ReductionIdentity(ReduceOp op, DType dtype) {
  if (op == ReduceOp::kSum || op == ReduceOp::kProd) return op == ReduceOp::kProd;
  const bool max = op == ReduceOp::kMax;
  if constexpr (std::is_integral_v<T>) {
    if (dtype == DType::kBool) return !max;
    if (dtype == DType::kInt32) return max ? INT32_MIN : INT32_MAX;
    return max ? INT64_MIN : INT64_MAX;
  } else {
    return (max ? -1 : 1) * std::numeric_limits<T>::infinity();
  }
}

// Combines each of `values` into the element of `node` at its position.
template <typename T>
Flat<T> Accumulate(Value node, ReduceOp op, const Flat<T>& values, const Flat<int64_t>& positions) {
  using Wide = std::conditional_t<std::is_integral_v<T>, WideInteger, long double>;
  std::vector<Wide> totals(node.elements(), ReductionIdentity<T>(op, node.dtype()));
  for (int64_t i = 0; i < positions.size(); ++i) {
    Wide& total = totals[positions[i]];
    const T x = values[i];
    if (op == ReduceOp::kSum) {
      total += x;
    } else if (op == ReduceOp::kProd) {
      total = static_cast<T>(total * x);
    } else if (std::isnan(x) || (op == ReduceOp::kMax ? x > total : x < total)) {
      total = x;
    }
  }
  Flat<T> result(node.elements());
  std::ranges::transform(totals, result.begin(), [](Wide total) { return static_cast<T>(total); });
  return result;
}

class Interpreter {
 public:
  explicit Interpreter(const Arrays& inputs) : inputs_(inputs) {}

  Evaluation Run(absl::Span<const Value> roots) {
    bands_ = InferBands(roots);
    for (const Value node : TopologicalOrder(roots)) {
      tensors_.emplace(node, Narrow(Compute(node), node.dtype()));
    }
    Evaluation evaluation = {.failures = failures_};
    for (const Value root : roots) {
      evaluation.values.push_back(Store(tensors_.at(root), root.type()));
    }
    return evaluation;
  }

 private:
  template <typename T>
  Flat<T> Operand(Value node, int k) const {
    return As<T>(tensors_.at(node->operands[k]));
  }

  Tensor Compute(Value node) {
    const auto is_float = [](Value value) { return IsFloat(value.dtype()); };
    const bool real =
        node->kind == Kind::kMap ? std::ranges::any_of(node->operands, is_float) : is_float(node);
    if (real) return ComputeIn<double>(node);
    return ComputeIn<int64_t>(node);
  }

  template <typename T>
  Flat<T> ComputeIn(Value node) {
    switch (node->kind) {
      case Kind::kInput:
        return Load<T>(BoundArray(node));
      case Kind::kLiteral:
        return Load<T>(*node->as<LiteralInfo>());
      case Kind::kConstant:
        if constexpr (std::is_integral_v<T>) {
          return Flat<T>::Constant(1, node->as<Constant>().integer);
        } else {
          return Flat<T>::Constant(1, node->as<Constant>().real);
        }
      case Kind::kIota:
        return Flat<T>::NullaryExpr(node.elements(), [](int64_t i) { return static_cast<T>(i); });
      case Kind::kMap:
        return Annihilate(node, ComputeMap<T>(node));
      case Kind::kView:
        return Operand<T>(
            node, 0)(Positions(node.shape(), node->as<Window>(), node->operands[0].shape()));
      case Kind::kEmbed: {
        Flat<T> result = Flat<T>::Zero(node.elements());
        result(Positions(node->operands[0].shape(), node->as<Window>(), node.shape())) =
            Operand<T>(node, 0);
        return result;
      }
      case Kind::kReshape:
        return Operand<T>(node, 0);
      case Kind::kJoin: {
        Flat<T> result(node.elements());
        const auto& [axis, starts] = node->as<JoinInfo>();
        for (int piece = 0; piece < starts.size(); ++piece) {
          Window window;
          for (int k = 0; k < node.rank(); ++k)
            window.push_back({k, k == axis ? starts[piece] : 0});
          result(Positions(node->operands[piece].shape(), window, node.shape())) =
              Operand<T>(node, piece);
        }
        return result;
      }
      case Kind::kReduce:
        return ComputeReduction<T>(node);
      case Kind::kGather:
        return Operand<T>(node, 0)(IndexedPositions(node, node->operands[0].shape()));
      case Kind::kScatterAdd:
        return Accumulate(node, ReduceOp::kSum, Operand<T>(node, 0),
                          IndexedPositions(node, node.shape()));
      case Kind::kCheck:
        RecordFailure(node);
        return Operand<T>(node, 0);
      case Kind::kScan:
        return ComputeScan(node, Operand<T>(node, 0), As<T>(tensors_.at(node->operands.back())));
      case Kind::kCholesky:
        return As<T>(ComputeCholesky(node, Operand<double>(node, 0)));
      case Kind::kTriangularSolve:
        return As<T>(ComputeSolve(node, Operand<double>(node, 0), Operand<double>(node, 1)));
      case Kind::kLoop:
        return Load<T>(LoopOf(node).Of(node));
    }
    throw std::invalid_argument("a node has an unknown kind");
  }

  const LoopRun& LoopOf(Value result) {
    if (const auto known = loops_.find(result); known != loops_.end()) return known->second;
    std::vector<HostArray> operands;
    for (const Value operand : result->operands)
      operands.push_back(Store(tensors_.at(operand), operand.type()));
    return loops_.emplace(result, LoopRun(BodyOf(result), operands)).first->second;
  }

  const HostArray& BoundArray(Value input) const {
    const std::string& name = input->as<InputInfo>().name;
    const auto found = inputs_.find(name);
    if (found == inputs_.end() || found->second.type != input.type()) {
      throw std::invalid_argument(absl::StrCat("no ", ToString(input.type()), " named ", name));
    }
    return found->second;
  }

  template <typename T>
  Flat<T> ComputeMap(Value node) const {
    const absl::string_view name = node->as<const ScalarOp*>()->name;
    T (*function)(const T*) = nullptr;
    if (const HostOp* op = FindHostOp(name)) {
      if constexpr (std::is_integral_v<T>) {
        function = op->integer;
      } else {
        function = op->real;
      }
    }
    if (function == nullptr) throw std::invalid_argument(absl::StrCat("no host version of ", name));

    std::vector<Flat<T>> operands;
    operands.reserve(node->operands.size());
    for (int k = 0; k < node->operands.size(); ++k) operands.push_back(Operand<T>(node, k));
    return Flat<T>::NullaryExpr(node.elements(), [&](int64_t i) {
      std::array<T, kMaxArity> x = {};
      for (int k = 0; k < operands.size(); ++k) x.at(k) = operands[k][i];
      return function(x.data());
    });
  }

  // A structural zero times NaN is zero. Numbers stay as they are, so that a wrong band shows.
  template <typename T>
  Flat<T> Annihilate(Value node, Flat<T> values) const {
    const auto band = bands_.find(node);
    if (band == bands_.end() || !(IsMap(node, "multiply") || IsMap(node, "divide"))) return values;
    const auto coordinate = [&](int axis) {
      return Positions(node.shape(), {{.axis = axis}}, {node.shape()[axis]});
    };
    for (const auto& [axis, limit, offset] : band->second) {
      values = (coordinate(axis) > coordinate(limit) + offset && values.isNaN()).select(0, values);
    }
    return values;
  }

  template <typename T>
  Flat<T> ComputeReduction(Value node) const {
    const auto& [op, axes] = node->as<Reduction>();
    const Value operand = node->operands[0];
    Window kept;
    for (int axis = 0; axis < operand.rank(); ++axis) {
      if (std::ranges::count(axes, axis) == 0) kept.push_back({.axis = axis});
    }
    return Accumulate(node, op, Operand<T>(node, 0),
                      Positions(operand.shape(), kept, node.shape()));
  }

  // The elements of `table` that the indices of a gather or a scatter address.
  Flat<int64_t> IndexedPositions(Value node, const Shape& table) const {
    Flat<int64_t> rows = Flat<int64_t>::Zero(node->operands[1].elements());
    int64_t width = Elements(table);
    for (int axis = 0; axis + 1 < node->operands.size(); ++axis) {
      rows = rows * table[axis] + Operand<int64_t>(node, axis + 1).max(0).min(table[axis] - 1);
      width /= table[axis];
    }
    return Flat<int64_t>::NullaryExpr(
        rows.size() * width, [&](int64_t i) { return rows[i / width] * width + i % width; });
  }

  void RecordFailure(Value node) {
    const Flat<int64_t> ok = Operand<int64_t>(node, 1);
    const int64_t position = std::find(ok.data(), ok.data() + ok.size(), 0) - ok.data();
    if (position == ok.size()) return;
    failures_.push_back({node->as<CheckInfo>(), position, Operand<double>(node, 2)[position]});
  }

  const Arrays& inputs_;
  absl::flat_hash_map<Value, Band> bands_;
  absl::flat_hash_map<Value, Tensor> tensors_;
  ByLoop<LoopRun> loops_;
  std::vector<FailedCheck> failures_;
};

}  // namespace

Evaluation Interpret(absl::Span<const Value> roots, const Arrays& inputs) {
  return Interpreter(inputs).Run(roots);
}

std::vector<double> InterpretAsDoubles(Value root, const Arrays& inputs) {
  const Flat<double> values = Load<double>(Interpret({root}, inputs).values[0]);
  return {values.data(), values.data() + values.size()};
}

}  // namespace gradport::reference
