// Builds a model's expression graph from its flat graph and the types of its arrays.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "core/base/legend.h"
#include "core/graph/graph.h"
#include "core/language/flat_graph.h"

namespace gradport {

// Computes a node that depends on data alone and holds no Check. See EvaluateFixed.
using FixedEvaluator = std::function<absl::StatusOr<HostArray>(Value)>;

// What a build learned by evaluating data, such as sizes and a factor's levels. A later build of
// the same model reuses it. It is cheap to copy.
struct DataFacts {
  using Table = std::map<std::string, std::shared_ptr<const HostArray>>;
  // The key of a flat node's fact, where `request` counts the facts that the node has asked for.
  // Any edit of the model may change the keys.
  static std::string KeyOf(size_t node, int request = 0) {
    return absl::StrCat(node, ".", request);
  }

  Table of_model;  // Parameter sizes, levels and labels: they stay as fitted.
  Table of_rows;   // Clear this when the data changes.
};

// The data that holds the row and the column of each entry of a sparse matrix. The matrix's own
// name holds their values.
inline std::string RowsName(absl::string_view matrix) { return absl::StrCat(matrix, ".rows"); }
inline std::string ColumnsName(absl::string_view matrix) {
  return absl::StrCat(matrix, ".columns");
}

struct BuildOptions {
  // The supplied arrays: those that stay fixed, and those that change each call. A `param` need not
  // be supplied. Names that the model does not use are ignored.
  std::map<std::string, ArrayType> data;
  std::map<std::string, ArrayType> arguments;
  // The shapes of the sparse matrices, whose entries are in `data`.
  std::map<std::string, Shape> sparse;
  const Legends* legends = nullptr;  // The data's labels, which give strings their codes.
  // What to differentiate; none may be in `data`. By default every `param`, and every undeclared
  // floating-point name in `arguments`.
  std::optional<std::vector<std::string>> wrt;
  DType default_float = DType::kFloat64;
  // Whether each `param` arrives unconstrained, as its part of a flat vector.
  bool flat = false;
  // Parameters that arrive unconstrained whatever `flat` says, as those to integrate out do.
  std::set<std::string> integrated;
  // When set, only these outputs and the parameters are built, and only their arrays are needed.
  std::optional<std::vector<std::string>> only_outputs;
  // An ID that a fitted `factor` or `interaction` lacks gets the code -1, under a Check that names
  // it. Otherwise the build fails.
  bool defer_unseen_ids = false;

  FixedEvaluator evaluate;
  // From an earlier build of the same flat graph. With them, `evaluate` is not asked again.
  DataFacts facts;
  Limit max_nodes = ModelLimits().nodes;  // It stays with the graph.
};

struct Variable {
  std::string name;
  Role role = Role::kUndeclared;
  bool differentiated = false;
  bool complex = false;  // Its nodes are real, with a last axis for the two parts.

  // The Input node, of the same name. It has the supplied type, except that a `param` and whatever
  // is differentiated is floating: the caller converts integers.
  Value input;
  // The value in natural units, and on the unconstrained scale, whose elements in row-major order
  // are its part of the flat vector. One of the two is `input`, or a Check of it.
  Value natural;
  Value unconstrained;
  Value log_jacobian;  // Of an integrated parameter; BuiltModel's leaves it out. May be null.
};

struct NamedValue {
  std::string name;
  Value value;
  bool complex = false;  // As in Variable.
};

// One `~` or `target +=`, before it is summed.
struct Term {
  Value value;
  Value total;  // What it adds to the target.
  std::string place;
};

struct BuiltModel {
  std::unique_ptr<Graph> graph;
  std::vector<Variable> variables;  // In the order of NamesOf, but for sparse matrices.

  // The target, which is a floating scalar, or the bare result. Null when there is neither.
  Value result;
  bool is_target = false;
  bool complex = false;     // Of the result, as in Variable.
  std::vector<Term> terms;  // Searched for the cause of a NaN target.
  // A floating scalar: zero unless BuildOptions::flat.
  Value log_jacobian;
  std::vector<NamedValue> outputs;
  // The value of each node of the flat graph, or null if it is not an array or was not needed.
  // These values lack the checks for integer overflow.
  std::vector<Value> values;

  std::vector<std::string> warnings;  // About what is allowed, but is seldom meant.
  DataFacts facts;
};

// Validates `flat` first. Errors name the place, or come from `max_nodes` or `evaluate`.
absl::StatusOr<BuiltModel> Build(const FlatGraph& flat, const BuildOptions& options);

}  // namespace gradport
