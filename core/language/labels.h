// Finds the labels behind a model's codes, so that a string such as "west" can stand for its code.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "core/language/build.h"

namespace gradport {

// Every `node` is a position in the flat graph. A list is empty where the model shows no labels.
class Labels {
 public:
  using Texts = absl::Span<const std::string>;

  // The arguments must outlive it. `legends` may be null, and `fitted` may grow.
  Labels(const FlatGraph& flat, const Legends* legends, const DataFacts::Table& fitted);

  // The node whose codes this one holds: itself, or what it picks its elements from.
  int SourceOfCodes(int node) const { return sources_[node]; }
  // The label of each code, for a node that is text data, a `factor` or an `interaction`.
  Texts OfCodes(int node);
  // The names of a data matrix's columns.
  Texts OfColumns(int node);

  // The code of `text`, as the argument of `node` at this position. Throws GraphError.
  int64_t CodeOf(const std::string& text, int node, int argument);

 private:
  const Legend& LegendOf(int node) const;
  std::vector<std::string> NameIds(const FlatNode& node, const HostArray& ids);
  Texts AlongSubscript(const FlatNode& index, int argument);

  const FlatGraph& flat_;
  const Legends* legends_;
  const DataFacts::Table& fitted_;
  std::vector<int> sources_;
  std::vector<int> depths_;  // How deeply each node nests factors in factors.
  int64_t bytes_left_ = 256 << 20;
  std::map<int, std::vector<std::string>> made_;
  // The code of each label, for each list of labels. A list is known by its address.
  std::map<const std::string*, absl::flat_hash_map<absl::string_view, int64_t>> codes_;
};

// Whether the node gives codes for IDs, and keeps those IDs as fitted.
inline bool IsFactor(const FlatNode& node) {
  return node.op == "factor" || node.op == "interaction";
}

// Whether the model has a string, so that its results depend on legends.
bool HasStrings(const FlatGraph& flat);

}  // namespace gradport
