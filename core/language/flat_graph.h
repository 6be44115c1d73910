// A *flat graph* is a model as a list of nodes, each of which refers to earlier ones by position.
// It is known before any array is. It mirrors proto/gradport/v1/graph.proto, which documents it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/array.h"

namespace gradport {

// A place in a model's text. Lines and columns count from 1, and columns count characters rather
// than bytes. Line 0 means that the place is unknown.
struct Position {
  int line = 0;
  int column = 0;
};

struct FlatNode {
  // An array's bytes must fit its type. Arrays and strings are shared because `def` copies nodes.
  using Text = std::shared_ptr<const std::string>;
  using Literal =
      std::variant<std::monostate, double, int64_t, bool, std::shared_ptr<const HostArray>, Text>;

  std::string op;
  std::vector<int> args;
  std::map<std::string, int> keywords;
  std::string name;
  std::string constraint;
  Literal literal;
  Position position;  // In FlatGraph::text.
};

std::vector<std::string> KeywordsOf(const FlatNode& node);
// The node's positional arguments, followed by its keyword arguments.
std::vector<int> OperandsOf(const FlatNode& node);

struct FlatOutput {
  std::string name;
  int node = 0;
};

struct FlatGraph {
  std::vector<FlatNode> nodes;
  std::vector<int> target;
  std::optional<int> result;
  std::vector<FlatOutput> outputs;
  std::string text;  // Quoted in errors. Empty for a graph built by hand.
};

// Checks all that can be checked without arrays: references, operations, arguments and names.
absl::Status Validate(const FlatGraph& graph);

enum class Role : uint8_t { kData, kParam, kInput, kUndeclared };

struct DeclaredName {
  std::string name;
  Role role = Role::kUndeclared;
};

// The role of the name that a node introduces, if it introduces one.
std::optional<Role> RoleOf(const FlatNode& node);

// The arrays that a valid graph needs, in order of declaration or first use.
std::vector<DeclaredName> NamesOf(const FlatGraph& graph);

}  // namespace gradport
