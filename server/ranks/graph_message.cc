#include "server/ranks/graph_message.h"

#include <bit>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/graph/error.h"
#include "core/graph/loop.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"

namespace gradport::ranks {
namespace {

using Positions = google::protobuf::RepeatedField<int32_t>;

// NOLINTBEGIN(misc-no-recursion): as deep as loops nest, which the parser limits.
class GraphWriter {
 public:
  explicit GraphWriter(wire::Graph& message) : message_(message) {}

  Positions Add(absl::Span<const Value> roots) {
    for (const Value node : TopologicalOrder(roots)) {
      if (!positions_.contains(node)) AddNode(node);
    }
    Positions added;
    for (const Value root : roots) added.Add(positions_.at(root));
    return added;
  }

 private:
  void AddNode(Value node) {
    wire::Graph::Node written;
    written.set_kind(static_cast<int>(node->kind));
    *written.mutable_type() = ToMessage(node.type());
    for (const Value operand : node->operands) written.add_operands(positions_.at(operand));
    written.set_line(node->line);
    const std::vector<int64_t> numbers = Info(node, *written.mutable_text());
    written.mutable_numbers()->Assign(numbers.begin(), numbers.end());
    positions_.emplace(node, message_.nodes_size());
    *message_.add_nodes() = std::move(written);
  }

  std::vector<int64_t> Info(Value node, std::string& text) {
    std::vector<int64_t> numbers;
    switch (node->kind) {
      case Kind::kInput:
        text = node->as<InputInfo>().name;
        return {node->fixed};
      case Kind::kLiteral:
        text = node->as<LiteralInfo>()->bytes;
        break;
      case Kind::kConstant: {
        const auto& [real, integer, from_shape] = node->as<Constant>();
        return {std::bit_cast<int64_t>(real), integer, from_shape};
      }
      case Kind::kMap:
        text = std::string(node->as<const ScalarOp*>()->name);
        break;
      case Kind::kView:
      case Kind::kEmbed:
        for (const auto& [axis, start, step] : node->as<Window>())
          numbers.insert(numbers.end(), {axis, start, step});
        break;
      case Kind::kJoin:
        numbers = node->as<JoinInfo>().starts;
        numbers.push_back(node->as<JoinInfo>().axis);
        break;
      case Kind::kReduce:
        numbers.assign(node->as<Reduction>().axes.begin(), node->as<Reduction>().axes.end());
        numbers.push_back(static_cast<int>(node->as<Reduction>().op));
        break;
      case Kind::kScan:
        return {static_cast<int>(node->as<ScanOp>())};
      case Kind::kTriangularSolve: {
        const auto& [transposed, unit_diagonal, chain] = node->as<SolveInfo>();
        return {transposed, unit_diagonal, chain};
      }
      case Kind::kLoop: {
        const auto& [body, part, number] = node->as<LoopInfo>();
        return {AddBody(*body), static_cast<int>(part), number};
      }
      case Kind::kCheck:
        throw GraphError{absl::InternalError("a check cannot be sent to a rank")};
      case Kind::kIota:
      case Kind::kReshape:
      case Kind::kGather:
      case Kind::kScatterAdd:
      case Kind::kCholesky:
        break;
    }
    return numbers;
  }

  int AddBody(const LoopBody& body) {
    if (const auto known = bodies_.find(&body); known != bodies_.end()) return known->second;
    const auto& [stand_ins, fed, next, emitted, slots, backward, stops] = body;
    wire::Graph::Body written;
    *written.mutable_stand_ins() = Add(stand_ins);
    Add(body.Roots());  // Together, so that they keep their order.
    *written.mutable_next() = Add(next);
    *written.mutable_emitted() = Add(emitted);
    written.set_fed(fed);
    written.set_slots(slots);
    written.set_backward(backward);
    written.set_stops(stops);
    *message_.add_bodies() = std::move(written);
    return bodies_[&body] = message_.bodies_size() - 1;
  }

  wire::Graph& message_;
  absl::flat_hash_map<Value, int> positions_;
  absl::flat_hash_map<const LoopBody*, int> bodies_;
};
// NOLINTEND(misc-no-recursion)

class GraphReader {
 public:
  explicit GraphReader(const wire::Graph& message) : message_(message) {}

  ReceivedGraph Run() && {
    auto graph = std::make_unique<Graph>(static_cast<DType>(message_.default_float()));
    for (const wire::Graph::Node& node : message_.nodes()) {
      const ArrayType type = FromMessage(node.type());
      const std::vector<Value> operands = At(node.operands());
      graph->set_line(node.line());
      nodes_.push_back(graph->Intern({static_cast<Kind>(node.kind()),
                                      type.dtype,
                                      type.shape,
                                      {operands.begin(), operands.end()},
                                      Info(node)}));
    }
    graph->set_line(0);
    return {std::move(graph), At(message_.roots())};
  }

 private:
  std::vector<Value> At(const Positions& positions) const {
    std::vector<Value> values;
    for (const int position : positions) values.push_back(nodes_[position]);
    return values;
  }

  decltype(Node::info) Info(const wire::Graph::Node& node) {
    const auto& numbers = node.numbers();
    const auto last = [&] { return static_cast<int>(*numbers.rbegin()); };
    switch (static_cast<Kind>(node.kind())) {
      case Kind::kInput:
        return InputInfo{node.text(), numbers[0] != 0};
      case Kind::kLiteral:
        return std::make_shared<const HostArray>(HostArray{FromMessage(node.type()), node.text()});
      case Kind::kConstant:
        return Constant{std::bit_cast<double>(numbers[0]), numbers[1], numbers[2] != 0};
      case Kind::kMap:
        return FindScalarOp(node.text());
      case Kind::kView:
      case Kind::kEmbed: {
        Window window;
        for (int k = 0; k < numbers.size(); k += 3)
          window.push_back({static_cast<int>(numbers[k]), numbers[k + 1], numbers[k + 2]});
        return window;
      }
      case Kind::kJoin:
        return JoinInfo{last(), {numbers.begin(), numbers.end() - 1}};
      case Kind::kReduce:
        return Reduction{static_cast<ReduceOp>(last()), Axes(numbers.begin(), numbers.end() - 1)};
      case Kind::kScan:
        return static_cast<ScanOp>(numbers[0]);
      case Kind::kTriangularSolve:
        return SolveInfo{numbers[0] != 0, numbers[1] != 0, numbers[2] != 0};
      case Kind::kLoop:
        return LoopInfo{Body(static_cast<int>(numbers[0])), static_cast<LoopInfo::Part>(numbers[1]),
                        last()};
      case Kind::kCheck:
      case Kind::kIota:
      case Kind::kReshape:
      case Kind::kGather:
      case Kind::kScatterAdd:
      case Kind::kCholesky:
        break;
    }
    return {};
  }

  std::shared_ptr<const LoopBody> Body(int number) {
    std::shared_ptr<const LoopBody>& known = bodies_[number];
    if (known != nullptr) return known;
    const wire::Graph::Body& body = message_.bodies(number);
    return known = std::make_shared<const LoopBody>(
               LoopBody{At(body.stand_ins()), body.fed(), At(body.next()), At(body.emitted()),
                        body.slots(), body.backward(), body.stops()});
  }

  const wire::Graph& message_;
  std::vector<Value> nodes_;
  absl::flat_hash_map<int, std::shared_ptr<const LoopBody>> bodies_;
};

}  // namespace

wire::Type ToMessage(const ArrayType& type) {
  wire::Type message;
  message.set_dtype(static_cast<int>(type.dtype));
  message.mutable_shape()->Assign(type.shape.begin(), type.shape.end());
  return message;
}

ArrayType FromMessage(const wire::Type& message) {
  return {static_cast<DType>(message.dtype()), {message.shape().begin(), message.shape().end()}};
}

wire::Graph ToMessage(absl::Span<const Value> roots) {
  wire::Graph message;
  message.set_default_float(static_cast<int>(roots[0].graph().default_float()));
  *message.mutable_roots() = GraphWriter(message).Add(roots);
  return message;
}

ReceivedGraph FromMessage(const wire::Graph& message) { return GraphReader(message).Run(); }

}  // namespace gradport::ranks
