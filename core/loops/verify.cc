#include "core/loops/verify.h"

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace gradport {
namespace {

using Mode = Assign::Mode;

class Verifier {
 public:
  explicit Verifier(absl::Span<const ArrayType> buffers) : buffers_(buffers) {}

  const absl::Status& status() const { return status_; }

  void Check(const Block& block) {
    scopes_.emplace_back();
    for (const Statement& statement : block)
      std::visit([&](const auto& alternative) { Check(alternative); }, statement);
    for (int variable : scopes_.back().variables) variables_.erase(variable);
    for (Expr expr : scopes_.back().checked) checked_.erase(expr);
    scopes_.pop_back();
  }

 private:
  struct Variable {
    ArrayType type;
    size_t loops = 0;  // Around its declaration.
    bool assigned = false;
    const Loop* reducing = nullptr;  // It is not final until this loop ends.
  };
  struct Scope {
    std::vector<int> variables;
    std::vector<Expr> checked;
  };

  void Require(bool holds, absl::string_view otherwise) {
    if (!holds) status_.Update(absl::InternalError(absl::StrCat("bad loops: ", otherwise)));
  }

  void Declare(int number, Variable variable) {
    Require(variables_.emplace(number, variable).second, "a variable is declared twice");
    scopes_.back().variables.push_back(number);
  }

  void CheckPlace(Expr place) {
    const bool load = place->kind == ExprKind::kLoad;
    const bool known = load ? place->number < buffers_.size() : variables_.contains(place->number);
    Require(known, load ? "a buffer does not exist" : "a variable is not declared");
    if (!known) return;
    const ArrayType& type = load ? buffers_[place->number] : variables_.at(place->number).type;
    Require(place->operands.size() == type.shape.size(), "the number of indices is wrong");
    Require(place->dtype == type.dtype, "an element has the wrong type");
  }

  void Check(Expr expr) {
    if (expr == nullptr) return;
    Require((expr->axes & ~open_) == 0, "a loop's variable is used outside it");
    if (!checked_.insert(expr).second) return;
    scopes_.back().checked.push_back(expr);
    for (Expr operand : expr->operands) Check(operand);
    if (expr->kind == ExprKind::kLoad || expr->kind == ExprKind::kRead) CheckPlace(expr);
    if (expr->kind != ExprKind::kRead || !status_.ok()) return;
    const Variable& variable = variables_.at(expr->number);
    Require(variable.assigned, "a variable is read before it is assigned");
    Require(std::ranges::find(loops_, variable.reducing) == loops_.end(),
            "a total is read before its loop ends");
  }

  void Enter(const Range& range) {
    for (Expr bound : {range.begin, range.end, range.step}) Check(bound);
    Require((open_ & range.bit()) == 0, "a loop is inside another with the same variable");
    open_ |= range.bit();
  }

  void Check(const Let& let) {
    Check(let.initial);
    Require(let.initial == nullptr || let.initial->dtype == let.dtype,
            "a value has the wrong type");
    Declare(let.variable, {{let.dtype, let.shape}, loops_.size(), let.initial != nullptr});
  }

  void Check(const Assign& assign) {
    const AxisSet outside = open_;
    for (const Range& range : assign.loops) Enter(range);
    for (Expr root : RootsOf(assign)) Check(root);
    Require((assign.reduced & ~open_) == 0, "a reduction is over a loop that is not there");
    Require((assign.reduced != 0) == (assign.mode == Mode::kReduce),
            "only a reduction may have reduced loops, and it needs some");
    open_ = outside;
    const Expr destination = assign.destination;
    Require(destination->kind == ExprKind::kLoad || destination->kind == ExprKind::kRead,
            "a destination is not a variable or a buffer");
    if (status_.ok()) CheckPlace(destination);
    // A long sum of float32 runs in float64, and is rounded when it is stored.
    const bool rounded = assign.mode == Mode::kReduce && destination->dtype == DType::kFloat32;
    Require(assign.value->dtype == destination->dtype || rounded, "a value has the wrong type");
    if (!status_.ok()) return;

    Variable* variable =
        destination->kind == ExprKind::kRead ? &variables_.at(destination->number) : nullptr;
    if (variable != nullptr) variable->assigned = true;
    const bool adds = assign.mode == Mode::kScatter || assign.mode == Mode::kAtomicAdd;
    for (size_t k = loops_.size(); k-- > (variable != nullptr ? variable->loops : 0);) {
      const Loop& loop = *loops_[k];
      const bool reduces = (assign.reduced & loop.range.bit()) != 0;
      if (reduces && variable != nullptr) variable->reducing = &loop;
      const bool indexes = (AxesOf(destination->operands) & loop.range.bit()) != 0;
      Require(variable == nullptr || !indexes || !loop.range.varies(),
              "a variable is indexed by a loop whose bounds vary");
      if (loop.kind == Loop::Kind::kSequential) continue;
      // A loop of one step, such as that over a single row, needs no index.
      const bool apart = indexes || (loop.range.extent == 1 && !loop.range.varies());
      Require(adds || reduces ? loop.kind == Loop::Kind::kReduction : apart,
              "the steps of a parallel loop assign to the same place");
    }
  }

  void Check(const Loop& loop) {
    const AxisSet outside = open_;
    Enter(loop.range);
    loops_.push_back(&loop);
    const Expr variable = loop.range.variable;
    const bool declares = variable->kind == ExprKind::kRead;
    if (declares) variables_[variable->number] = {{variable->dtype, {}}, loops_.size(), true};
    Check(loop.body);
    if (declares) variables_.erase(variable->number);
    loops_.pop_back();
    open_ = outside;
  }

  void Check(const Branch& branch) {
    Check(branch.test);
    ++branches_;
    Check(branch.body);
    --branches_;
  }

  void Check(const Barrier& /*barrier*/) {
    Require(branches_ == 0, "a barrier is inside a branch");
  }

  const absl::Span<const ArrayType> buffers_;
  absl::Status status_;
  absl::flat_hash_map<int, Variable> variables_;
  absl::flat_hash_set<Expr> checked_;
  std::vector<Scope> scopes_;
  std::vector<const Loop*> loops_;
  AxisSet open_ = 0;
  int branches_ = 0;
};

}  // namespace

absl::Status Verify(const Block& block, absl::Span<const ArrayType> buffers) {
  Verifier verifier(buffers);
  verifier.Check(block);
  return verifier.status();
}

}  // namespace gradport
