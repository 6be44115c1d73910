// The printer, on scheduled loops that are written by hand.

#include "core/codegen/printer.h"

#include <gmock/gmock.h>

#include "core/loops/machine_ops.h"
#include "tests/compiler/plans.h"

namespace gradport {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Printer : public testing::Test {
 protected:
  static constexpr DType kReal = DType::kFloat64;

  Printer() {
    plan.buffers = {{.type = {kReal, {100}}, .resident = true}, {.type = {kReal, {100}}}};
  }

  std::string Print(const Block& body) {
    return "\n" + PrintKernel(plan, {.reads = {0}, .writes = {1}}, {.body = body}, needs).code;
  }

  Plan plan;
  ExprPool& e = plan.exprs;
  Needs needs;
  const Expr zero = e.Integer(0);
};

TEST_F(Printer, PrintsJustWhatItIsGiven) {
  const Let total = {.variable = e.NewVariable(), .initial = e.Number({.real = 1}, kReal)};
  const Expr sum = e.Read(total.variable, kReal), i = e.Read(e.NewVariable(), DType::kInt64);
  const Expr x = e.Load(0, kReal, {i});
  const Loop loop = {.range = {.variable = i, .end = e.Argument(100), .step = e.Integer(2)},
                     .body = {Assign{sum, e.Map(&kFma, kReal, {x, x, sum})}},
                     .keep_rolled = true};
  EXPECT_EQ(Print({total, loop, Barrier{}, Assign{e.Load(1, kReal, {zero}), sum}}), R"(
(long first_group, global const char* restrict in, global char* restrict out,
    global const double* restrict b0,
    long p0, long p1) {
  global double* b1 = (global double*)(out + p1);
  double v0 = 1.0;
  #pragma unroll 1
  for (long v1 = 0; v1 < p0; v1 += 2L) {
    v0 = fma((b0[v1]), (b0[v1]), v0);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  b1[0L] = v0;
}
)");
  EXPECT_THAT(needs.files, IsEmpty());
  EXPECT_FALSE(needs.has_chains);
}

TEST_F(Printer, NotesWhatTheCodeNeeds) {
  const Expr x = e.Load(0, kReal, {zero}), out = e.Load(1, kReal, {zero});
  const Expr slope = e.Map("chain", kReal, {e.Map("trigamma", kReal, {x}), x});
  EXPECT_THAT(Print({Assign{out, slope, Assign::Mode::kAtomicAdd}}),
              HasSubstr("ADD_double(global"));
  EXPECT_THAT(needs.device_functions, ElementsAre("trigamma"));
  EXPECT_THAT(needs.files, ElementsAre("atomics.cl"));
  EXPECT_TRUE(needs.has_chains);
  EXPECT_FALSE(needs.repeatable);
}

TEST_F(Printer, SpreadsScalarsOverAVectorsLanes) {
  const Expr sum =
      e.Map("add", kReal, {e.Load(0, kReal, {zero}, kLanes), e.Number({.real = 2}, kReal)});
  const std::string code =
      Print({Let{.variable = e.NewVariable(), .initial = sum, .lanes = kLanes}});
  EXPECT_THAT(code,
              HasSubstr("double8 v0 = (convert_double8(vload8(0, b0 + 0L))) + ((double8)(2.0));"));
}

}  // namespace
}  // namespace gradport
