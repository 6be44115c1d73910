// Builds the statements of a scheduled kernel. Every schedule writes through an Emitter, which
// remembers the variable that holds each value. So a value is computed only once while that
// variable is in scope.
#pragma once

#include <functional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/plan/plan.h"

namespace gradport {

// The position of an element in a buffer's memory.
Expr AddressOf(Plan& plan, int buffer, const Indices& indices);

// The number of the loop whose consecutive steps access neighbouring memory, or -1 if none does.
int ContiguousLoop(const Buffer& buffer, const Indices& indices);

// A loop runs from `begin`, where null means 0, up to but not including `end`.
struct Bounds {
  Expr begin = nullptr;
  Expr end = nullptr;
};

// The bounds of a planned loop, for `rows` rows that start at `first_row`. The end is a literal,
// unless that would tie the source to the data's size.
Bounds BoundsOf(Plan& plan, const Range& range, Expr first_row, int64_t rows);

class Emitter {
 public:
  // Lets a schedule translate the planned expressions that only it understands. It returns an
  // expression whose operands are already emitted, or null to leave the translation to the emitter.
  using Hook = std::function<Expr(Expr)>;

  Emitter(Plan& plan, Hook hook);

  // Appends any statements that compute `expr`, and returns a variable or constant that has its
  // value. Such a result is called *emitted*.
  Expr Emit(Expr expr);
  // Makes Emit(expr) return `emitted`, until the current block closes.
  void Bind(Expr expr, Expr emitted);
  bool Has(Expr expr) const { return emitted_.contains(expr); }

  // A new variable, with at least `lanes` lanes. `initial` has emitted operands.
  Expr Declare(Expr initial, int lanes = 1);
  // Declares the array `let`, and returns it with its variable's number set, for use with Element.
  Let DeclareArray(Let let);
  Expr Element(const Let& array, Expr position);
  Expr ElementOf(int buffer, const Indices& indices);

  // `destination` and `value` have emitted operands.
  void Set(Expr destination, Expr value, Expr guard = nullptr,
           Assign::Mode mode = Assign::Mode::kSet);
  // `total` after one more step of a reduction. A product that is summed is not rounded first.
  Expr Accumulated(ReduceOp op, Expr total, Expr term);
  // Reduces the lanes of `vector`, whose operands are emitted, into a new scalar variable.
  Expr CombineLanes(ReduceOp op, Expr vector);
  void Synchronize() { open_.back().block.emplace_back(Barrier{}); }

  // These start a block. What is emitted inside is forgotten when it closes.
  Expr OpenLoop(Bounds bounds, Expr step = nullptr, bool keep_rolled = false);
  void OpenBranch(Expr test);
  void Close();
  size_t depth() const { return open_.size(); }
  void CloseTo(size_t depth);

  // Removes and returns the current block's statements, and forgets the values that they compute.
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
