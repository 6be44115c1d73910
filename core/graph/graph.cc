#include "core/graph/graph.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "absl/container/flat_hash_set.h"
#include "absl/container/node_hash_map.h"
#include "absl/hash/hash.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

// Enough of a node's info to tell apart the nodes that share their operands.
struct InfoHash {
  size_t operator()(const InputInfo& input) const { return absl::HashOf(input.name); }
  size_t operator()(const LiteralInfo& literal) const { return absl::HashOf(literal.get()); }
  size_t operator()(const ScalarOp* op) const { return absl::HashOf(op); }
  size_t operator()(const Constant& constant) const {
    return absl::HashOf(std::bit_cast<uint64_t>(constant.real), constant.integer);
  }
  size_t operator()(const Window& window) const {
    size_t hash = 0;
    for (const WindowAxis& entry : window) hash = absl::HashOf(hash, entry.axis, entry.start);
    return hash;
  }
  size_t operator()(const LoopInfo& loop) const { return absl::HashOf(loop.part, loop.number); }
  template <typename Other>
  size_t operator()(const Other&) const {
    return 0;
  }
};

struct NodeHash {
  size_t operator()(const Node* node) const {
    return absl::HashOf(node->kind, node->dtype, node->shape, node->operands,
                        std::visit(InfoHash{}, node->info));
  }
};

struct NodeEqual {
  bool operator()(const Node* a, const Node* b) const {
    return a->kind == b->kind && a->dtype == b->dtype && a->shape == b->shape &&
           a->operands == b->operands && a->info == b->info;
  }
};

bool IsWeak(const Node& node) {
  if (IsStored(Value(&node)) || node.kind == Kind::kLoop) return false;
  // The test of a selection has no say in the result's type.
  const int skipped = IsMap(Value(&node), "where") ? 1 : 0;
  return std::all_of(node.operands.begin() + skipped, node.operands.end(),
                     [](Value operand) { return operand->weak; });
}

}  // namespace

bool Constant::operator==(const Constant& other) const {
  return std::bit_cast<uint64_t>(real) == std::bit_cast<uint64_t>(other.real) &&
         integer == other.integer && from_shape == other.from_shape;
}

struct Graph::Nodes {
  std::deque<Node> all;
  absl::flat_hash_set<const Node*, NodeHash, NodeEqual> index;
  absl::node_hash_map<Value, Hints> hints;
};

Graph::Graph(DType default_float, Limit max_nodes)
    : nodes_(std::make_unique<Nodes>()), default_float_(default_float), max_nodes_(max_nodes) {}

Graph::~Graph() = default;

Hints Graph::HintsOf(Value value) const {
  const auto found = nodes_->hints.find(value);
  return found == nodes_->hints.end() ? Hints() : found->second;
}

Hints& Graph::MutableHintsOf(Value value) { return nodes_->hints[value]; }

int Graph::size() const { return static_cast<int>(nodes_->all.size()); }

Value Graph::Intern(Node node) {
  if (!IsValid(node.shape)) {
    Refuse("an array of shape ", ToString(node.shape), " is not possible: the limits are ",
           kMaxRank, " axes and 2^56 elements, and no size is negative");
  }
  if (auto known = nodes_->index.find(&node); known != nodes_->index.end()) return Value(*known);
  ThrowIfError(max_nodes_.Check(size() + 1, "nodes in the model and its derivatives"));
  node.graph = this;
  node.id = size();
  node.line = line_;
  node.fixed =
      node.kind == Kind::kInput
          ? node.as<InputInfo>().fixed
          : std::ranges::all_of(node.operands, [](Value operand) { return operand->fixed; });
  node.weak = IsWeak(node);
  const Node* stored = &nodes_->all.emplace_back(std::move(node));
  nodes_->index.insert(stored);
  return Value(stored);
}

}  // namespace gradport
