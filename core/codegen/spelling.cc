#include "core/codegen/spelling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/codegen/sources.h"
#include "core/loops/machine_ops.h"
#include "core/plan/plan.h"

namespace gradport {
namespace {

// OpenCL's vector comparisons give -1 for true, in the operands' width.
std::string AsBool(absl::string_view test, bool vector) {
  return vector ? absl::StrCat("-convert_long8(", test, ")") : std::string(test);
}

std::string FloatLiteral(double value, DType dtype) {
  const absl::string_view cast = dtype == DType::kFloat32 ? "(float)" : "(double)";
  if (std::isnan(value)) return absl::StrCat("(", cast, "NAN)");
  if (std::isinf(value)) return absl::StrCat("(", cast, value < 0 ? "-" : "", "INFINITY)");
  std::string text = absl::StrFormat("%.17g", value);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (dtype == DType::kFloat32) text += "f";
  return std::signbit(value) ? absl::StrCat("(", text, ")") : text;
}

std::string IntegerLiteral(int64_t value, DType dtype) {
  const absl::string_view suffix = dtype == DType::kInt64 ? "L" : "";
  // The lowest integer has no literal.
  if (value < 0) return absl::StrCat("(", value + 1, suffix, " - 1)");
  return absl::StrCat(value, suffix);
}

std::string QuotientText(Expr expr, const std::vector<std::string>& operands) {
  const bool vector = expr->lanes > 1, divides = expr->kind == ExprKind::kDivide;
  const Expr by = expr->operands[1];
  if (const uint64_t power = by->constant.integer; IsLiteral(by) && std::has_single_bit(power)) {
    return divides ? absl::StrCat(operands[0], " >> ", std::countr_zero(power))
                   : absl::StrCat(operands[0], " & ", power - 1, "L");
  }
  // Unsigned division is cheaper. NVIDIA's compiler fails on it for whole vectors.
  const std::string quotient =
      absl::StrFormat("(long)((ulong)%1$s%2$s %3$s (ulong)%4$s%2$s)", operands[0],
                      vector ? ".s#" : "", divides ? "/" : "%", operands[1]);
  return vector ? Lanes(DType::kInt64, quotient) : quotient;
}

std::string MapText(Expr expr, std::vector<std::string> operands, bool avoid_branches,
                    Needs& needs) {
  const ScalarOp& op = *expr->op;
  const bool vector = expr->lanes > 1;
  const DType given = expr->operands.back()->dtype;
  const std::string result_type = TypeName(expr->dtype, expr->lanes);
  needs.has_chains |= op.name == "chain" || &op == &kChainAdd;
  if (&op == &kExchange) needs.files.insert("exchange.cl");
  if (TotalsOf(&op) > 0) {
    needs.files.insert("tensor.cl");
    needs.has_chains |= expr->operands[1]->constant.integer != 0;
  }

  if (op.name == "cast") {
    if (expr->dtype == DType::kBool) return AsBool(absl::StrCat(operands[0], " != 0"), vector);
    const bool saturate = IsInteger(expr->dtype) && given != DType::kBool;
    return Converted(result_type + (saturate ? "_sat" : ""), operands[0]);
  }
  if (op.types == TypeRule::kSelect && vector) {
    // A vector's test must be as wide as its choices, and have its top bit set.
    operands[0] =
        Converted(ByteSize(given) == 4 ? "int8" : "long8", absl::StrCat("-", operands[0]));
  }
  std::string form(!IsFloat(given) && !op.opencl_for_integers.empty() ? op.opencl_for_integers
                                                                      : op.opencl);
  if (avoid_branches && given == DType::kFloat64 && !op.opencl_without_branches.empty())
    form = std::string(op.opencl_without_branches);
  if (&op == &kFetchLine) needs.files.insert("prefetch.cl");
  if (vector) form = WithVectorCalls(form);
  std::set<std::string> called = CalledFunctions(form);
  // Device functions take float64.
  const bool widen = given == DType::kFloat32 && !called.empty();
  needs.device_functions.merge(called);
  const std::string type = TypeName(widen ? DType::kFloat64 : given, expr->lanes);
  std::vector<std::pair<std::string, std::string>> holes = {{"$T", type}};
  for (size_t k = 0; k < operands.size(); ++k)
    holes.emplace_back(absl::StrCat("$", k), widen ? Converted(type, operands[k]) : operands[k]);
  const std::string text = absl::StrReplaceAll(form, holes);
  if (op.types == TypeRule::kComparison || op.types == TypeRule::kPredicate)
    return AsBool(text, vector);
  return widen ? Converted(result_type, text) : text;
}

// The name of a function that does the operation.
std::string FunctionFor(Expr expr, Needs& needs) {
  std::vector<std::string> operands, parameters;
  for (Expr operand : expr->operands) {
    operands.push_back(absl::StrCat("x", operands.size()));
    parameters.push_back(absl::StrCat(TypeName(operand->dtype, expr->lanes), " ", operands.back()));
  }
  const std::string type = TypeName(expr->dtype, expr->lanes);
  std::string name = absl::StrCat(expr->op->name, "_of_", type);
  needs.definitions.insert(absl::StrCat("\n__attribute__((noinline))\n", type, " ", name, "(",
                                        absl::StrJoin(parameters, ", "), ") { return ",
                                        MapText(expr, operands, false, needs), "; }\n"));
  return name;
}

}  // namespace

void Needs::Add(const Needs& more) {
  files.insert(more.files.begin(), more.files.end());
  device_functions.insert(more.device_functions.begin(), more.device_functions.end());
  definitions.insert(more.definitions.begin(), more.definitions.end());
  has_chains |= more.has_chains;
  repeatable &= more.repeatable;
}

std::string TypeName(DType dtype, int lanes) {
  if (lanes == 1) return dtype == DType::kBool ? "int" : StoredTypeName(dtype);
  return absl::StrCat(dtype == DType::kBool ? "long" : StoredTypeName(dtype), lanes);
}

std::string StoredTypeName(DType dtype) {
  constexpr const char* kNames[] = {"uchar", "int", "long", "float", "double"};
  return kNames[static_cast<int>(dtype)];
}

std::string WordTypeName(const Buffer& buffer) {
  const Form form = buffer.layout.packed ? Form::kPlain : buffer.layout.form;
  if (form == Form::kUint8) return "uchar";
  if (form == Form::kInt8) return "char";
  return form == Form::kInt16 ? "short" : StoredTypeName(buffer.type.dtype);
}

std::string Converted(absl::string_view type, absl::string_view value) {
  return absl::StrCat("convert_", type, "(", value, ")");
}

std::string LiteralText(const Constant& constant, DType dtype) {
  return IsFloat(dtype) ? FloatLiteral(constant.real, dtype)
                        : IntegerLiteral(constant.integer, dtype);
}

std::string Lanes(DType dtype, absl::string_view pattern) {
  std::vector<std::string> lanes(kLanes, std::string(pattern));
  for (int lane = 0; lane < kLanes; ++lane)
    std::ranges::replace(lanes[lane], '#', static_cast<char>('0' + lane));
  return absl::StrCat("(", TypeName(dtype, kLanes), ")(", absl::StrJoin(lanes, ", "), ")");
}

std::string OperationText(Expr expr, std::vector<std::string> operands,
                          const ScheduledKernel& kernel, Needs& needs) {
  if (expr->kind != ExprKind::kMap) return QuotientText(expr, operands);
  if (!kernel.calls_out || !IsLongFunction(expr))
    return MapText(expr, std::move(operands), kernel.avoids_branches, needs);
  return absl::StrCat(FunctionFor(expr, needs), "(", absl::StrJoin(operands, ", "), ")");
}

}  // namespace gradport
