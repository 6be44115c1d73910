#include "core/loops/expr.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "core/graph/builder.h"
#include "core/loops/machine_ops.h"

namespace gradport {
namespace {

struct ExprHash {
  size_t operator()(Expr e) const {
    return absl::HashOf(e->kind, e->dtype, e->operands, e->number, e->op,
                        std::bit_cast<uint64_t>(e->constant.real));
  }
};

struct ExprEqual {
  bool operator()(Expr a, Expr b) const {
    return a->kind == b->kind && a->dtype == b->dtype && a->operands == b->operands &&
           a->number == b->number && a->op == b->op && a->constant == b->constant &&
           a->lanes == b->lanes;
  }
};

bool IsInteger(Expr expr, int64_t value) {
  return IsLiteral(expr) && expr->constant.integer == value;
}
bool IsLiteralInteger(Expr expr) { return IsLiteral(expr) && !IsFloat(expr->dtype); }
bool HasOffset(Expr expr) { return IsMap(expr, "add") && IsLiteral(expr->operands[1]); }

}  // namespace

struct ExprPool::Nodes {
  std::deque<ExprNode> all;
  absl::flat_hash_set<Expr, ExprHash, ExprEqual> index;
  int numbers = 0;  // Given to variables and arguments.
};

ExprPool::ExprPool() : nodes_(std::make_unique<Nodes>()) {}
ExprPool::ExprPool(ExprPool&&) noexcept = default;
ExprPool::~ExprPool() = default;

Expr ExprPool::Intern(ExprNode node) {
  for (Expr operand : node.operands) node.lanes = std::max(node.lanes, operand->lanes);
  if (node.op == &kLowHalf || node.op == &kHighHalf) node.lanes /= 2;
  node.lanes = std::max(node.lanes, TotalsOf(node.op));
  if (auto known = nodes_->index.find(&node); known != nodes_->index.end()) return *known;
  node.axes |= AxesOf(node.operands);
  return *nodes_->index.insert(&nodes_->all.emplace_back(std::move(node))).first;
}

Expr ExprPool::Number(Constant constant, DType dtype) {
  if (!IsFloat(dtype)) constant.real = static_cast<double>(constant.integer);
  return Intern({.kind = ExprKind::kConstant, .dtype = dtype, .constant = constant});
}

Expr ExprPool::Integer(int64_t value) { return Number({.integer = value}, DType::kInt64); }

Expr ExprPool::Size(int64_t value, int64_t longest_literal) {
  return Number({.integer = value, .from_shape = std::abs(value) > longest_literal}, DType::kInt64);
}

Expr ExprPool::NewArgument(int64_t value) {
  ExprNode argument = *Argument(value);
  argument.number = ++nodes_->numbers;
  return Intern(argument);
}

Expr ExprPool::Axis(int number) {
  return Intern({.kind = ExprKind::kAxis, .number = number, .axes = AxisSet{1} << number});
}

Expr ExprPool::Of(Builtin builtin) {
  return Intern({.kind = ExprKind::kBuiltin,
                 .number = static_cast<int>(builtin),
                 .lanes = builtin == Builtin::kLane ? kLanes : 1});
}

// Moves literal offsets outward, so that unrolled accesses share one address computation.
Expr ExprPool::SimplifyIndex(absl::string_view op, Expr a, Expr b) {
  if (op != "add" && op != "multiply") return nullptr;
  if (IsLiteral(a) && !IsLiteral(b)) return Map(op, DType::kInt64, {b, a});
  if (op == "multiply") {
    if (IsInteger(b, 0)) return b;
    if (IsInteger(b, 1)) return a;
    if (IsLiteral(b) && IsMap(a, "multiply") && IsLiteral(a->operands[1]))
      return Multiply(a->operands[0], Multiply(a->operands[1], b));
    if (!IsLiteral(b) || !HasOffset(a)) return nullptr;
    return Add(Multiply(a->operands[0], b), Multiply(a->operands[1], b));
  }
  if (IsInteger(b, 0)) return a;
  if (HasOffset(b)) return Add(Add(a, b->operands[0]), b->operands[1]);
  if (!HasOffset(a)) return nullptr;
  if (IsLiteral(b)) return Add(a->operands[0], Add(a->operands[1], b));
  return Add(Add(a->operands[0], b), a->operands[1]);
}

Expr ExprPool::Map(const ScalarOp* op, DType dtype, Indices operands) {
  const Expr first = operands.front();
  const Expr last = operands.back();
  if (op->name == "where" && IsLiteral(first)) return operands[first->constant.integer ? 1 : 2];
  if (op->name == "logical_and" && IsLiteral(first)) return first->constant.integer ? last : first;
  if (op->name == "logical_and" && IsLiteral(last)) return last->constant.integer ? first : last;
  if (op->fold_integers != nullptr && std::ranges::all_of(operands, IsLiteralInteger)) {
    const WideInteger folded = op->fold_integers(first->constant.integer, last->constant.integer);
    return Number({.integer = static_cast<int64_t>(folded)}, dtype);
  }
  // A thread's unrolled steps then share one rotation by its own number, and test literal bits.
  if (op == &kRotateRight && HasOffset(last))
    return Map(op, dtype, {Map(op, dtype, {first, last->operands[0]}), last->operands[1]});
  if (dtype == DType::kInt64) {
    if (Expr simpler = SimplifyIndex(op->name, first, last)) return simpler;
  }
  return Intern(
      {.kind = ExprKind::kMap, .dtype = dtype, .operands = std::move(operands), .op = op});
}

Expr ExprPool::Map(absl::string_view op, DType dtype, Indices operands) {
  return Map(FindScalarOp(op), dtype, std::move(operands));
}

Expr ExprPool::Cast(Expr value, DType dtype) {
  return value->dtype == dtype ? value : Map("cast", dtype, {value});
}

Expr ExprPool::Combine(ReduceOp op, Expr total, Expr term) {
  return Map(&CombiningOp(op), total->dtype, {total, term});
}

Expr ExprPool::Identity(ReduceOp op, DType dtype) { return Number(IdentityOf(op, dtype), dtype); }

Expr ExprPool::Load(int buffer, DType dtype, Indices indices, int lanes) {
  return Intern({.kind = ExprKind::kLoad,
                 .dtype = dtype,
                 .operands = std::move(indices),
                 .number = buffer,
                 .lanes = lanes});
}

int ExprPool::NewVariable() { return ++nodes_->numbers; }

Expr ExprPool::Read(int variable, DType dtype, Indices indices, AxisSet within, int lanes) {
  return Intern({.kind = ExprKind::kRead,
                 .dtype = dtype,
                 .operands = std::move(indices),
                 .number = variable,
                 .axes = within,
                 .lanes = lanes});
}

Expr ExprPool::Add(Expr a, Expr b) { return Map("add", DType::kInt64, {a, b}); }
Expr ExprPool::Multiply(Expr a, Expr b) { return Map("multiply", DType::kInt64, {a, b}); }
Expr ExprPool::Less(Expr a, Expr b) { return Map("less", DType::kBool, {a, b}); }
Expr ExprPool::Min(Expr a, Expr b) { return Map("minimum", DType::kInt64, {a, b}); }

Expr ExprPool::And(Expr a, Expr b) {
  if (a == nullptr || b == nullptr) return a == nullptr ? b : a;
  return Map("logical_and", DType::kBool, {a, b});
}

Expr ExprPool::Divide(Expr a, Expr b) {
  if (IsInteger(b, 1)) return a;
  if (IsLiteral(a) && IsLiteral(b)) return Integer(a->constant.integer / b->constant.integer);
  return Intern({.kind = ExprKind::kDivide, .operands = {a, b}});
}

Expr ExprPool::Modulo(Expr a, Expr b) {
  if (IsInteger(b, 1)) return Integer(0);
  if (IsLiteral(a) && IsLiteral(b)) return Integer(a->constant.integer % b->constant.integer);
  return Intern({.kind = ExprKind::kModulo, .operands = {a, b}});
}

Expr ExprPool::OrZero(Expr test, Expr value) {
  return test == nullptr ? value
                         : Map("where", value->dtype, {test, value, Number({}, value->dtype)});
}

Expr ExprPool::Clamp(Expr index, int64_t size) {
  if (size == 1) return Integer(0);
  return Min(Map("maximum", DType::kInt64, {Cast(index, DType::kInt64), Integer(0)}),
             Size(size - 1));
}

Expr ExprPool::Flatten(absl::Span<const Expr> indices, absl::Span<const int64_t> shape) {
  Expr position = Integer(0);
  int64_t stride = 1;
  for (size_t k = shape.size(); k-- > 0; stride *= shape[k]) {
    position = Add(Multiply(indices[k], Size(stride, kLongestLiteralStride)), position);
  }
  return position;
}

Indices ExprPool::Unflatten(Expr position, absl::Span<const int64_t> shape) {
  Indices indices(shape.size());
  for (size_t k = shape.size(); k-- > 1;) {
    const Expr size = Size(shape[k], kLongestLiteralStride);
    indices[k] = Modulo(position, size);
    position = Divide(position, size);
  }
  if (!shape.empty()) indices[0] = shape[0] == 1 ? Integer(0) : position;
  return indices;
}

Expr ExprPool::Rebuild(Expr expr, Indices operands) {
  if (operands == expr->operands) return expr;
  if (expr->kind == ExprKind::kMap) return Map(expr->op, expr->dtype, std::move(operands));
  if (expr->kind == ExprKind::kDivide) return Divide(operands[0], operands[1]);
  if (expr->kind == ExprKind::kModulo) return Modulo(operands[0], operands[1]);
  if (expr->kind == ExprKind::kLoad)
    return Load(expr->number, expr->dtype, std::move(operands), expr->lanes);
  return Read(expr->number, expr->dtype, std::move(operands), expr->axes & ~AxesOf(expr->operands),
              expr->lanes);
}

Expr ExprPool::Substitute(Expr root, Replacements& done,
                          absl::FunctionRef<Expr(Expr, Indices)> read) {
  if (root->axes == 0) return root;
  if (auto known = done.find(root); known != done.end()) return known->second;
  Indices operands;
  for (Expr operand : root->operands) operands.push_back(Substitute(operand, done, read));
  const Expr result = root->kind == ExprKind::kRead ? read(root, std::move(operands))
                                                    : Rebuild(root, std::move(operands));
  return done[root] = result;
}

Expr ExprPool::Substitute(Expr root, Replacements& done) {
  return Substitute(root, done, [&](Expr old, Indices at) { return Rebuild(old, std::move(at)); });
}

bool IsMap(Expr expr, absl::string_view op) {
  return expr->kind == ExprKind::kMap && expr->op->name == op;
}

AxisSet AxesOf(absl::Span<const Expr> indices) {
  AxisSet axes = 0;
  for (Expr index : indices) axes |= index->axes;
  return axes;
}

std::vector<Expr> Subexpressions(absl::Span<const Expr> roots) {
  absl::flat_hash_set<Expr> seen;
  std::vector<Expr> all;
  auto visit = [&](Expr expr) {
    if (seen.insert(expr).second) all.push_back(expr);
  };
  for (Expr root : roots) visit(root);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t next = 0; next < all.size(); ++next) {
    for (Expr operand : all[next]->operands) visit(operand);
  }
  return all;
}

void VisitOperandsFirst(Expr root, absl::FunctionRef<bool(Expr)> is_known,
                        absl::FunctionRef<void(Expr)> visit) {
  absl::flat_hash_set<Expr> opened;
  for (std::vector<Expr> pending = {root}; !pending.empty();) {
    const Expr expr = pending.back();
    if (!is_known(expr) && opened.insert(expr).second) {
      pending.insert(pending.end(), expr->operands.rbegin(), expr->operands.rend());
    } else {
      visit(expr);
      pending.pop_back();
    }
  }
}

}  // namespace gradport
