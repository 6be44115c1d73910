#include "core/loops/print.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/text.h"
#include "core/graph/scalar_ops.h"

namespace gradport {
namespace {

absl::string_view InfixOf(Expr expr) {
  static const auto* const symbols = new absl::flat_hash_map<absl::string_view, absl::string_view>{
      {"add", "+"},  {"subtract", "-"},    {"multiply", "*"}, {"divide", "/"},
      {"less", "<"}, {"less_equal", "<="}, {"equal", "=="},   {"not_equal", "!="}};
  if (expr->kind == ExprKind::kDivide) return "//";
  if (expr->kind == ExprKind::kModulo) return "%";
  const auto found = expr->op != nullptr ? symbols->find(expr->op->name) : symbols->end();
  return found == symbols->end() ? "" : found->second;
}

std::string LoopName(int loop) {
  if (loop == kRowLoop) return "row";
  if (loop == kPartLoop) return "part";
  return loop < kFirstOwnLoop ? absl::StrCat("s", loop - kFirstSharedLoop)
                              : absl::StrCat("i", loop - kFirstOwnLoop);
}

void CollectRoots(const Block& block, std::vector<Expr>& roots) {
  for (const Statement& statement : block) {
    for (Expr root : RootsOf(statement)) roots.push_back(root);
    if (const Block* body = statement.body()) CollectRoots(*body, roots);
  }
}

class LoopPrinter {
 public:
  LoopPrinter(const Block& block, absl::Span<const std::string> buffers,
              absl::Span<const std::string> loops)
      : buffers_(buffers), loops_(loops) {
    std::vector<Expr> roots;
    CollectRoots(block, roots);
    for (Expr root : roots) ++uses_[root];
    for (Expr expr : Subexpressions(roots)) {
      for (Expr operand : expr->operands) ++uses_[operand];
    }
    Write(block);
  }

  const std::string& text() const { return text_; }

 private:
  void Line(absl::string_view line) {
    absl::StrAppend(&text_, std::string(2 * (scopes_.size() - 1), ' '), line, "\n");
  }

  void Open(absl::string_view header) {
    Line(absl::StrCat(header, ":"));
    scopes_.emplace_back();
  }

  void Close() {
    for (Expr expr : scopes_.back()) names_.erase(expr);
    scopes_.pop_back();
  }

  std::string VariableName(int variable) {
    return absl::StrCat("t", variables_.emplace(variable, variables_.size()).first->second);
  }

  std::string List(const Indices& operands) {
    std::vector<std::string> texts;
    for (Expr operand : operands) texts.push_back(Text(operand));
    return absl::StrJoin(texts, ", ");
  }

  std::string Operand(Expr expr) {
    const std::string text = Text(expr);
    return InfixOf(expr).empty() || names_.contains(expr) ? text : absl::StrCat("(", text, ")");
  }

  std::string Spell(Expr expr) {
    constexpr const char* kBuiltins[] = {"group", "thread", "lane"};
    if (const absl::string_view infix = InfixOf(expr); !infix.empty()) {
      const std::string left = Operand(expr->operands[0]);
      return absl::StrCat(left, " ", infix, " ", Operand(expr->operands[1]));
    }
    if (expr->kind == ExprKind::kConstant) {
      return IsFloat(expr->dtype) ? AllDigits(expr->constant.real)
                                  : absl::StrCat(expr->constant.integer);
    }
    if (expr->kind == ExprKind::kAxis)
      return loops_.empty() ? LoopName(expr->number) : loops_[expr->number];
    if (expr->kind == ExprKind::kBuiltin) return kBuiltins[expr->number];
    const std::string list = List(expr->operands);
    if (expr->kind == ExprKind::kMap)
      return absl::StrCat(IsMap(expr, "cast") ? Name(expr->dtype) : expr->op->name, "(", list, ")");
    const std::string name =
        expr->kind == ExprKind::kLoad ? buffers_[expr->number] : VariableName(expr->number);
    return list.empty() ? name : absl::StrCat(name, "[", list, "]");
  }

  std::string Text(Expr expr) {
    constexpr size_t kLongText = 56, kShortText = 16;
    if (auto known = names_.find(expr); known != names_.end()) return known->second;
    std::string text = Spell(expr);
    const bool computed = expr->kind == ExprKind::kMap && uses_[expr] > 1;
    if (text.size() <= kLongText &&
        (!computed || (text.size() <= kShortText && expr->op->cost <= 1)))
      return text;
    const std::string name = absl::StrCat("%", named_++);
    Line(absl::StrCat(name, " = ", text));
    scopes_.back().push_back(expr);
    return names_[expr] = name;
  }

  // Long operands get their names first, so that Text need not recurse through a very deep value.
  std::string ValueText(Expr value) {
    VisitOperandsFirst(
        value, [&](Expr expr) { return names_.contains(expr); }, [&](Expr expr) { Text(expr); });
    return Text(value);
  }

  std::string Text(const Range& range) {
    std::string text = absl::StrCat(Spell(range.variable), " in ");
    if (range.chunks_of >= 0) return absl::StrCat(text, "groups");
    absl::StrAppend(&text, range.begin != nullptr ? Operand(range.begin) : "0", "..");
    absl::StrAppend(&text, range.end != nullptr ? Operand(range.end) : absl::StrCat(range.extent));
    if (range.step != nullptr) absl::StrAppend(&text, " by ", Operand(range.step));
    if (range.lowest) absl::StrAppend(&text, " from row + ", *range.lowest);
    if (range.highest) absl::StrAppend(&text, " to row + ", *range.highest);
    return text;
  }

  void Write(const Let& let) {
    const std::string initial = let.initial != nullptr ? " = " + ValueText(let.initial) : "";
    Line(absl::StrCat(let.slot ? "local " : "let ", VariableName(let.variable),
                      let.shape.empty() ? "" : ToString(let.shape),
                      let.lanes > 1 ? absl::StrCat(" x", let.lanes) : "", initial));
  }

  void Write(const Assign& assign) {
    constexpr const char* kModes[] = {"=", "", "+=", "atomic +="};
    std::vector<std::string> ranges;
    for (const Range& range : assign.loops) ranges.push_back(Text(range));
    if (!ranges.empty()) Open(absl::StrCat("for ", absl::StrJoin(ranges, ", ")));
    const std::string destination = Spell(assign.destination), value = ValueText(assign.value);
    const std::string guard = assign.guard != nullptr ? " if " + Text(assign.guard) : "";
    Line(absl::StrCat(destination, " ",
                      assign.mode == Assign::Mode::kReduce ? absl::StrCat(Name(assign.op), "=")
                                                           : kModes[static_cast<int>(assign.mode)],
                      " ", value, guard));
    if (!ranges.empty()) Close();
  }

  void Write(const Loop& loop) {
    constexpr const char* kKinds[] = {"parallel ", "reduce ", "loop "};
    Open(kKinds[static_cast<int>(loop.kind)] + Text(loop.range));
    Write(loop.body);
    Close();
  }

  void Write(const Branch& branch) {
    Open("if " + Text(branch.test));
    Write(branch.body);
    Close();
  }

  void Write(const Barrier& /*barrier*/) { Line("barrier"); }

  void Write(const Block& block) {
    for (const Statement& statement : block)
      std::visit([&](const auto& alternative) { Write(alternative); }, statement);
  }

  const absl::Span<const std::string> buffers_, loops_;
  absl::flat_hash_map<Expr, int> uses_;
  absl::flat_hash_map<Expr, std::string> names_;
  absl::flat_hash_map<int, size_t> variables_;
  std::vector<std::vector<Expr>> scopes_ = {{}};  // The expressions that each has named.
  int named_ = 0;
  std::string text_;
};

}  // namespace

std::string ToString(const Block& block, absl::Span<const std::string> buffers,
                     absl::Span<const std::string> loops) {
  return LoopPrinter(block, buffers, loops).text();
}

}  // namespace gradport
