#include "core/plan/decode.h"

#include "core/loops/machine_ops.h"

namespace gradport {

ArrayType TypeOfWords(const ArrayType& type, Layout layout) {
  if (layout.form == Form::kPlain) return type;
  return {layout.form == Form::kFloat32 ? DType::kFloat32 : DType::kInt32,
          ShapeInWords(type.shape, layout)};
}

Expr LoadElement(Plan& plan, int buffer, Indices at) {
  ExprPool& exprs = plan.exprs;
  const Buffer& stored = plan.buffers[buffer];
  const DType dtype = stored.node.dtype();
  const Layout layout = stored.layout;
  if (!layout.packed) return exprs.Cast(exprs.Load(buffer, stored.type.dtype, at), dtype);

  const auto number = [&](int64_t n) { return exprs.Number({.integer = n}, DType::kInt32); };
  const auto apply = [&](const ScalarOp& op, Expr a, Expr b) {
    return exprs.Map(&op, DType::kInt32, {a, b});
  };
  const int bits = BitsOf(layout.form, dtype);
  const Expr first_bit = exprs.Multiply(at.back(), exprs.Integer(bits));
  at.back() = exprs.Divide(at.back(), exprs.Integer(ElementsInWord(layout)));
  const Expr word = exprs.Load(buffer, DType::kInt32, at);
  const Expr moved = plan.device.gpu_schedule
                         ? apply(kRotateRight, word, first_bit)
                         : apply(kShiftRight, word,
                                 exprs.Cast(exprs.Modulo(first_bit, exprs.Integer(kPackedWordBits)),
                                            DType::kInt32));
  Expr field = apply(kBitAnd, moved, number((1 << bits) - 1));
  if (layout.form == Form::kInt8 || layout.form == Form::kInt16) {
    const Expr sign = number(1 << (bits - 1));
    field = exprs.Map("subtract", DType::kInt32, {apply(kBitXor, field, sign), sign});
  }
  if (layout.form != Form::kBit || !plan.device.gpu_schedule) return exprs.Cast(field, dtype);
  // A GPU selects several times as fast as it converts.
  return exprs.OrZero(exprs.Cast(field, DType::kBool), exprs.Identity(ReduceOp::kProd, dtype));
}

}  // namespace gradport
