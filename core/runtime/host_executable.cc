// The graph is unrolled into steps on single numbers. A rearrangement only renames them.
#include "core/runtime/host_executable.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

// About as many as take the time of a launch.
constexpr int64_t kMostElements = 1 << 13;

// Positions in the list of a run's numbers, one for each element of a node.
using Places = std::vector<int>;

struct Step {
  const ScalarOp* op = nullptr;  // Null for a selection by `test`.
  bool of_floats = false, is_chain = false;
  int test = 0, a = 0, b = 0;
  int result = 0;
};

// The row-major position in `to` of each position in `from`, through a window.
Places Through(const Window& window, const Shape& from, const Shape& to) {
  Places positions(Elements(from));
  for (int k = 0; k < positions.size(); ++k) {
    const Shape at = Coordinates(k, from);
    for (size_t axis = 0; axis < to.size(); ++axis) {
      const auto [along, start, step] = window[axis];
      const int64_t coordinate = start + (along == WindowAxis::kNoAxis ? 0 : step * at[along]);
      positions[k] = static_cast<int>(positions[k] * to[axis] + coordinate);
    }
  }
  return positions;
}

bool IsFolded(Value map) {
  const ScalarOp& op = *map->as<const ScalarOp*>();
  const absl::Span<const ScalarOp> basic = BasicOps();
  if (std::ranges::find(basic, op.name, &ScalarOp::name) == basic.end()) return false;
  return IsFloat(map->operands[0].dtype()) ? op.fold != nullptr : op.fold_integers != nullptr;
}

// A bool or an integer has its value as a float too, so this only renames.
bool IsWidening(Value node) {
  return IsMap(node, "stop_gradient") ||
         (IsMap(node, "cast") && node.dtype() >= node->operands[0].dtype());
}

bool SuitsHost(Value node) {
  if (node.dtype() == DType::kFloat32) return false;
  if (node->kind == Kind::kInput) return !node->fixed;
  if (node->kind == Kind::kMap) return IsFolded(node) || IsWidening(node) || IsMap(node, "where");
  constexpr Kind kOthers[] = {Kind::kConstant, Kind::kView, Kind::kEmbed,
                              Kind::kReshape,  Kind::kJoin, Kind::kReduce};
  return std::ranges::count(kOthers, node->kind) > 0;
}

class OnHost final : public Executable {
 public:
  OnHost(const Signature& signature, absl::Span<const Value> order) {
    absl::flat_hash_map<Value, Places> places;
    for (const Value node : order) {
      std::vector<const Places*> operands;
      for (const Value operand : node->operands) operands.push_back(&places.at(operand));
      Places own = Unroll(node, operands);
      places.emplace(node, std::move(own));
    }
    for (const Signature::Port& port : signature.arguments)
      arguments_.push_back(places[port.value]);
    for (const Signature::Port& port : signature.results)
      results_.emplace_back(port.value.type(), places.at(port.value));
  }

  bool has_plain_form() const final { return std::ranges::any_of(steps_, &Step::is_chain); }
  const Explanation& explanation() const final { return explanation_; }

 private:
  int Add(Constant number = {}) {
    numbers_.push_back(number);
    return static_cast<int>(numbers_.size()) - 1;
  }

  int AddStep(const ScalarOp* op, Value operand, int a, int b, int test = 0) {
    const bool is_chain = op != nullptr && op->name == "chain";
    return steps_.emplace_back(Step{op, IsFloat(operand.dtype()), is_chain, test, a, b, Add()})
        .result;
  }

  Places Unroll(Value node, absl::Span<const Places* const> x) {
    if (node->kind == Kind::kConstant) return {Add(node->as<Constant>())};
    if (node->kind == Kind::kReshape || IsWidening(node)) return *x[0];
    if (node->kind == Kind::kReduce) return UnrollReduction(node, *x[0]);
    Places places(node.elements(), Add());
    if (node->kind == Kind::kInput) {
      for (int& place : places) place = Add();
    } else if (node->kind == Kind::kView) {
      places = Through(node->as<Window>(), node.shape(), node->operands[0].shape());
      for (int& place : places) place = (*x[0])[place];
    } else if (node->kind == Kind::kEmbed) {
      const Places targets = Through(node->as<Window>(), node->operands[0].shape(), node.shape());
      for (size_t k = 0; k < targets.size(); ++k) places[targets[k]] = (*x[0])[k];
    } else if (node->kind == Kind::kJoin) {
      for (int part = 0; part < x.size(); ++part) {
        Window window(node.rank());
        for (int axis = 0; axis < node.rank(); ++axis) window[axis].axis = axis;
        window[node->as<JoinInfo>().axis].start = node->as<JoinInfo>().starts[part];
        const Places targets = Through(window, node->operands[part].shape(), node.shape());
        for (size_t k = 0; k < targets.size(); ++k) places[targets[k]] = (*x[part])[k];
      }
    } else {
      for (size_t k = 0; k < places.size(); ++k) {
        places[k] = IsMap(node, "where")
                        ? AddStep(nullptr, node, (*x[1])[k], (*x[2])[k], (*x[0])[k])
                        : AddStep(node->as<const ScalarOp*>(), node->operands[0], (*x[0])[k],
                                  (*x.back())[k]);
      }
    }
    return places;
  }

  Places UnrollReduction(Value node, const Places& elements) {
    const auto& [op, axes] = node->as<Reduction>();
    const Value operand = node->operands[0];
    Window window;
    for (const int axis : OtherAxes(operand.rank(), axes)) window.push_back({.axis = axis});
    const Places targets = Through(window, operand.shape(), node.shape());
    Places totals(node.elements(), Add(IdentityOf(op, node.dtype())));
    for (size_t k = 0; k < targets.size(); ++k)
      totals[targets[k]] = AddStep(&CombiningOp(op), node, totals[targets[k]], elements[k]);
    return totals;
  }

  static Constant Take(const Step& step, const std::vector<Constant>& numbers, Guard guard) {
    const Constant &a = numbers[step.a], &b = numbers[step.b];
    if (step.op == nullptr) return numbers[step.test].integer != 0 ? a : b;
    if (!step.of_floats) {
      const auto integer = static_cast<int64_t>(step.op->fold_integers(a.integer, b.integer));
      return {static_cast<double>(integer), integer};
    }
    const bool plain = step.is_chain && guard == Guard::kPlain;
    const double real = plain ? a.real * b.real : step.op->fold(a.real, b.real);
    return {real, real != 0};  // A comparison gives a bool.
  }

  absl::StatusOr<std::vector<Result>> RunWith(Guard guard, absl::Span<const Argument> arguments,
                                              RunTimes* times) const final {
    std::vector<Constant> numbers = numbers_;
    for (size_t k = 0; k < arguments_.size(); ++k) {
      if (arguments_[k].empty()) continue;
      const auto& [type, bytes] = std::get<HostView>(arguments[k]);
      const HostArray array = {type, std::string(bytes)};
      for (int i = 0; i < arguments_[k].size(); ++i)
        numbers[arguments_[k][i]] = {array.DoubleAt(i),
                                     IsFloat(type.dtype) ? 0 : array.IntegerAt(i)};
    }
    for (const Step& step : steps_) numbers[step.result] = Take(step, numbers, guard);

    std::vector<Result> results;
    results.reserve(results_.size());
    for (const auto& [type, places] : results_) {
      HostArray array = HostArray::Zeros(type);
      const int64_t width = ByteSize(type.dtype);
      for (size_t k = 0; k < places.size(); ++k) {
        const Constant& number = numbers[places[k]];
        // Narrower integers are the low bytes of wider ones.
        std::memcpy(&array.bytes[k * width],
                    IsFloat(type.dtype) ? static_cast<const void*>(&number.real) : &number.integer,
                    width);
      }
      results.emplace_back(std::move(array));
    }
    if (times != nullptr) *times = {};
    return results;
  }

  std::vector<Constant> numbers_;  // As each run begins.
  std::vector<Step> steps_;
  std::vector<Places> arguments_;
  std::vector<std::pair<ArrayType, Places>> results_;
  Explanation explanation_;
};

}  // namespace

std::unique_ptr<Executable> CompileForHost(const Signature& signature) {
  if (std::ranges::any_of(signature.results, &Signature::Port::resident)) return nullptr;
  const std::vector<Value> order = TopologicalOrder(ValuesOf(signature.results));
  int64_t elements = 0;
  for (const Value node : order) {
    elements += node.elements();
    if (!SuitsHost(node) || elements > kMostElements) return nullptr;
  }
  for (const auto& [value, resident] : signature.arguments) {
    if (resident && std::ranges::count(order, value) > 0) return nullptr;
  }
  return std::make_unique<OnHost>(signature, order);
}

}  // namespace gradport
