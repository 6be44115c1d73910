#include "server/expressions.h"

#include <sodium.h>

#include <algorithm>
#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "server/errors.h"

namespace gradport {
namespace {

std::string Digest(absl::string_view bytes) {
  std::array<unsigned char, crypto_generichash_BYTES_MIN> digest = {};
  crypto_generichash(digest.data(), digest.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), nullptr,
                     0);
  return "#" + absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), 8});
}

std::string LiteralText(const FlatNode::Literal& literal) {
  if (const auto* real = std::get_if<double>(&literal)) return absl::StrFormat("%.15g", *real);
  if (const auto* integer = std::get_if<int64_t>(&literal)) return absl::StrCat(*integer);
  if (const auto* flag = std::get_if<bool>(&literal)) return *flag ? "True" : "False";
  const HostArray& array = *std::get<std::shared_ptr<const HostArray>>(literal);
  return ToString(array.type) + Digest(array.bytes);
}

std::vector<int> OperandsOf(const FlatNode& node) {
  std::vector<int> operands = node.args;
  for (const auto& [keyword, argument] : node.keywords) operands.push_back(argument);
  return operands;
}

// What a node is computed from. Indices and sizes do not count.
struct Sources {
  std::set<std::string> parameters;
  bool data = false;
};

std::vector<Sources> SourcesOf(const FlatGraph& source) {
  constexpr size_t kMaxFollowed = 16;  // Keeps this linear in the size of the model.
  std::vector<Sources> all;
  for (const FlatNode& node : source.nodes) {
    Sources sources = {.data = RoleOf(node) && node.op != "param"};
    if (node.op == "param") sources.parameters = {node.name};
    std::vector<int> operands = RoleOf(node) ? std::vector<int>() : node.args;
    if (node.op == "index") operands.resize(1);
    for (const int operand : operands) {
      sources.data |= all[operand].data;
      if (sources.parameters.size() >= kMaxFollowed) continue;
      sources.parameters.insert(all[operand].parameters.begin(), all[operand].parameters.end());
    }
    all.push_back(std::move(sources));
  }
  return all;
}

}  // namespace

std::vector<std::string> ExpressionTexts(const FlatGraph& source) {
  constexpr size_t kMaxLength = 60;
  std::vector<std::string> texts;
  for (const FlatNode& node : source.nodes) {
    if (RoleOf(node) || node.op == "literal") {
      texts.push_back(RoleOf(node) ? node.name : LiteralText(node.literal));
      continue;
    }
    std::vector<std::string> arguments;
    arguments.reserve(node.args.size() + node.keywords.size());
    for (const int argument : node.args) arguments.push_back(texts[argument]);
    for (const auto& [keyword, argument] : node.keywords) {
      arguments.push_back(absl::StrCat(keyword, "=", texts[argument]));
    }
    const std::string inside = absl::StrJoin(arguments, ", ");
    texts.push_back(absl::StrCat(node.name.empty() ? node.op : node.name, "(",
                                 inside.size() > kMaxLength ? Digest(inside) : inside, ")"));
  }
  return texts;
}

absl::StatusOr<std::set<std::string>> NamesForOutputs(const FlatGraph& source,
                                                      const std::vector<std::string>& outputs) {
  std::vector<bool> needed(source.nodes.size());
  for (const std::string& name : outputs) {
    const auto output = std::ranges::find(source.outputs, name, &FlatOutput::name);
    if (output == source.outputs.end()) return Invalid("the model has no output `", name, "`");
    needed[output->node] = true;
  }
  std::set<std::string> names;
  for (int k = static_cast<int>(needed.size()) - 1; k >= 0; --k) {
    const FlatNode& node = source.nodes[k];
    if (!needed[k] && node.op != "param") continue;
    if (RoleOf(node)) names.insert(node.name);
    for (const auto& [keyword, argument] : node.keywords) needed[argument] = true;
    if (node.op == "param" || node.op == "levels") continue;
    for (const int argument : node.args) needed[argument] = true;
  }
  return names;
}

std::set<std::string> RandomEffects(const FlatGraph& source) {
  const std::vector<Sources> sources = SourcesOf(source);
  std::set<std::string> arrays;
  std::set<std::string> distributed;
  std::set<std::string> governed;  // By another parameter: as a setting, a factor or a multiplier.
  const auto note_governed = [&](const Sources& subject, const Sources& governor) {
    for (const std::string& name : subject.parameters) {
      if (governor.parameters.size() > governor.parameters.count(name)) governed.insert(name);
    }
  };
  for (const FlatNode& node : source.nodes) {
    if (node.op == "param") {
      if (!node.args.empty()) arrays.insert(node.name);
    } else if (node.op == "sample" || absl::EndsWith(node.op, "_lpdf")) {
      if (node.args.empty() || sources[node.args[0]].data) continue;
      const Sources& subject = sources[node.args[0]];
      distributed.insert(subject.parameters.begin(), subject.parameters.end());
      for (const int setting : OperandsOf(node)) {
        if (setting != node.args[0]) note_governed(subject, sources[setting]);
      }
    } else if ((node.op == "multiply" || node.op == "matmul") && node.args.size() == 2) {
      const Sources& left = sources[node.args[0]];
      const Sources& right = sources[node.args[1]];
      if (left.data || right.data) continue;
      note_governed(left, right);
      note_governed(right, left);
    }
  }
  std::erase_if(governed, [&](const std::string& name) {
    return !arrays.contains(name) || !distributed.contains(name);
  });
  return governed;
}

}  // namespace gradport
