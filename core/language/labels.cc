#include "core/language/labels.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/graph/error.h"
#include "core/language/messages.h"
#include "core/language/quoting.h"

namespace gradport {
namespace {

constexpr int kMaxDepth = 16;

// The operands of a factor that hold its IDs.
std::vector<int> IdsOf(const FlatNode& factor) {
  std::vector<int> operands = OperandsOf(factor);
  operands.resize(factor.op == "factor" ? 1 : 2);
  return operands;
}

std::string Listed(Labels::Texts labels) {
  constexpr size_t kShown = 20;
  std::string list;
  for (const std::string& label : labels.subspan(0, kShown))
    absl::StrAppend(&list, list.empty() ? "" : ", ", QuoteBriefly(label));
  if (labels.size() > kShown) absl::StrAppend(&list, " and ", labels.size() - kShown, " more");
  return list;
}

}  // namespace

Labels::Labels(const FlatGraph& flat, const Legends* legends, const DataFacts::Table& fitted)
    : flat_(flat), legends_(legends), fitted_(fitted) {
  for (const FlatNode& node : flat.nodes) {
    const int position = static_cast<int>(sources_.size());
    sources_.push_back(node.op == "index" ? sources_[node.args[0]] : position);
    int depth = 0;
    for (const int ids : IsFactor(node) ? IdsOf(node) : std::vector<int>())
      depth = std::max(depth, depths_[sources_[ids]] + 1);
    depths_.push_back(depth);
  }
}

const Legend& Labels::LegendOf(int node) const {
  static const Legend kNone;
  if (legends_ == nullptr || !RoleOf(flat_.nodes[node])) return kNone;
  const auto found = legends_->find(flat_.nodes[node].name);
  return found == legends_->end() ? kNone : found->second;
}

// NOLINTNEXTLINE(misc-no-recursion): at most kMaxDepth deep.
Labels::Texts Labels::OfCodes(int node) {
  node = sources_[node];
  if (!IsFactor(flat_.nodes[node])) return LegendOf(node).labels;
  const auto ids = fitted_.find(DataFacts::KeyOf(node));
  if (ids == fitted_.end() || depths_[node] > kMaxDepth) return {};
  if (!made_.contains(node)) made_[node] = NameIds(flat_.nodes[node], *ids->second);
  return made_[node];
}

// NOLINTNEXTLINE(misc-no-recursion)
std::vector<std::string> Labels::NameIds(const FlatNode& node, const HostArray& ids) {
  std::vector<Texts> parts;
  for (const int operand : IdsOf(node)) parts.push_back(OfCodes(operand));
  std::vector<std::string> names(ids.type.shape[0]);
  int64_t element = 0;
  for (std::string& name : names) {
    for (size_t part = 0; part < parts.size(); ++part, ++element) {
      if (part > 0) name += ':';
      const double id = ids.DoubleAt(element);
      if (parts[part].empty()) {
        name += IsFloat(ids.type.dtype) ? absl::StrFormat("%.15g", id)
                                        : absl::StrCat(ids.IntegerAt(element));
      } else if (id >= 0 && id < static_cast<double>(parts[part].size())) {
        name += parts[part][static_cast<size_t>(id)];
      } else {
        return {};
      }
    }
    // Pairs repeat their labels, so a small request could ask for any amount of text.
    bytes_left_ -= std::ssize(name);
    if (bytes_left_ < 0) return {};
  }
  return names;
}

Labels::Texts Labels::OfColumns(int node) {
  const std::vector<Legend::Column>& columns = LegendOf(node).columns;
  if (std::ranges::all_of(columns, [](const auto& column) { return column.name.empty(); }))
    return {};
  std::vector<std::string>& names = made_[node];
  for (size_t k = names.size(); k < columns.size(); ++k) names.push_back(columns[k].name);
  return names;
}

Labels::Texts Labels::AlongSubscript(const FlatNode& index, int argument) {
  size_t axis = 0;
  for (int k = 1; k < argument; ++k) {
    const std::string& op = flat_.nodes[index.args[k]].op;
    if (op == "ellipsis") return {};
    if (op != "none") ++axis;
  }
  const FlatNode& table = flat_.nodes[index.args[0]];
  if (RoleOf(table) && axis < table.args.size()) {
    const FlatNode& size = flat_.nodes[table.args[axis]];
    if (size.op == "levels") return OfCodes(OperandsOf(size)[0]);
    if (size.op == "cols") return OfColumns(OperandsOf(size)[0]);
  }
  return axis == 1 ? OfColumns(index.args[0]) : Texts();
}

int64_t Labels::CodeOf(const std::string& text, int node, int argument) {
  const FlatNode& user = flat_.nodes[node];
  Texts labels;
  if (user.op == "index") {
    labels = AlongSubscript(user, argument);
    if (labels.empty()) {
      Refuse("this axis has no labels to find ", QuoteBriefly(text), " among. A string picks a ",
             "column of data, or along an axis that is declared as levels(g) or cols(X)");
    }
  } else {
    const int codes = OperandsOf(user)[user.op == "factor" ? 0 : 1 - argument];
    labels = OfCodes(codes);
    const FlatNode& source = flat_.nodes[sources_[codes]];
    if (labels.empty()) {
      Refuse(RoleOf(source) ? source.name : "this", " is not data that holds text, so it has no ",
             "label ", QuoteBriefly(text), ". Backticks quote a name");
    }
  }
  auto& codes = codes_[labels.data()];
  for (int64_t code = codes.empty() ? 0 : std::ssize(labels); code < std::ssize(labels); ++code)
    codes.emplace(labels[code], code);
  const auto found = codes.find(text);
  if (found == codes.end())
    Refuse("there is no label ", QuoteBriefly(text), "; the labels are ", Listed(labels));
  return found->second;
}

bool HasStrings(const FlatGraph& flat) {
  return std::ranges::any_of(flat.nodes, [](const FlatNode& node) {
    return std::holds_alternative<FlatNode::Text>(node.literal);
  });
}

}  // namespace gradport
