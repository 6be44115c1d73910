#include "core/loops/verify.h"

#include <gmock/gmock.h>

#include "core/loops/print.h"

namespace gradport {
namespace {

using testing::HasSubstr;

class Loops : public testing::Test {
 protected:
  static constexpr DType kReal = DType::kFloat64;
  static constexpr Assign::Mode kReduce = Assign::Mode::kReduce;

  std::string Fault(const Block& block) const {
    return std::string(Verify(block, {{kReal, {9}}, {DType::kInt64, {4}}, {kReal, {3}}}).message());
  }
  Expr X(Expr at) { return e.Load(0, kReal, {at}); }
  Loop OverRows(Loop::Kind kind, const Block& body) const { return {kind, {row, 3}, body}; }

  ExprPool e;
  const Expr row = e.Axis(kRowLoop), step = e.Axis(kFirstSharedLoop);
  const Let let = {.variable = e.NewVariable()};
  const Expr total = e.Read(let.variable, kReal);
  const Expr out = e.Load(2, kReal, {row});
};

// A recurrence over each group's own rows.
TEST_F(Loops, MayCarryStateAndLoadTheirBounds) {
  const auto start = [&](Expr group) { return e.Load(1, DType::kInt64, {group}); };
  const Expr next = e.Map("add", kReal, {e.Map("tanh", kReal, {total}), X(step)});
  const Block block = {OverRows(Loop::Kind::kParallel,
                                {Let{.variable = let.variable, .initial = e.Number({}, kReal)},
                                 Loop{Loop::Kind::kSequential,
                                      {step, 3, start(row), start(e.Add(row, e.Integer(1)))},
                                      {Assign{total, next}}},
                                 Assign{out, total}})};
  EXPECT_EQ(Fault(block), "");
  EXPECT_EQ("\n" + ToString(block, {"x", "starts", "out"}), R"(
parallel row in 0..3:
  let t0 = 0
  loop s0 in starts[row]..starts[row + 1]:
    t0 = tanh(t0) + x[s0]
  out[row] = t0
)");
}

TEST_F(Loops, AVariableIsDeclaredThenAssignedThenRead) {
  const Statement store = OverRows(Loop::Kind::kParallel, {Assign{out, total}});
  EXPECT_THAT(Fault({store}), HasSubstr("not declared"));
  EXPECT_THAT(Fault({let, store}), HasSubstr("before it is assigned"));
  EXPECT_THAT(Fault({let, let}), HasSubstr("declared twice"));
  EXPECT_EQ(Fault({let, Assign{total, X(e.Integer(0))}, store}), "");
}

TEST_F(Loops, NothingOutlivesItsLoop) {
  const Statement inside = OverRows(Loop::Kind::kParallel, {let, Assign{total, X(row)}});
  EXPECT_THAT(Fault({inside, Assign{e.Load(2, kReal, {e.Integer(0)}), total}}),
              HasSubstr("not declared"));
  EXPECT_THAT(Fault({inside, let, Assign{total, X(row)}}), HasSubstr("used outside"));
}

TEST_F(Loops, ATotalIsReadOnlyAfterItsLoop) {
  const Assign add = {.destination = total, .value = X(row), .mode = kReduce, .reduced = kRowBit};
  const Statement use = OverRows(Loop::Kind::kParallel, {Assign{out, total}});
  EXPECT_EQ(Fault({let, OverRows(Loop::Kind::kReduction, {add}), use}), "");
  EXPECT_THAT(Fault({let, OverRows(Loop::Kind::kReduction, {add, Assign{out, total}})}),
              HasSubstr("before its loop ends"));
  EXPECT_THAT(Fault({let, OverRows(Loop::Kind::kParallel, {add})}), HasSubstr("same place"));
}

TEST_F(Loops, ParallelStepsAssignToDifferentPlaces) {
  const Assign overwrite = {total, X(row)};
  EXPECT_THAT(Fault({let, OverRows(Loop::Kind::kParallel, {overwrite})}), HasSubstr("same place"));
  EXPECT_EQ(Fault({let, OverRows(Loop::Kind::kSequential, {overwrite})}), "");
}

TEST_F(Loops, IndicesAndTypesMustFit) {
  const Expr zero = e.Integer(0);
  EXPECT_THAT(Fault({let, Assign{total, e.Load(0, kReal, {zero, zero})}}), HasSubstr("indices"));
  EXPECT_THAT(Fault({let, Assign{total, e.Load(1, kReal, {zero})}}), HasSubstr("wrong type"));
  EXPECT_THAT(Fault({let, Assign{total, zero}}), HasSubstr("wrong type"));
  EXPECT_THAT(Fault({let, Assign{total, e.Load(3, kReal, {zero})}}), HasSubstr("does not exist"));
}

TEST_F(Loops, ALoopThatFillsAVariableHasFixedBounds) {
  const Let array = {.variable = e.NewVariable(), .shape = {3}};
  Loop fill =
      OverRows(Loop::Kind::kParallel, {Assign{e.Read(array.variable, kReal, {row}), X(row)}});
  EXPECT_EQ(Fault({array, fill}), "");
  fill.range.begin = e.Argument(6);
  EXPECT_THAT(Fault({array, fill}), HasSubstr("bounds vary"));
}

TEST_F(Loops, EveryThreadReachesABarrier) {
  const Expr first = e.Less(e.Of(Builtin::kThread), e.Integer(1));
  EXPECT_THAT(Fault({Branch{first, {Barrier{}}}}), HasSubstr("inside a branch"));
}

}  // namespace
}  // namespace gradport
