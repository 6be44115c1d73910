#include "core/inference/expression_texts.h"

#include <sodium.h>

#include <array>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/language/quoting.h"

namespace gradport::inference {
namespace {

constexpr size_t kMaxTextLength = 60;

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
  if (const auto* text = std::get_if<FlatNode::Text>(&literal))
    return (*text)->size() > kMaxTextLength ? Digest(**text) : QuoteString(**text);
  const HostArray& array = *std::get<std::shared_ptr<const HostArray>>(literal);
  return ToString(array.type) + Digest(array.bytes);
}

}  // namespace

std::vector<std::string> ExpressionTexts(const FlatGraph& source) {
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
                                 inside.size() > kMaxTextLength ? Digest(inside) : inside, ")"));
  }
  return texts;
}

}  // namespace gradport::inference
