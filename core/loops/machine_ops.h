// Operations that appear in kernels but never in graphs, such as fused multiply-adds and bit
// shifts.
#pragma once

#include "core/graph/scalar_ops.h"

namespace gradport {

// a * b + c, rounded once.
inline constexpr ScalarOp kFma{.name = "fma", .arity = 3, .opencl = "fma($0, $1, $2)"};
// a * b + c, where the product is the chain rule's: see Chain in core/graph/builder.h.
inline constexpr ScalarOp kChainAdd{
    .name = "chain_add", .arity = 3, .opencl = "CHAIN_ADD($0, $1, $2)"};
inline constexpr ScalarOp kBitAnd{
    .name = "bit_and", .arity = 2, .types = TypeRule::kSame, .opencl = "$0 & $1"};
inline constexpr ScalarOp kBitXor{
    .name = "bit_xor", .arity = 2, .types = TypeRule::kSame, .opencl = "$0 ^ $1"};
inline constexpr ScalarOp kShiftRight{
    .name = "shift_right", .arity = 2, .types = TypeRule::kSame, .opencl = "$0 >> $1"};
// Rotates the bits of a scalar int32. The distance is any int64 that is not negative.
inline constexpr ScalarOp kRotateRight{
    .name = "rotate_right",
    .arity = 2,
    .types = TypeRule::kSame,
    .opencl = "(int)((uint)$0 >> ($1 & 31) | (uint)$0 << (-$1 & 31))"};
// The halves of a vector.
inline constexpr ScalarOp kLowHalf{.name = "low_half", .opencl = "$0.lo", .cost = 0};
inline constexpr ScalarOp kHighHalf{.name = "high_half", .opencl = "$0.hi", .cost = 0};
// Swaps a value between two threads of a warp. It gives the second operand as computed by the
// thread whose number is this one's xor the first operand. All of the warp's threads must reach it
// together. Only NVIDIA's cards have it.
inline constexpr ScalarOp kExchange{
    .name = "exchange", .arity = 2, .opencl = "exchange_$T($0, $1)"};
// Asks for the cache line of an element that will be loaded later. Only NVIDIA's cards have it.
inline constexpr ScalarOp kFetchLine{.name = "fetch_line", .opencl = "fetch_line(&$0)"};
// One step of a warp on its tensor cores; see core/codegen/tensor.cl. The operands are a slot of
// local memory, whether the product is the chain rule's, the factors and the totals. The result is
// a vector of the new totals.
inline constexpr ScalarOp kTensorStep8{.name = "tensor_step_8",
                                       .arity = 6,
                                       .opencl = "tensor_step_8(memory + $0, $1, $2, $3, $4, $5)"};
inline constexpr ScalarOp kTensorStep16{
    .name = "tensor_step_16",
    .arity = 9,
    .opencl = "tensor_step_16(memory + $0, $1, $2, $3, $4, $5, $6, $7, $8)"};

// How many totals a tensor step gives; 0 for any other operation.
inline int TotalsOf(const ScalarOp* op) {
  return op == &kTensorStep8 ? 2 : op == &kTensorStep16 ? 4 : 0;
}

}  // namespace gradport
