#include "core/schedule/tensor_product.h"

#include <algorithm>
#include <utility>

#include "core/plan/cost_model.h"

namespace gradport {
namespace {

double CostOf(Expr factor) {
  double cost = 0;
  for (Expr expr : Subexpressions({factor}))
    cost += expr->kind == ExprKind::kLoad ? kTensorLoadCost : expr->op ? expr->op->cost : 0;
  return cost;
}

}  // namespace

bool ReadsRowVariable(Expr factor) {
  return std::ranges::any_of(Subexpressions({factor}), [](Expr expr) {
    return expr->kind == ExprKind::kRead && (expr->axes & kRowBit) != 0;
  });
}

std::optional<TensorProduct> AsTensorProduct(const Assign& assign, const Place& place) {
  const Expr value = assign.value;
  const auto fits = [](const Range& range) {
    return !range.varies() && range.extent <= kMaxRowArray;
  };
  if (place.around.size() != 1 || assign.mode != Assign::Mode::kReduce ||
      assign.op != ReduceOp::kSum || value->dtype != DType::kFloat64 ||
      !(IsMap(value, "multiply") || IsMap(value, "chain")) || assign.loops.size() != 2 ||
      !std::ranges::all_of(assign.loops, fits))
    return {};
  const bool across_rows = assign.reduced == kRowBit;
  Range m = assign.loops[0], other = assign.loops[1];
  if (!across_rows && assign.reduced != other.bit()) return {};

  Expr a = value->operands[0], b = value->operands[1];
  if ((a->axes & m.bit()) == 0) std::swap(a, b);
  if ((b->axes & m.bit()) != 0 || (a->axes & (across_rows ? other.bit() : kRowBit)) != 0) return {};
  // What the row has computed is in registers already, along m.
  if (across_rows &&
      std::pair(ReadsRowVariable(b), -other.extent) > std::pair(ReadsRowVariable(a), -m.extent)) {
    std::swap(a, b);
    std::swap(m, other);
  }
  const int64_t steps = CeilDiv(other.extent, kTensorQuad);
  const AxisMapping along_other{other.variable->number, kTensorQuad, 1,
                                across_rows ? RoundUp(steps, 2) : steps};
  return TensorProduct{
      .a = a,
      .b = b,
      .m = {m.variable->number, place.spare, kTensorQuad, CeilDiv(m.extent, place.spare)},
      .n = across_rows ? along_other : place.around[0],
      .k = across_rows ? place.around[0] : along_other};
}

PricedMapping MappingOf(const TensorProduct& product) {
  const auto& [a, b, m, n, k] = product;
  Mapping mapping = {m, n, {.loop = k.loop, .outer = false}};
  std::ranges::sort(mapping, {}, &AxisMapping::loop);
  const double each_octet = kTensorStepCost * static_cast<double>(CeilDiv(m.unroll, 2)) + CostOf(b);
  const double each_step =
      each_octet * static_cast<double>(n.unroll) / 2 +
      ((a->axes & kRowBit) != 0 ? CostOf(a) * static_cast<double>(m.unroll) : 0);
  return {mapping, each_step * static_cast<double>(k.unroll)};
}

}  // namespace gradport
