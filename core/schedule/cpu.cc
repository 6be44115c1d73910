// The CPU schedule of schedule.h.

#include <algorithm>
#include <map>

#include "core/plan/cost_model.h"
#include "core/schedule/emitter.h"
#include "core/schedule/schedule.h"
#include "core/schedule/work.h"

namespace gradport {
namespace {

using Mode = Assign::Mode;

bool VariesWithRow(Expr expr) { return (expr->axes & kRowBit) != 0; }

// True for the row plus something that is the same in every lane.
bool StepsWithRow(Expr index) {
  if (!IsMap(index, "add")) return index->kind == ExprKind::kAxis && index->number == kRowLoop;
  const Expr a = index->operands[0], b = index->operands[1];
  return !VariesWithRow(a) ? StepsWithRow(b) : !VariesWithRow(b) && StepsWithRow(a);
}

class CpuKernel {
 public:
  CpuKernel(Plan& plan, const RowKernel& kernel)
      : plan_(plan),
        exprs_(plan.exprs),
        kernel_(kernel),
        chunk_rows_(ChunkRows()),
        chunks_(std::max<int64_t>(1, CeilDiv(kernel.rows, chunk_rows_))),
        out_(plan, [this](Expr expr) { return Access(expr); }) {}

  ScheduledKernel Write() {
    chunk_ = group_ = out_.Emit(exprs_.Of(Builtin::kGroup));
    Write(kernel_.body);
    return {.body = out_.Take(), .groups = chunks_ * kernel_.parts, .avoids_branches = true};
  }

 private:
  // Chunks are worth a thread's start, and worth their copy of each scatter's destination.
  int64_t ChunkRows() const {
    int64_t steps_per_row = 1;
    int64_t rows =
        CeilDiv(kernel_.rows * kernel_.parts, RoundsOf(plan_, kernel_) * plan_.device.round());
    ForEachAssign(kernel_.body, [&](const Assign& assign, absl::Span<const Loop* const> around) {
      const int64_t steps = IterationsOf(SharedRanges(around)) * IterationsOf(assign.loops);
      if (!around.empty()) steps_per_row = std::max(steps_per_row, steps);
      if (assign.mode == Mode::kScatter) rows = std::max(rows, 2 * DestinationSize(assign) / steps);
    });
    return RoundUp(std::max(rows, CeilDiv(kLeastChunkSteps, steps_per_row)), kLanes);
  }

  void Write(const Block& block) {
    for (const Statement& statement : block) {
      if (const auto* let = statement.as<Let>()) Declare(*let);
      if (const auto* assign = statement.as<Assign>()) Write(*assign);
      if (const auto* loop = statement.as<Loop>()) Write(*loop);
    }
  }

  void Write(const Loop& loop) {
    if (loop.range.bit() == kRowBit) return WriteRows(loop);
    const size_t depth = out_.depth();
    if (loop.range.bit() == BitOf(kPartLoop)) {
      const Expr parts = exprs_.Argument(kernel_.parts);
      out_.Bind(loop.range.variable, out_.Emit(exprs_.Modulo(group_, parts)));
      chunk_ = out_.Emit(exprs_.Divide(group_, parts));
    } else {
      Open(loop.range, true);
    }
    Write(loop.body);
    out_.CloseTo(depth);
  }

  void WriteRows(const Loop& loop) {
    const std::vector<const Assign*> partials = PartialsOf(kernel_);
    for (const Assign* assign : partials) StartPartials(*assign);
    const Expr begin = exprs_.Multiply(chunk_, exprs_.Argument(chunk_rows_));
    const Expr end =
        exprs_.Min(exprs_.Add(begin, exprs_.Argument(chunk_rows_)), exprs_.Argument(kernel_.rows));
    first_row_ = out_.OpenLoop({begin, end}, exprs_.Integer(kLanes));
    count_ = out_.Emit(exprs_.Min(exprs_.Map("subtract", DType::kInt64, {end, first_row_}),
                                  exprs_.Integer(kLanes)));
    const Expr lane = exprs_.Of(Builtin::kLane);
    valid_ = out_.Emit(exprs_.Less(lane, count_));
    out_.Bind(loop.range.variable, out_.Emit(exprs_.Add(first_row_, exprs_.OrZero(valid_, lane))));
    lanes_ = kLanes;
    Write(loop.body);
    out_.Close();
    for (const Assign* assign : partials) {
      if (accumulators_.contains(assign)) FinishPartials(*assign);
    }
  }

  void Open(const Range& range, bool keep_rolled = false) {
    out_.Bind(range.variable,
              out_.OpenLoop(BoundsOf(plan_, range, first_row_, kLanes), nullptr, keep_rolled));
  }

  // Variables.

  void Declare(const Let& let) {
    const Let array =
        out_.DeclareArray({.dtype = let.dtype, .shape = {Elements(let.shape)}, .lanes = lanes_});
    variables_[let.variable] = {array, let.shape};
    if (let.initial != nullptr) Fill(array, let.initial);
  }

  void Fill(const Let& array, Expr value) {
    out_.Set(out_.Element(array, out_.OpenLoop({.end = exprs_.Integer(array.shape[0])})), value);
    out_.Close();
  }

  // Lane 0's address, if the other lanes follow it in memory; otherwise null.
  Expr ContiguousStart(int buffer, const Indices& indices) {
    if (std::ranges::count_if(indices, VariesWithRow) != 1) return nullptr;
    const auto axis = std::ranges::find_if(indices, VariesWithRow) - indices.begin();
    const Shape& shape = plan_.buffers[buffer].type.shape;
    const bool contiguous = plan_.buffers[buffer].layout.panel > 1
                                ? indices[0] == exprs_.Axis(kRowLoop)
                                : StepsWithRow(indices[axis]) &&
                                      Elements(Shape(shape.begin() + axis + 1, shape.end())) == 1;
    if (!contiguous) return nullptr;
    ExprPool::Replacements lane_zero = {{exprs_.Axis(kRowLoop), first_row_}};
    return exprs_.Substitute(AddressOf(plan_, buffer, indices), lane_zero);
  }

  // The scheduled form of an element of a buffer or a planned variable; otherwise null.
  Expr Access(Expr expr) {
    if (expr->kind == ExprKind::kLoad) {
      const Expr start = ContiguousStart(expr->number, expr->operands);
      return start != nullptr ? exprs_.Load(expr->number, expr->dtype, {out_.Emit(start)}, kLanes)
                              : out_.ElementOf(expr->number, expr->operands);
    }
    if (expr->kind != ExprKind::kRead || !variables_.contains(expr->number)) return nullptr;
    const auto& [array, shape] = variables_.at(expr->number);
    return out_.Element(array, exprs_.Flatten(expr->operands, shape));
  }

  // Assignments.

  void Write(const Assign& assign) {
    const size_t depth = out_.depth();
    for (const Range& range : assign.loops) {
      if ((assign.reduced & range.bit()) == 0) Open(range);
    }
    if ((assign.reduced & kRowBit) != 0) {
      Accumulate(assign);
    } else if (assign.mode == Mode::kReduce) {
      const bool resumes = (assign.reduced & kSharedBits) != 0;
      const Expr start =
          resumes ? Access(assign.destination) : exprs_.Identity(assign.op, assign.value->dtype);
      Deliver(assign, Reduce(assign, start), Mode::kSet);
    } else {
      Deliver(assign, out_.Emit(assign.value), assign.mode);
    }
    out_.CloseTo(depth);
  }

  Expr Reduce(const Assign& assign, Expr start) {
    const size_t depth = out_.depth();
    const Expr total = out_.Declare(start, lanes_);
    for (const Range& range : assign.loops) {
      if ((assign.reduced & range.bit()) != 0) Open(range);
    }
    out_.Set(total, out_.Accumulated(assign.op, total, assign.value));
    out_.CloseTo(depth);
    return total;
  }

  void Deliver(const Assign& assign, Expr value, Mode mode) {
    const Expr place = assign.destination;
    if (place->kind == ExprKind::kRead) return out_.Set(Access(place), value);
    if (lanes_ == 1) return out_.Set(Access(place), value, exprs_.Less(group_, exprs_.Integer(1)));
    Expr destination = Access(place);
    if (mode != Mode::kSet || destination->lanes == 1) {
      // Lanes may add to one place, so each needs an address of its own.
      const Expr address = out_.Emit(AddressOf(plan_, place->number, place->operands));
      destination = exprs_.Load(place->number, place->dtype, {out_.Declare(address, kLanes)});
    }
    out_.Set(destination, value, count_, mode);
  }

  // Results that a chunk keeps across its rows.

  int64_t DestinationSize(const Assign& assign) const {
    return plan_.buffers[assign.destination->number].node.elements();
  }

  // Element `position` of this chunk's row of partial results.
  Expr Partial(const Assign& assign, Expr position) {
    const Expr row = exprs_.Multiply(group_, exprs_.Size(DestinationSize(assign)));
    return exprs_.Load(assign.destination->number, assign.destination->dtype,
                       {out_.Emit(exprs_.Add(row, position))});
  }

  void StartPartials(const Assign& assign) {
    plan_.buffers[assign.destination->number].type.shape[0] = chunks_;
    const Expr identity = exprs_.Identity(assign.op, assign.value->dtype);
    if (assign.mode == Mode::kReduce && DestinationSize(assign) <= kMaxVectorAccumulators) {
      return Fill(
          accumulators_[&assign] = out_.DeclareArray(
              {.dtype = identity->dtype, .shape = {DestinationSize(assign)}, .lanes = kLanes}),
          identity);
    }
    out_.Set(Partial(assign, out_.OpenLoop({.end = exprs_.Size(DestinationSize(assign))})),
             identity);
    out_.Close();
  }

  void Accumulate(const Assign& assign) {
    const Expr position =
        exprs_.Flatten(absl::MakeConstSpan(assign.destination->operands).subspan(1),
                       plan_.buffers[assign.destination->number].node.shape());
    const bool in_vectors = accumulators_.contains(&assign);
    const Expr total =
        in_vectors ? out_.Element(accumulators_.at(&assign), position) : Partial(assign, position);
    const Expr start = in_vectors ? total : exprs_.Identity(assign.op, total->dtype);
    const Expr masked = exprs_.Map("where", total->dtype, {valid_, Reduce(assign, start), start});
    if (in_vectors) return out_.Set(total, masked);
    const Expr term = out_.CombineLanes(assign.op, masked);
    out_.Set(total, exprs_.Combine(assign.op, out_.Declare(total), term));
  }

  void FinishPartials(const Assign& assign) {
    const Expr i = out_.OpenLoop({.end = exprs_.Integer(DestinationSize(assign))}, nullptr, true);
    const Expr total = out_.CombineLanes(assign.op, out_.Element(accumulators_.at(&assign), i));
    out_.Set(Partial(assign, i), total);
    out_.Close();
  }

  struct Variable {
    Let array;
    Shape shape;  // As planned.
  };

  Plan& plan_;
  ExprPool& exprs_;
  const RowKernel& kernel_;
  const int64_t chunk_rows_, chunks_;
  Emitter out_;
  int lanes_ = 1;  // Of what is computed here: kLanes inside the loop over rows.
  Expr group_ = nullptr, chunk_ = nullptr;
  Expr first_row_ = nullptr;
  Expr count_ = nullptr, valid_ = nullptr;  // How many lanes have a row, and which.
  std::map<int, Variable> variables_;       // By planned number.
  std::map<const Assign*, Let> accumulators_;
};

}  // namespace

ScheduledKernel ScheduleForCpu(Plan& plan, const RowKernel& kernel) {
  return CpuKernel(plan, kernel).Write();
}

}  // namespace gradport
