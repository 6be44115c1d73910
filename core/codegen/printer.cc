#include "core/codegen/printer.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/codegen/sources.h"
#include "core/loops/machine_ops.h"

namespace gradport {
namespace {

using Mode = Assign::Mode;

class KernelPrinter {
 public:
  KernelPrinter(const Plan& plan, const Kernel& kernel, const ScheduledKernel& scheduled,
                Needs& needs)
      : plan_(plan), kernel_(kernel), scheduled_(scheduled), needs_(needs) {}

  Launch Print() {
    const std::optional<Template>& algorithm = scheduled_.algorithm;
    if (algorithm) names_.insert(algorithm->names.begin(), algorithm->names.end());
    Print(scheduled_.body);
    if (algorithm) {
      needs_.has_chains |= algorithm->has_chains;
      Line("const int thread = get_local_id(0);");
      Include(*algorithm, algorithm->file);
    }
    launch_.code = absl::StrCat("(", Arguments(), ") {\n");
    if (plan_.device.launched_idly) launch_.code += "  if (first_group < 0) return;\n";
    if (local_slots_ > 0) {
      absl::StrAppend(&launch_.code, "  local double memory[", local_slots_,
                      "] __attribute__((aligned(16)));\n");
    }
    absl::StrAppend(&launch_.code, pointers_, body_, "}\n");
    return std::move(launch_);
  }

 private:
  template <typename... Pieces>
  void Line(const Pieces&... pieces) {
    absl::StrAppend(&body_, std::string(2 * depth_, ' '), pieces..., "\n");
  }

  void Open(absl::string_view header) {
    Line(header, header.empty() ? "{" : " {");
    ++depth_;
  }

  void Close() {
    --depth_;
    Line("}");
  }

  // Arguments.

  std::string ParameterName(KernelParameter parameter) {
    const size_t number = absl::c_find(launch_.parameters, parameter) - launch_.parameters.begin();
    if (number == launch_.parameters.size()) launch_.parameters.push_back(parameter);
    return number < kMaxDirectParameters
               ? absl::StrCat("p", number)
               : absl::StrCat("more[", number - kMaxDirectParameters, "]");
  }

  std::string PointerType(int buffer) const {
    return absl::StrCat("global ", absl::c_linear_search(kernel_.writes, buffer) ? "" : "const ",
                        WordTypeName(plan_.buffers[buffer]), "*");
  }

  std::string Pointer(int buffer) {
    const auto [entry, added] =
        pointer_names_.emplace(buffer, absl::StrCat("b", pointer_names_.size()));
    if (!added) return entry->second;
    if (plan_.buffers[buffer].resident) {
      launch_.resident.push_back(buffer);
      return entry->second;
    }
    const std::string pointer =
        absl::StrCat("(", PointerType(buffer), ")(",
                     absl::c_linear_search(kernel_.writes, buffer) ? "out" : "in", " + ",
                     ParameterName({.offset_of = buffer}), ")");
    // Hundreds of pointers that all live from the start take long to fit into registers.
    if (launch_.parameters.size() > kMaxDirectParameters)
      return entry->second = "(" + pointer + ")";
    absl::StrAppend(&pointers_, "  ", PointerType(buffer), " ", entry->second, " = ", pointer,
                    ";\n");
    return entry->second;
  }

  std::string Arguments() const {
    // No kernel reads through `in` what it writes through `out`, so both may be restrict.
    std::string text =
        "long first_group, global const char* restrict in, global char* restrict out";
    for (int buffer : launch_.resident)
      absl::StrAppend(&text, ",\n    ", PointerType(buffer), " restrict ",
                      pointer_names_.at(buffer));
    for (size_t k = 0; k < std::min(launch_.parameters.size(), kMaxDirectParameters); ++k)
      absl::StrAppend(&text, k % 8 == 0 ? ",\n    " : ", ", "long p", k);
    if (launch_.parameters.size() > kMaxDirectParameters)
      text += ", global const long* restrict more";
    return text;
  }

  // Expressions.

  // Variables are named in order, so that equal kernels have equal text.
  const std::string& NameOf(int variable) {
    return names_.try_emplace(variable, absl::StrCat("v", names_.size())).first->second;
  }

  std::string ConstantText(Expr expr) {
    const Constant& constant = expr->constant;
    if (!constant.from_shape) return LiteralText(constant, expr->dtype);
    const bool real = IsFloat(expr->dtype);
    std::string bits = ParameterName(
        {real ? std::bit_cast<int64_t>(constant.real) : constant.integer, -1, expr->number});
    if (expr->dtype == DType::kInt64) return bits;
    return Converted(TypeName(expr->dtype), real ? absl::StrCat("as_double(", bits, ")") : bits);
  }

  // As an operand with `lanes` lanes.
  std::string Operand(Expr expr, int lanes = 1) {
    const bool compound = expr->kind != ExprKind::kConstant && expr->kind != ExprKind::kRead;
    std::string text = compound ? absl::StrCat("(", Text(expr), ")") : Text(expr);
    if (lanes <= expr->lanes) return text;
    return absl::StrCat("((", TypeName(expr->dtype, lanes), ")(", text, "))");
  }

  std::string ElementText(Expr element) {
    const bool load = element->kind == ExprKind::kLoad;
    std::string array = load ? Pointer(element->number) : NameOf(element->number);
    if (element->operands.empty()) return array;
    const Expr position = element->operands[0];
    if (position->lanes > 1) {
      const bool of_vectors = !load && vector_arrays_.contains(element->number);
      return Lanes(element->dtype,
                   absl::StrCat(array, "[", Operand(position), of_vectors ? ".s#].s#" : ".s#]"));
    }
    if (!load || element->lanes == 1) return absl::StrCat(array, "[", Text(position), "]");
    return Converted(TypeName(element->dtype, kLanes),
                     absl::StrCat("vload8(0, ", array, " + ", Operand(position), ")"));
  }

  std::string Text(Expr expr) {
    // By Builtin.
    constexpr const char* kBuiltins[] = {"first_group + get_group_id(0)", "get_local_id(0)",
                                         "(long8)(0, 1, 2, 3, 4, 5, 6, 7)"};
    if (expr->kind == ExprKind::kConstant) return ConstantText(expr);
    if (expr->kind == ExprKind::kBuiltin) return kBuiltins[expr->number];
    if (expr->kind == ExprKind::kLoad || expr->kind == ExprKind::kRead) return ElementText(expr);
    std::vector<std::string> operands;
    const int lanes = TotalsOf(expr->op) > 0 ? 1 : expr->lanes;
    for (Expr operand : expr->operands) operands.push_back(Operand(operand, lanes));
    return OperationText(expr, std::move(operands), scheduled_, needs_);
  }

  // Statements.

  void Print(const Block& block) {
    for (const Statement& statement : block)
      std::visit([&](const auto& alternative) { Print(alternative); }, statement);
  }

  void Print(const Let& let) {
    const std::string type = TypeName(let.dtype, let.lanes);
    if (let.slot) {
      names_[let.variable] = absl::StrCat("((local ", type, "*)(memory + ", *let.slot, "))");
      local_slots_ = std::max(local_slots_, *let.slot + let.shape[0]);
    } else if (!let.shape.empty()) {
      if (let.lanes > 1) vector_arrays_.insert(let.variable);
      Line(type, " ", NameOf(let.variable), "[", let.shape[0], "];");
    } else {
      const std::string initial = Value(let.initial, let.lanes);
      Line(type, " ", NameOf(let.variable), " = ", initial, ";");
    }
  }

  std::string Value(Expr expr, int lanes) {
    return lanes > expr->lanes ? Operand(expr, lanes) : Text(expr);
  }

  // An assignment to one element.
  std::string Update(const Assign& assign, absl::string_view element, absl::string_view value) {
    if (assign.mode != Mode::kAtomicAdd)
      return absl::StrCat(element, assign.mode == Mode::kSet ? " = " : " += ", value, ";");
    needs_.files.insert("atomics.cl");
    needs_.repeatable &= !IsFloat(assign.value->dtype);
    return absl::StrCat("ADD_", TypeName(assign.value->dtype),
                        assign.destination->kind == ExprKind::kLoad ? "(global, &" : "(local, &",
                        element, ", ", value, ");");
  }

  void Print(const Assign& assign) {
    const Expr destination = assign.destination;
    const std::string value = Value(assign.value, destination->lanes);
    const std::string guard = assign.guard != nullptr ? Text(assign.guard) : "";
    if (destination->kind == ExprKind::kRead || destination->lanes == 1) {
      return Line(guard.empty() ? "" : absl::StrCat("if (", guard, ") "),
                  Update(assign, Text(destination), value));
    }
    const std::string pointer = Pointer(destination->number),
                      address = Text(destination->operands[0]);
    if (destination->operands[0]->lanes == 1) {
      const std::string type = StoredTypeName(destination->dtype);
      if (IsLiteral(assign.guard) && assign.guard->constant.integer == kLanes)
        return Line("vstore8(", Converted(type + "8", value), ", 0, ", pointer, " + ", address,
                    ");");
      needs_.files.insert("stores.cl");
      return Line("store_", type, "(", Converted(type + "8", value), ", ", guard, ", ", pointer,
                  " + ", address, ");");
    }
    Open("");
    Line(TypeName(destination->dtype == DType::kBool ? DType::kInt64 : destination->dtype),
         " value[8];");
    Line("long address[8];");
    Line("vstore8(", value, ", 0, value);");
    Line("vstore8(", address, ", 0, address);");
    Line("for (int lane = 0; lane < ", guard, "; ++lane) ",
         Update(assign, pointer + "[address[lane]]", "value[lane]"));
    Close();
  }

  void Print(const Loop& loop) {
    const Range& range = loop.range;
    const std::string begin = range.begin != nullptr ? Text(range.begin) : "0";
    const std::string end = Text(range.end), step = range.step != nullptr ? Text(range.step) : "1";
    const std::string i = NameOf(range.variable->number);
    if (loop.keep_rolled) Line("#pragma unroll 1");
    Open(absl::StrCat("for (long ", i, " = ", begin, "; ", i, " < ", end, "; ", i, " += ", step,
                      ")"));
    Print(loop.body);
    Close();
  }

  void Print(const Branch& branch) {
    Open(absl::StrCat("if (", Text(branch.test), ")"));
    Print(branch.body);
    Close();
  }

  void Print(const Barrier& /*barrier*/) { Line("barrier(CLK_LOCAL_MEM_FENCE);"); }

  void Include(const Template& algorithm, absl::string_view file) {
    auto constants = algorithm.constants;
    constants.emplace_back("$REAL", TypeName(algorithm.dtype));
    const std::string text =
        absl::StrReplaceAll(OpenClFile(absl::StrCat("blocks/", file, ".cl")), constants);
    for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
      absl::string_view name = absl::StripLeadingAsciiWhitespace(line);
      if (!absl::ConsumePrefix(&name, "@")) {
        Line(line);
      } else if (auto hole = algorithm.holes.find(std::string(name));
                 hole != algorithm.holes.end()) {
        Open("");
        Print(hole->second);
        Close();
      } else {
        Include(algorithm, name);
      }
    }
  }

  const Plan& plan_;
  const Kernel& kernel_;
  const ScheduledKernel& scheduled_;
  Needs& needs_;
  Launch launch_;
  std::string pointers_, body_;
  size_t depth_ = 1;
  int64_t local_slots_ = 0;
  absl::flat_hash_map<int, std::string> names_, pointer_names_;
  std::set<int> vector_arrays_;
};

}  // namespace

Launch PrintKernel(const Plan& plan, const Kernel& kernel, const ScheduledKernel& scheduled,
                   Needs& needs) {
  return KernelPrinter(plan, kernel, scheduled, needs).Print();
}

}  // namespace gradport
