// Writes one kernel's OpenCL C. Both schedules print their expressions through it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/codegen/launch.h"
#include "core/plan/plan.h"

namespace gradport {

inline constexpr int kLanes = 8;

// The vector whose lane k is `pattern` with k in the place of each '#'.
std::string Lanes(DType dtype, absl::string_view pattern);

struct LoopRange {
  Expr end = nullptr;
  Expr begin = nullptr;  // Null for 0.
};

class KernelWriter {
 public:
  // Prints an expression that only the schedule knows how to. Empty leaves it to the writer.
  using Hook = std::function<std::string(Expr)>;

  // With `vector_rows`, whatever depends on the row is a vector over eight rows.
  KernelWriter(Plan& plan, const Kernel& kernel, bool vector_rows, Hook hook);

  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    absl::StrAppend(&body_, std::string(2 * scopes_.size(), ' '), pieces..., "\n");
  }
  // Starts a block. What is printed inside is forgotten when it closes.
  void Open(absl::string_view header);
  void Close();
  // Returns the loop's variable.
  std::string OpenLoop(LoopRange range, int64_t step = 1, bool keep_rolled = false);
  void Barrier() { Line("barrier(CLK_LOCAL_MEM_FENCE);"); }

  // The name of a variable that holds `expr`, after any lines that compute it.
  std::string Print(Expr expr);
  // Likewise, as a vector if `vector`, even when it is the same in every lane.
  std::string PrintAs(Expr expr, bool vector);
  // Makes `expr` print as `name` until the block closes.
  void Bind(Expr expr, const std::string& name);
  // A new int64 expression that prints as `name`.
  Expr Symbol(const std::string& name);
  // Declares a variable, and returns its name.
  std::string Declare(DType dtype, bool vector, absl::string_view value);

  // `total` after one more step of a reduction.
  std::string Accumulated(ReduceOp op, absl::string_view total, Expr term, bool vector);
  // The same, for a term that is already printed.
  static std::string Combined(ReduceOp op, DType dtype, absl::string_view total,
                              absl::string_view term);
  std::string Identity(ReduceOp op, DType dtype, bool vector);

  // A pointer to a buffer's elements, and the position of one among them.
  std::string Pointer(int buffer);
  Expr Address(int buffer, const Indices& indices);
  // The steps of a stage's loop that some rows need. Its length is a literal, unless that would tie
  // the source to the data's size.
  LoopRange RangeOf(const LoopAxis& axis, Expr first_row, int64_t rows);

  bool IsVector(Expr expr) const { return vector_rows_ && (expr->axes & kRowBit) != 0; }
  // A bool is 0 or 1: an int, or a long in a vector. In memory it is a uchar.
  static std::string TypeName(DType dtype, bool vector = false);
  static std::string StoredTypeName(DType dtype);

  Launch Finish(int64_t groups, int64_t group_size, absl::string_view declarations = "");

 private:
  std::string Compute(Expr expr);
  std::string Number(Expr expr);
  std::string Operation(Expr expr, std::vector<std::string> operands) const;
  // The name of a function that does the operation.
  std::string FunctionFor(Expr expr);
  std::string ParameterName(KernelParameter parameter);

  Plan& plan_;
  const Kernel& kernel_;
  const bool vector_rows_;
  const bool calls_out_;  // Long functions are not inlined.
  const Hook hook_;
  Launch launch_;
  std::string pointers_, body_;
  absl::flat_hash_map<int, std::string> pointer_names_;
  absl::flat_hash_map<Expr, std::string> names_;
  std::vector<std::vector<Expr>> scopes_;
  int variables_ = 0;
};

}  // namespace gradport
