// Writes the products of tensor_product.h into a kernel of the GPU schedule.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "core/schedule/tensor_product.h"
#include "core/schedule/work_group.h"

namespace gradport {

class TensorWriter {
 public:
  // A thread's position along an axis, within the tile. `index` is below `reach` in every thread.
  struct Position {
    AxisMapping axis;
    Expr index = nullptr;
    int64_t reach = 0;
  };
  // A planned expression, evaluated at the requested position or, if that is out of range, at the
  // nearest one in range. `in_range` says which, and is null if it is always the requested one.
  struct Sample {
    Expr value = nullptr, in_range = nullptr;
  };
  using Sampler = std::function<Sample(const Assign&, Expr, const Position&, const Position&)>;

  TensorWriter(Plan& plan, Emitter& out, WorkGroup& threads, int64_t group_size,
               const std::map<const Assign*, TensorProduct>& products, Sampler sample);

  // Call this at the start of the body of the loop over rows. The next tile starts `distance` rows
  // later.
  void StartTile(const Loop& loop, Expr distance);

  // Adds this tile's part to the totals, which are in the order of the assignment's iterations.
  void Multiply(const Assign& assign, const std::vector<Expr>& totals);

 private:
  using Stores = std::vector<std::pair<Expr, Expr>>;

  Position At(const AxisMapping& axis, int64_t step);
  Expr ValueOrZero(const Assign& assign, Expr factor, const Position& a, const Position& b);
  Let CopyToLocal(const Assign& assign, const Range& columns, Stores& stores);
  void FetchAhead(const Assign& assign, const Range& columns, Expr distance);
  Expr TileElement(const Let& tile, Expr row, Expr column);
  Expr FragmentOfB(const Assign& assign, int64_t step, int64_t octet);
  void SetLanes(absl::Span<const Expr> variables, Expr vector);

  const DeviceFacts& device_;
  ExprPool& exprs_;
  Emitter& out_;
  WorkGroup& threads_;
  const int64_t group_size_;
  const std::map<const Assign*, TensorProduct>& products_;
  const Sampler sample_;
  std::map<const Assign*, Let> local_tiles_;  // The tile of b, in local memory.
  Expr scratch_slot_ = nullptr;
};

}  // namespace gradport
