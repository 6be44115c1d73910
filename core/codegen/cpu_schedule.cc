#include <algorithm>

#include "absl/strings/str_format.h"
#include "core/codegen/schedules.h"
#include "core/codegen/work.h"
#include "core/codegen/writer.h"

namespace gradport {
namespace {

using Goal = Stage::Goal;

// A stage with more accumulators adds each vector's lanes at once, to spare the stack.
constexpr int64_t kMaxVectorAccumulators = 512;

// True for the row plus something that is the same in every lane.
bool StepsWithRow(Expr index) {
  if (!IsMap(index, "add")) return index->kind == ExprKind::kAxis && index->number == 0;
  const Expr a = index->operands[0], b = index->operands[1];
  return (a->axes & kRowBit) == 0 ? StepsWithRow(b) : (b->axes & kRowBit) == 0 && StepsWithRow(a);
}

class CpuKernel {
 public:
  CpuKernel(Plan& plan, const Kernel& kernel, const RowKernel& work)
      : plan_(plan),
        exprs_(plan.exprs),
        work_(work),
        out_(plan, kernel, true, [this](Expr expr) { return PrintAccess(expr); }) {}

  Launch Write() {
    const int64_t chunk_rows = ChunkRows();
    const int64_t chunks = std::max<int64_t>(1, CeilDiv(work_.rows, chunk_rows));
    out_.Line("const long chunk = first_group + get_global_id(0);");
    chunk_ = out_.Symbol("chunk");
    for (int number : work_.stages) {
      const Stage& stage = plan_.stages[number];
      if (!stage.per_row) WriteStage(number);
      if (stage.goal == Goal::kAccumulate || stage.goal == Goal::kScatter) {
        plan_.buffers[stage.buffer].type.shape[0] = chunks;
        StartPartials(number);
      }
    }
    if (work_.rows == 0) return out_.Finish(1, 1);

    out_.Line(absl::StrFormat("const long end = min((chunk + 1) * %1$s, %2$s);",
                              out_.Print(exprs_.Argument(chunk_rows)),
                              out_.Print(exprs_.Argument(work_.rows))));
    out_.Open(absl::StrCat("for (long first = chunk * ", out_.Print(exprs_.Argument(chunk_rows)),
                           "; first < end; first += 8)"));
    out_.Line("const long count = min(end - first, 8L);");
    out_.Line("const long8 valid = (long8)(0, 1, 2, 3, 4, 5, 6, 7) < count;");
    out_.Line("const long8 row = first + (valid & (long8)(0, 1, 2, 3, 4, 5, 6, 7));");
    first_row_ = out_.Symbol("first");
    out_.Bind(exprs_.Axis(0), "row");
    for (int number : work_.stages) {
      if (plan_.stages[number].per_row) WriteStage(number);
    }
    out_.Close();
    for (int number : work_.stages) {
      if (HasVectorAccumulators(plan_.stages[number])) FinishPartials(number);
    }
    return out_.Finish(chunks, 1);
  }

 private:
  // Chunks are worth a thread's start, and worth their copy of each scatter's target.
  int64_t ChunkRows() const {
    constexpr int64_t kMinSteps = 1 << 15;
    int64_t steps_per_row = 1;
    int64_t rows = CeilDiv(work_.rows, RoundsOf(plan_, work_) * plan_.target.round());
    for (int number : work_.stages) {
      const Stage& stage = plan_.stages[number];
      int64_t steps = 1;
      for (const LoopAxis& axis : stage.axes) steps *= axis.extent;
      if (stage.per_row) steps_per_row = std::max(steps_per_row, steps);
      if (stage.goal == Goal::kScatter)
        rows = std::max(rows, 2 * plan_.buffers[stage.buffer].node.elements() / steps);
    }
    return RoundUp(std::max(rows, CeilDiv(kMinSteps, steps_per_row)), kLanes);
  }

  static bool HasVectorAccumulators(const Stage& stage) {
    return stage.goal == Goal::kAccumulate &&
           Elements(stage.kept_shape()) <= kMaxVectorAccumulators;
  }

  // Element `position` of this chunk's part of a buffer of partial results.
  std::string Partial(const Stage& stage, absl::string_view position) {
    const Expr size = exprs_.Size(plan_.buffers[stage.buffer].node.elements());
    return absl::StrCat(out_.Pointer(stage.buffer), "[", out_.Print(exprs_.Multiply(chunk_, size)),
                        " + ", position, "]");
  }

  // Declares a private array with an element for each kept position of a stage.
  const std::string& DeclareArray(int number) {
    const Stage& stage = plan_.stages[number];
    const std::string& name =
        arrays_.emplace(number, absl::StrCat("s", arrays_.size())).first->second;
    out_.Line(KernelWriter::TypeName(stage.body->dtype, stage.per_row), " ", name, "[",
              Elements(stage.kept_shape()), "];");
    return name;
  }

  void StartPartials(int number) {
    const Stage& stage = plan_.stages[number];
    const bool vectors = HasVectorAccumulators(stage);
    if (vectors) DeclareArray(number);
    const std::string i = out_.OpenLoop({exprs_.Size(plan_.buffers[stage.buffer].node.elements())});
    out_.Line(vectors ? absl::StrCat(arrays_.at(number), "[", i, "]") : Partial(stage, i), " = ",
              out_.Identity(stage.op, stage.body->dtype, vectors), ";");
    out_.Close();
  }

  void FinishPartials(int number) {
    const Stage& stage = plan_.stages[number];
    const std::string i = out_.OpenLoop({exprs_.Integer(Elements(stage.kept_shape()))}, 1, true);
    const std::string total = CombineLanes(stage, absl::StrCat(arrays_.at(number), "[", i, "]"));
    out_.Line(Partial(stage, i), " = ", total, ";");
    out_.Close();
  }

  std::string CombineLanes(const Stage& stage, std::string vector) {
    const DType dtype = stage.body->dtype;
    const std::string scalar =
        KernelWriter::TypeName(dtype == DType::kBool ? DType::kInt64 : dtype);
    for (const char* width : {"4", "2", ""}) {
      const std::string half = absl::StrCat("half", halves_++);
      out_.Line(scalar, width, " ", half, " = ",
                KernelWriter::Combined(stage.op, dtype, vector + ".lo", vector + ".hi"), ";");
      vector = half;
    }
    return out_.Declare(dtype, false, vector);
  }

  // Opens the loops from `from` up to `to`, and returns how many that is.
  int OpenLoops(const Stage& stage, int from, int to) {
    for (int k = from; k < to; ++k) {
      out_.Bind(exprs_.Axis(k + 1), out_.OpenLoop(out_.RangeOf(stage.axes[k], first_row_, kLanes)));
    }
    return to - from;
  }

  void CloseLoops(int count) {
    while (count-- > 0) out_.Close();
  }

  Indices KeptAxes(const Stage& stage) {
    Indices axes;
    for (int k = 0; k < stage.kept; ++k) axes.push_back(exprs_.Axis(k + 1));
    return axes;
  }

  void WriteStage(int number) {
    const Stage& stage = plan_.stages[number];
    const int all = static_cast<int>(stage.axes.size());
    if (stage.goal == Goal::kHold) DeclareArray(number);
    const bool scatter = stage.goal == Goal::kScatter || stage.goal == Goal::kAtomicAdd;
    const int outer = OpenLoops(stage, 0, scatter ? all : stage.kept);
    const Expr position = exprs_.Flatten(KeptAxes(stage), stage.kept_shape());
    auto own = [&] { return absl::StrCat(arrays_.at(number), "[", out_.Print(position), "]"); };
    if (stage.goal == Goal::kAccumulate) {
      Accumulate(stage,
                 HasVectorAccumulators(stage) ? own() : Partial(stage, out_.Print(position)));
    } else if (scatter) {
      Scatter(stage);
    } else {
      const std::string value =
          stage.reduces() ? Reduce(stage, out_.Identity(stage.op, stage.body->dtype, stage.per_row))
                          : out_.PrintAs(stage.body, stage.per_row);
      if (stage.goal == Goal::kHold) {
        out_.Line(own(), " = ", value, ";");
      } else {
        Store(stage, value);
      }
    }
    CloseLoops(outer);
  }

  std::string Reduce(const Stage& stage, absl::string_view start) {
    std::string total = out_.Declare(stage.body->dtype, stage.per_row, start);
    const int loops = OpenLoops(stage, stage.kept, static_cast<int>(stage.axes.size()));
    out_.Line(total, " = ", out_.Accumulated(stage.op, total, stage.body, stage.per_row), ";");
    CloseLoops(loops);
    return total;
  }

  void Accumulate(const Stage& stage, const std::string& total) {
    const DType dtype = stage.body->dtype;
    const bool vectors = HasVectorAccumulators(stage);
    const std::string start = vectors ? total : out_.Identity(stage.op, dtype, true);
    const std::string masked = absl::StrCat(ByteSize(dtype) == 4 ? "convert_int8(valid)" : "valid",
                                            " ? ", Reduce(stage, start), " : ", start);
    if (vectors) return out_.Line(total, " = ", masked, ";");
    const std::string term = CombineLanes(stage, out_.Declare(dtype, true, masked));
    out_.Line(total, " = ",
              KernelWriter::Combined(stage.op, dtype, out_.Declare(dtype, false, total), term),
              ";");
  }

  // Opens a loop over the lanes that hold rows, with `value` and `address` as value[lane] and
  // address[lane].
  void OpenLanes(DType dtype, absl::string_view value, Expr address) {
    const std::string addresses = out_.PrintAs(address, true);
    out_.Line(KernelWriter::TypeName(dtype == DType::kBool ? DType::kInt64 : dtype), " value[8];");
    out_.Line("long address[8];");
    out_.Line("vstore8(", value, ", 0, value);");
    out_.Line("vstore8(", addresses, ", 0, address);");
    out_.Open("for (int lane = 0; lane < count; ++lane)");
  }

  void Store(const Stage& stage, const std::string& value) {
    const std::string pointer = out_.Pointer(stage.buffer);
    const Expr address = out_.Address(stage.buffer, stage.indices);
    if (!stage.per_row)
      return out_.Line("if (chunk == 0) ", pointer, "[", out_.Print(address), "] = ", value, ";");
    if (const Expr start = ContiguousStart(stage.buffer, stage.indices)) {
      const std::string type = KernelWriter::StoredTypeName(plan_.buffers[stage.buffer].type.dtype);
      return out_.Line("store_", type, "(convert_", type, "8(", value, "), count, ", pointer, " + ",
                       out_.Print(start), ");");
    }
    out_.Open("");
    OpenLanes(stage.body->dtype, value, address);
    out_.Line(pointer, "[address[lane]] = value[lane];");
    CloseLoops(2);
  }

  void Scatter(const Stage& stage) {
    const bool atomic = stage.goal == Goal::kAtomicAdd;
    const Expr address =
        atomic ? out_.Address(stage.buffer, stage.indices)
               : exprs_.Flatten(stage.indices, plan_.buffers[stage.buffer].node.shape());
    const std::string value = out_.PrintAs(stage.body, true);
    out_.Open("");
    OpenLanes(stage.body->dtype, value, address);
    if (atomic) {
      out_.Line("ADD_", KernelWriter::TypeName(stage.body->dtype), "(global, ",
                out_.Pointer(stage.buffer), " + address[lane], value[lane]);");
    } else {
      out_.Line(Partial(stage, "address[lane]"), " += value[lane];");
    }
    CloseLoops(2);
  }

  // Lane 0's address, if the other lanes follow it in memory; otherwise null.
  Expr ContiguousStart(int buffer, const Indices& indices) {
    auto varies = [](Expr index) { return (index->axes & kRowBit) != 0; };
    if (std::ranges::count_if(indices, varies) != 1) return nullptr;
    const auto axis = std::ranges::find_if(indices, varies) - indices.begin();
    const Shape& shape = plan_.buffers[buffer].type.shape;
    const bool contiguous = plan_.buffers[buffer].layout.panel > 1
                                ? indices[0] == exprs_.Axis(0)
                                : StepsWithRow(indices[axis]) &&
                                      Elements(Shape(shape.begin() + axis + 1, shape.end())) == 1;
    if (!contiguous) return nullptr;
    absl::flat_hash_map<Expr, Expr> lane_zero = {{exprs_.Axis(0), first_row_}};
    return exprs_.Substitute(out_.Address(buffer, indices), lane_zero);
  }

  std::string PrintAccess(Expr expr) {
    if (expr->kind == ExprKind::kLoad && out_.IsVector(expr)) {
      const std::string pointer = out_.Pointer(expr->number);
      if (const Expr start = ContiguousStart(expr->number, expr->operands)) {
        return absl::StrCat("convert_", KernelWriter::TypeName(expr->dtype, true), "(vload8(0, ",
                            pointer, " + ", out_.Print(start), "))");
      }
      const std::string address = out_.PrintAs(out_.Address(expr->number, expr->operands), true);
      return Lanes(expr->dtype, absl::StrCat(pointer, "[", address, ".s#]"));
    }
    if (expr->kind != ExprKind::kRead) return "";
    const Stage& stage = plan_.stages[expr->number];
    const Expr position =
        exprs_.Flatten(absl::MakeConstSpan(expr->operands).last(stage.kept), stage.kept_shape());
    const std::string element = absl::StrCat(arrays_.at(expr->number), "[", out_.Print(position));
    if (!out_.IsVector(position)) return element + "]";
    return Lanes(expr->dtype, element + (stage.per_row ? ".s#].s#" : ".s#]"));
  }

  Plan& plan_;
  ExprPool& exprs_;
  const RowKernel& work_;
  KernelWriter out_;
  std::map<int, std::string> arrays_;  // By stage.
  Expr chunk_ = nullptr;
  Expr first_row_ = nullptr;
  int halves_ = 0;
};

}  // namespace

Launch ScheduleForCpu(Plan& plan, const Kernel& kernel, const RowKernel& work) {
  return CpuKernel(plan, kernel, work).Write();
}

}  // namespace gradport
