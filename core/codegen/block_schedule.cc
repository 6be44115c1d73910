#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/codegen/schedules.h"
#include "core/codegen/sources.h"
#include "core/codegen/tiling.h"
#include "core/codegen/writer.h"

namespace gradport {
namespace {

using Kind = BlockKernel::Kind;

// Fills in one of the templates in blocks/, whose README gives the rules.
class BlockWriter {
 public:
  BlockWriter(Plan& plan, const Kernel& kernel, const BlockKernel& block)
      : plan_(plan),
        exprs_(plan.exprs),
        block_(block),
        gpu_(plan.target.gpu_schedule),
        out_(plan, kernel, false, [](Expr) { return ""; }) {}

  Launch Write() {
    const std::string real = KernelWriter::TypeName(block_.total->dtype);
    Define("$REAL", real);
    // The side of the square of threads that shares a diagonal block.
    const int64_t side = gpu_ ? 16 : 1;
    Define("$BLOCK", kDiagonalBlock);
    Define("$SIDE", side);
    Define("$EACH", kDiagonalBlock / side);
    // Unrolling keeps a GPU's arrays in registers. On a CPU it mostly lengthens the compile.
    constexpr absl::string_view kUnroll = "_Pragma(\"unroll\")", kRolled = "_Pragma(\"unroll 1\")";
    Define("$UNROLL", plan_.target.gpu || !gpu_ ? kUnroll : "");
    Define("$IN_REGISTERS", plan_.target.gpu && gpu_ ? kUnroll : "");
    Define("$ROLLED", kRolled);
    switch (block_.kind) {
      case Kind::kProduct:
        DefineProduct();
        return Fill(gpu_ ? "product_gpu" : "product_cpu",
                    RoundUp(CeilDiv(block_.k, block_.splits), 16),
                    block_.splits * block_.batch * CeilDiv(block_.m, block_.tile) *
                        CeilDiv(block_.n, block_.tile),
                    gpu_ ? 128 : 1);
      case Kind::kCholesky:
        return Fill("cholesky", 0, block_.batch, side * side);
      case Kind::kSolve:
        Define("$UNIT_DIAGONAL", block_.solve.unit_diagonal);
        Define("$TIMES", block_.solve.chain ? "CHAIN" : "PLAIN");
        Define("$TIMES_ADD", block_.solve.chain ? "CHAIN_ADD" : "fma");
        return Fill("solve", 0, block_.batch * CeilDiv(block_.n, side), side * side);
      case Kind::kScan:
        Define("$STORE_EACH", (AxesOf(block_.indices) >> kK & 1) != 0);
        return Fill("scan", block_.tile, CeilDiv(block_.m * block_.n, gpu_ ? 64 : 1),
                    gpu_ ? 64 : 1);
    }
    return {};
  }

 private:
  void Define(absl::string_view name, const absl::AlphaNum& value) {
    constants_.emplace_back(name, value.Piece());
  }

  // Whether the widest load under `factor` walks along memory as k grows.
  bool RunsAlongK(Expr factor) const {
    int64_t widest = 0;
    bool along_k = true;
    for (Expr expr : Subexpressions({factor})) {
      if (expr->kind != ExprKind::kLoad) continue;
      const Buffer& buffer = plan_.buffers[expr->number];
      if (buffer.type.bytes() <= widest) continue;
      widest = buffer.type.bytes();
      along_k = ContiguousLoop(buffer, expr->operands) == kK;
    }
    return along_k;
  }

  void DefineProduct() {
    // Consumer cards have the instruction, but run it no faster than plain arithmetic.
    constexpr int kFirstWithTensorCores = 80;
    const int capability = plan_.target.nvidia_capability;
    Define("$TENSOR", block_.total->dtype == DType::kFloat64 && capability >= kFirstWithTensorCores
                          ? capability
                          : 0);
    Define("$TILE", block_.tile);
    Define("$SHORT_M", block_.m < block_.tile);
    Define("$SHORT_N", block_.n < block_.tile);
    Define("$SHORT_K", block_.k < 16);
    Define("$A_ALONG_K", RunsAlongK(block_.a));
    Define("$B_ALONG_K", RunsAlongK(block_.b));
    Define("$OUT_ALONG_J", ContiguousLoop(plan_.buffers[block_.buffer], block_.indices) == kJ);
    Define("$CAREFUL", block_.careful_term == nullptr        ? "0"
                       : IsMap(block_.careful_term, "chain") ? "defined(GUARDED)"
                                                             : "1");
  }

  Launch Fill(absl::string_view file, int64_t split_length, int64_t groups, int64_t group_size) {
    for (const auto& [name, size] : {std::pair{"batches", block_.batch},
                                     {"m", block_.m},
                                     {"n", block_.n},
                                     {"inner", block_.k},
                                     {"split_length", split_length}}) {
      out_.Line("const long ", name, " = ", out_.Print(exprs_.NewArgument(size)), ";");
    }
    out_.Line("const int thread = get_local_id(0);");
    out_.Line("const long group = first_group + get_group_id(0);");
    for (const auto& [loop, name] :
         {std::pair{kI, "i"}, {kJ, "j"}, {kK, "k"}, {kBatch, "batch"}, {kSplit, "split"}}) {
      out_.Bind(exprs_.Axis(loop), absl::StrCat("((long)", name, ")"));
    }
    out_.Bind(block_.total, "total");
    Include(file);
    return out_.Finish(groups, group_size);
  }

  void Include(absl::string_view file) {
    const std::string text =
        absl::StrReplaceAll(OpenClFile(absl::StrCat("blocks/", file, ".cl")), constants_);
    for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      absl::string_view hole = absl::StripLeadingAsciiWhitespace(line);
      if (!absl::ConsumePrefix(&hole, "@")) {
        out_.Line(line);
      } else if (absl::StartsWith(hole, "product_")) {
        Include(hole);
      } else {
        out_.Open("");
        FillHole(hole);
        out_.Close();
      }
    }
  }

  void FillHole(absl::string_view hole) {
    if (hole == "narrow") return Narrow();
    if (hole == "store") {
      const std::string address = out_.Print(out_.Address(block_.buffer, block_.indices));
      return out_.Line(out_.Pointer(block_.buffer), "[", address, "] = value;");
    }
    if (hole != "careful")
      return out_.Line("value = ",
                       out_.Print(hole == "a"   ? block_.a
                                  : hole == "b" ? block_.b
                                                : block_.result),
                       ";");
    if (block_.careful_term == nullptr) return;
    out_.Line("total = ", out_.Accumulated(ReduceOp::kSum, "total", block_.careful_term, false),
              ";");
  }

  void Narrow() {
    auto start = [](int loop) { return loop == kI ? "i0" : "j0"; };
    for (const auto& [axis, limit, offset] : block_.band) {
      const std::string slack = out_.Print(exprs_.Size(offset));
      if (axis == kK) {
        out_.Line(
            absl::StrFormat("k_end = min(k_end, %s + %d + %s);", start(limit), block_.tile, slack));
      } else if (limit == kK) {
        out_.Line(absl::StrFormat("k_begin = max(k_begin, %s - %s);", start(axis), slack));
      } else {
        out_.Line(absl::StrFormat("if (%s >= %s + %d + %s) k_end = 0;", start(axis), start(limit),
                                  block_.tile, slack));
      }
    }
    out_.Line("k_end = max(k_end, k_begin);");
  }

  Plan& plan_;
  ExprPool& exprs_;
  const BlockKernel& block_;
  const bool gpu_;
  KernelWriter out_;
  std::vector<std::pair<std::string, std::string>> constants_;
};

}  // namespace

Launch ScheduleBlock(Plan& plan, const Kernel& kernel, const BlockKernel& block) {
  return BlockWriter(plan, kernel, block).Write();
}

}  // namespace gradport
