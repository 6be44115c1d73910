#include "server/wire/graph.h"

#include <utility>

#include "core/base/status.h"
#include "server/wire/array.h"

namespace gradport {
namespace {

absl::StatusOr<FlatNode::Literal> ReadLiteral(const v1::Node& node) {
  switch (node.literal_case()) {
    case v1::Node::kReal:
      return FlatNode::Literal(node.real());
    case v1::Node::kInteger:
      return FlatNode::Literal(node.integer());
    case v1::Node::kBoolean:
      return FlatNode::Literal(node.boolean());
    case v1::Node::kText:
      return FlatNode::Literal(std::make_shared<const std::string>(node.text()));
    case v1::Node::kArray: {
      Scratch scratch;
      GP_ASSIGN_OR_RETURN(const HostView view, ReadInline(node.array(), scratch));
      return FlatNode::Literal(
          std::make_shared<const HostArray>(HostArray{view.type, std::string(view.bytes)}));
    }
    default:
      return FlatNode::Literal();
  }
}

}  // namespace

absl::StatusOr<FlatGraph> ReadGraph(const v1::Graph& message) {
  FlatGraph graph;
  for (const v1::Node& node : message.nodes()) {
    absl::StatusOr<FlatNode::Literal> literal = ReadLiteral(node);
    if (!literal.ok()) return At(literal.status(), "node ", graph.nodes.size());
    graph.nodes.push_back({.op = node.op(),
                           .args = {node.args().begin(), node.args().end()},
                           .keywords = {node.keywords().begin(), node.keywords().end()},
                           .name = node.name(),
                           .constraint = node.constraint(),
                           .literal = *std::move(literal)});
  }
  graph.target.assign(message.target().begin(), message.target().end());
  if (message.has_result()) graph.result = message.result();
  for (const auto& output : message.outputs()) {
    graph.outputs.push_back({output.name(), output.node()});
  }
  GP_RETURN_IF_ERROR(Validate(graph));
  return graph;
}

}  // namespace gradport
