// The large products of blocks.h.

#include "absl/strings/str_format.h"
#include "core/graph/builder.h"
#include "core/graph/scalar_ops.h"
#include "core/plan/blocks.h"
#include "core/plan/elements.h"
#include "core/plan/indexing.h"
#include "core/plan/large_product.h"

namespace gradport {
namespace {

// Each element of a factor is wanted by many tiles, so a costly one is stored first.
Expr Factor(PlanBuilder& builder, ElementLowering& elements, Value factor, Indices at) {
  for (; IsRearrangement(factor); factor = factor->operands[0])
    at = OperandIndices(builder.exprs(), factor, at);
  if (builder.traits(factor).cost < kCostly) return elements.Lower(factor, at);
  return elements.Load(factor, at, "it is a costly factor of a large product");
}

// Adds the bounds that hold between whole loops of the kernel.
void AddBounds(const Band& band, const Indices& at, Band& bounds) {
  for (const auto& [axis, limit, offset] : band) {
    const auto is_loop = [](Expr index) {
      return index->kind == ExprKind::kAxis && index->number != kBatch;
    };
    if (is_loop(at[axis]) && is_loop(at[limit]))
      bounds.push_back({at[axis]->number, at[limit]->number, offset});
  }
}

}  // namespace

std::vector<BlockKernel> ProductKernels(PlanBuilder& builder, Value root, int buffer) {
  ExprPool& exprs = builder.exprs();
  const Value product = builder.traits(root).product;
  const Value terms = product->operands[0];
  const LargeProduct large = AsLargeProduct(product, builder.plan().device)
                                 .value();  // NOLINT(bugprone-unchecked-optional-access)

  Indices at(terms.rank());
  for (const auto& [axes, loop] : {std::pair{large.i_axes, kI},
                                   {large.j_axes, kJ},
                                   {large.k_axes, kK},
                                   {large.batch_axes, kBatch}}) {
    const Indices coordinates = exprs.Unflatten(exprs.Axis(loop), SizesAt(terms.shape(), axes));
    for (size_t k = 0; k < axes.size(); ++k) at[axes[k]] = coordinates[k];
  }
  const DeviceFacts& device = builder.plan().device;
  ElementLowering elements(builder, ElementLowering::kNoStages);
  BlockKernel block{.kind = BlockKernel::Kind::kProduct,
                    .batch = large.batch,
                    .m = large.m,
                    .n = large.n,
                    .k = large.k,
                    .a = Factor(builder, elements, large.a, at),
                    .b = Factor(builder, elements, large.b, at),
                    .total = exprs.Read(exprs.NewVariable(), product.dtype()),
                    .buffer = buffer,
                    .splits = SplitsOf(large, device)};
  for (int axis : OtherAxes(terms.rank(), large.k_axes)) block.indices.push_back(at[axis]);

  AddBounds(builder.traits(terms).band, at, block.band);
  AddBounds(builder.traits(root).band, block.indices, block.band);
  if (IsMap(terms, "chain") || !builder.traits(terms).band.empty()) {
    elements.Assume(large.a, at, block.a);
    elements.Assume(large.b, at, block.b);
    block.careful_term = elements.Compute(terms, at);
  }
  elements.Assume(product, block.indices, block.total);
  block.result = root == product ? block.total : elements.Compute(root, block.indices);
  if (builder.IsPartials(buffer)) block.indices.insert(block.indices.begin(), exprs.Axis(kSplit));
  return {block};
}

std::string Describe(const BlockKernel& block) {
  switch (block.kind) {
    case BlockKernel::Kind::kProduct:
      return absl::StrFormat("tiled product [%d, %d] @ [%d, %d]%s", block.m, block.k, block.k,
                             block.n, block.band.empty() ? "" : ", skipping structural zeros");
    case BlockKernel::Kind::kCholesky:
      return "Cholesky factors of the diagonal blocks";
    case BlockKernel::Kind::kPanel:
      return "Cholesky factor below a diagonal block";
    case BlockKernel::Kind::kSolve:
      return "solve with a diagonal block";
  }
  return "";
}

}  // namespace gradport
