// Builds scheduled loops. Every schedule writes through it, so each computes a value only once
// while the variable that has it is in scope.
#pragma once

#include <functional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/plan/plan.h"

namespace gradport {

// The position of an element in a buffer's memory.
Expr AddressOf(Plan& plan, int buffer, const Indices& indices);

// The loop whose steps walk along the memory of an access, or -1.
int ContiguousLoop(const Buffer& buffer, const Indices& indices);

// A loop's first value, or null for 0, and the one after its last.
struct Bounds {
  Expr begin = nullptr;
  Expr end = nullptr;
};

// The steps of a planned loop that `rows` rows from `first_row` need. The end is a literal, unless
// that would tie the source to the data's size.
Bounds BoundsOf(Plan& plan, const Range& range, Expr first_row, int64_t rows);

class Emitter {
 public:
  // Gives the scheduled form of a planned expression that only the schedule knows how to compute,
  // with emitted operands. Null leaves it to the emitter.
  using Hook = std::function<Expr(Expr)>;

  Emitter(Plan& plan, Hook hook);

  // A variable or constant that has the value of `expr`, after any statements that compute it.
  Expr Emit(Expr expr);
  // From now until the block closes, `expr` is that variable or constant.
  void Bind(Expr expr, Expr emitted);
  bool Has(Expr expr) const { return emitted_.contains(expr); }

  // A new variable, with at least `lanes` lanes. `initial` has emitted operands.
  Expr Declare(Expr initial, int lanes = 1);
  // Declares the array `let`, giving it a number. Element takes what this returns.
  Let DeclareArray(Let let);
  Expr Element(const Let& array, Expr position);
  Expr ElementOf(int buffer, const Indices& indices);

  // `destination` and `value` have emitted operands.
  void Set(Expr destination, Expr value, Expr guard = nullptr,
           Assign::Mode mode = Assign::Mode::kSet);
  // `total` after one more step of a reduction. A product that is summed is not rounded first.
  Expr Accumulated(ReduceOp op, Expr total, Expr term);
  // A new scalar variable. `vector` has emitted operands.
  Expr CombineLanes(ReduceOp op, Expr vector);
  void Synchronize() { open_.back().block.emplace_back(Barrier{}); }

  // These start a block. What is emitted inside is forgotten when it closes.
  Expr OpenLoop(Bounds bounds, Expr step = nullptr, bool keep_rolled = false);
  void OpenBranch(Expr test);
  void Close();
  size_t depth() const { return open_.size(); }
  void CloseTo(size_t depth);

  // The statements so far. What they compute is forgotten.
  Block Take();

 private:
  struct Scope {
    Statement header;
    Block block;
    std::vector<Expr> bound;
  };

  Plan& plan_;
  ExprPool& exprs_;
  const Hook hook_;
  std::vector<Scope> open_;
  absl::flat_hash_map<Expr, Expr> emitted_;
};

}  // namespace gradport
