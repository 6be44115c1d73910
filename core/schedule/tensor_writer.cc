#include "core/schedule/tensor_writer.h"

#include <algorithm>
#include <utility>

#include "core/loops/machine_ops.h"

namespace gradport {

TensorWriter::TensorWriter(Plan& plan, Emitter& out, WorkGroup& threads, int64_t group_size,
                           const std::map<const Assign*, TensorProduct>& products, Sampler sample)
    : device_(plan.device),
      exprs_(plan.exprs),
      out_(out),
      threads_(threads),
      group_size_(group_size),
      products_(products),
      sample_(std::move(sample)) {}

TensorWriter::Position TensorWriter::At(const AxisMapping& axis, int64_t step) {
  return {axis, exprs_.Add(threads_.Coordinate(axis), exprs_.Integer(step * axis.threads)),
          (step + 1) * axis.threads};
}

Expr TensorWriter::ValueOrZero(const Assign& assign, Expr factor, const Position& a,
                               const Position& b) {
  const auto [value, in_range] = sample_(assign, factor, a, b);
  return out_.Emit(exprs_.OrZero(in_range, value));
}

// The cache would serve the fragments of b slowly, so a tile of it goes through local memory. The
// forward and the reverse product share that.
void TensorWriter::StartTile(const Loop& loop, Expr distance) {
  if (products_.empty()) return;
  scratch_slot_ = exprs_.Integer(threads_.slots_in_use());
  threads_.Allocate(DType::kFloat64, 2 * group_size_);
  std::map<std::pair<Expr, int64_t>, Let> tiles;
  Stores stores;
  ForEachAssign(loop.body, [&](const Assign& assign, auto) {
    const auto product = products_.find(&assign);
    if (product == products_.end() || ReadsRowVariable(product->second.b)) return;
    const auto& [a, b, m, n, k] = product->second;
    const Range& columns = assign.loops[(n.loop == kRowLoop ? k : n).loop - kFirstOwnLoop];
    ExprPool::Replacements renamed = {{columns.variable, exprs_.Axis(kFirstOwnLoop)}};
    const auto [tile, added] = tiles.try_emplace({exprs_.Substitute(b, renamed), columns.extent});
    if (added) {
      FetchAhead(assign, columns, distance);
      tile->second = CopyToLocal(assign, columns, stores);
    }
    local_tiles_[&assign] = tile->second;
  });
  threads_.Synchronize();
  for (const auto& [place, value] : stores) out_.Set(place, value);
  threads_.Synchronize();
}

Let TensorWriter::CopyToLocal(const Assign& assign, const Range& columns, Stores& stores) {
  const Position row = At({kRowLoop, kTensorTileRows}, 0);
  const int64_t threads = group_size_ / kTensorTileRows;
  const AxisMapping across{columns.variable->number, threads, kTensorTileRows,
                           CeilDiv(RoundUp(columns.extent, kTensorSide), threads)};
  Let tile = threads_.Allocate(DType::kFloat64, kTensorTileRows * across.tile());
  for (int64_t step = 0; step < across.unroll; ++step) {
    const Position column = At(across, step);
    const Expr value = ValueOrZero(assign, products_.at(&assign).b, row, column);
    stores.emplace_back(TileElement(tile, row.index, column.index), value);
  }
  return tile;
}

// So few warps fit on a compute unit that memory would stand idle while they compute. In a panel,
// each column of a tile is one cache line.
void TensorWriter::FetchAhead(const Assign& assign, const Range& columns, Expr distance) {
  const AxisMapping across{columns.variable->number, group_size_, 1,
                           CeilDiv(columns.extent, group_size_)};
  for (Expr load : Subexpressions({products_.at(&assign).b})) {
    if (device_.nvidia_capability == 0 || load->kind != ExprKind::kLoad) continue;
    for (int64_t step = 0; step < across.unroll; ++step) {
      const Expr ahead = sample_(assign, load, {{kRowLoop}, distance}, At(across, step)).value;
      out_.Declare(
          exprs_.Map(&kFetchLine, DType::kInt32, {out_.ElementOf(ahead->number, ahead->operands)}));
    }
  }
}

// Half a warp reads rows 0, 1, 4 and 5 of four columns, or four rows of those columns. Twisting the
// row by the column's bits puts both patterns in different banks.
Expr TensorWriter::TileElement(const Let& tile, Expr row, Expr column) {
  const auto bits = [&](int64_t mask) {
    return exprs_.Map(&kBitAnd, DType::kInt64, {column, exprs_.Integer(mask)});
  };
  const Expr twist = exprs_.Add(exprs_.Multiply(bits(1), exprs_.Integer(8)), bits(6));
  return out_.Element(tile, exprs_.Add(exprs_.Multiply(column, exprs_.Integer(kTensorTileRows)),
                                       exprs_.Map(&kBitXor, DType::kInt64, {row, twist})));
}

// A thread gets the totals of columns 2q and 2q + 1, which stand for steps q and q + 4 along n.
Expr TensorWriter::FragmentOfB(const Assign& assign, int64_t step, int64_t octet) {
  const auto& [a, b, m, n, k] = products_.at(&assign);
  const Expr odd = threads_.Coordinate({.threads = 2, .thread_stride = kTensorQuad});
  const Expr q = threads_.Coordinate({.threads = kTensorQuad, .thread_stride = kTensorSide});
  const Expr in_octet = exprs_.Add(q, exprs_.Multiply(odd, exprs_.Integer(kTensorQuad)));
  const Position along_k = At(k, step);
  const Position along_n{n, exprs_.Add(in_octet, exprs_.Integer(octet * kTensorSide)),
                         (octet + 1) * kTensorSide};
  const auto tile = local_tiles_.find(&assign);
  if (tile == local_tiles_.end()) return ValueOrZero(assign, b, along_k, along_n);
  return out_.Declare(k.loop == kRowLoop ? TileElement(tile->second, along_k.index, along_n.index)
                                         : TileElement(tile->second, along_n.index, along_k.index));
}

void TensorWriter::Multiply(const Assign& assign, const std::vector<Expr>& totals) {
  const auto& [a, b, m, n, k] = products_.at(&assign);
  const Expr chain = exprs_.Number({.integer = IsMap(assign.value, "chain")}, DType::kBool);
  for (int64_t step = 0; step < k.unroll; ++step) {
    for (int64_t octet = 0; octet < n.unroll / 2; ++octet) {
      const Expr of_b = FragmentOfB(assign, step, octet);
      for (int64_t first = 0; first < m.unroll; first += 2) {
        Indices operands = {scratch_slot_, chain}, own;
        for (int64_t i = first; i < std::min(first + 2, m.unroll); ++i) {
          operands.push_back(ValueOrZero(assign, a, At(k, step), At(m, i)));
          for (int64_t j : {2 * octet, 2 * octet + 1})
            own.push_back(totals[m.loop < n.loop ? i * n.unroll + j : j * m.unroll + i]);
        }
        operands.push_back(of_b);
        operands.insert(operands.end(), own.begin(), own.end());
        const ScalarOp* op = own.size() == 2 ? &kTensorStep8 : &kTensorStep16;
        SetLanes(own, out_.Declare(exprs_.Map(op, DType::kFloat64, operands)));
      }
    }
  }
}

void TensorWriter::SetLanes(absl::Span<const Expr> variables, Expr vector) {
  if (variables.size() == 1) return out_.Set(variables[0], vector);
  const size_t half = variables.size() / 2;
  SetLanes(variables.first(half), exprs_.Map(&kLowHalf, vector->dtype, {vector}));
  SetLanes(variables.last(half), exprs_.Map(&kHighHalf, vector->dtype, {vector}));
}

}  // namespace gradport
