#include "core/model/marginal_evaluator.h"

#include <algorithm>
#include <list>
#include <numeric>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/model/graph_evaluator.h"
#include "core/model/marginal_point.h"
#include "core/model/points.h"

namespace gradport {
namespace {

using laplace::Marginal;
using Numbers = std::vector<double>;
using Quantity = Caption::Quantity;
using Use = Slot::Use;

// What an evaluator knows before any call.
struct Parts {
  Query query;
  int64_t points = 1;
  std::vector<Caption> captions;
  std::vector<std::string> warnings;
  std::shared_ptr<const Integral> integral;
  // The outputs and parameters at the modes, if any are wanted. It may take tangents for the
  // variables and then the modes.
  std::unique_ptr<const Evaluator> shown;
  bool tangents = false;

  bool Wants(Quantity quantity) const {
    return std::ranges::count(captions, quantity, &Caption::quantity) > 0;
  }
  bool NeedsGradient() const {
    return Wants(Quantity::kGradient) ||
           (query.value && (Wants(Quantity::kTangent) || query.jacobian));
  }
};

// The arguments of a call, by point.
class CallReader {
 public:
  // With `copies`, nothing that it gives views the caller's memory.
  static absl::StatusOr<std::shared_ptr<CallReader>> Create(const Parts& parts,
                                                            absl::Span<const Argument> arguments,
                                                            bool copies) {
    auto reader = std::make_shared<CallReader>(parts);
    for (size_t k = 0; k < arguments.size(); ++k) {
      const Slot& slot = parts.query.slots[k];
      const auto* resident = std::get_if<DeviceArrayPtr>(&arguments[k]);
      const bool stays =
          slot.use == Use::kInput && parts.integral->point.Find(slot.use, slot.name)->resident;
      if (resident != nullptr ? stays : !copies) {
        reader->arguments_.push_back(arguments[k]);
        continue;
      }
      HostArray& kept = reader->kept_.emplace_back();
      if (resident != nullptr) {
        GP_ASSIGN_OR_RETURN(kept, Download(*parts.integral->data->device, **resident));
      } else {
        kept = {slot.type, std::string(std::get<HostView>(arguments[k]).bytes)};
      }
      reader->arguments_.emplace_back(kept.view());
    }
    return reader;
  }

  explicit CallReader(const Parts& parts) : parts_(parts) {}

  absl::StatusOr<MarginalPoint> Solve(int64_t point, const RunOptions& options,
                                      MarginalPoint::Times* times, bool for_gradient) const {
    std::vector<Argument> inputs;
    for (const Slot& slot : parts_.query.slots) {
      if (slot.use == Use::kInput) inputs.push_back(At(slot, point));
    }
    return MarginalPoint::Solve(*parts_.integral, std::move(inputs), NumbersOf(Use::kInput, point),
                                options, times, for_gradient);
  }

  // The variables, or their tangents.
  Numbers NumbersOf(Use use, int64_t point) const {
    const Integral& integral = *parts_.integral;
    Numbers numbers(integral.size());
    for (const auto& [index, own] : integral.variables) {
      const Slot* slot = parts_.query.Find(use, integral.point.slots[index].name);
      if (slot == nullptr) continue;
      const HostArray array = ArrayAt(*slot, point);
      for (int64_t k = 0; k < own.size; ++k) numbers[own.offset + k] = array.DoubleAt(k);
    }
    return numbers;
  }

  double SeedAt(int64_t point) const {
    const Slot* slot = parts_.query.Find(Use::kSeed, "");
    return slot == nullptr ? 1 : ArrayAt(*slot, point).DoubleAt(0);
  }

 private:
  Argument At(const Slot& slot, int64_t point) const {
    const Argument& whole = arguments_[&slot - parts_.query.slots.data()];
    if (!slot.batched) return whole;
    const ArrayType type = slot.PointType();
    return HostView{type,
                    std::get<HostView>(whole).bytes.substr(point * type.bytes(), type.bytes())};
  }

  HostArray ArrayAt(const Slot& slot, int64_t point) const {
    const HostView view = std::get<HostView>(At(slot, point));
    return {view.type, std::string(view.bytes)};
  }

  const Parts& parts_;
  std::vector<Argument> arguments_;
  std::list<HostArray> kept_;
};

// Everything that the captions ask of one point.
class Answer {
 public:
  Answer(const Parts& parts, MarginalPoint point, bool diagnose)
      : parts_(parts), integral_(*parts.integral), point_(std::move(point)), diagnose_(diagnose) {}

  const std::string& failure() const { return failure_.empty() ? point_.failure() : failure_; }

  absl::Status Compute(Numbers direction, double seed) {
    direction_ = std::move(direction);
    seed_ = seed;
    if (parts_.NeedsGradient()) {
      GP_ASSIGN_OR_RETURN(gradient_, point_.Gradient());
    }
    if (parts_.Wants(Quantity::kHvp)) {
      GP_ASSIGN_OR_RETURN(product_, point_.HessianTimes(direction_));
    }
    if (parts_.Wants(Quantity::kHessian)) {
      GP_ASSIGN_OR_RETURN(hessian_, point_.Hessian());
    }
    if (parts_.shown == nullptr || !failure().empty()) return absl::OkStatus();
    GP_ASSIGN_OR_RETURN(shown_, Show(direction_));
    for (size_t k = 0; parts_.query.jacobian && k < direction_.size(); ++k) {
      Numbers unit(direction_.size());
      unit[k] = 1;
      GP_ASSIGN_OR_RETURN(columns_.emplace_back(), Show(unit));
    }
    return absl::OkStatus();
  }

  // The point's elements of a result.
  std::string BytesOf(const Caption& caption) const {
    const bool is_shown = !caption.of.empty() && caption.quantity != Quantity::kHessian &&
                          caption.quantity != Quantity::kJacobian;
    if (is_shown) {
      const HostArray& array = Find(shown_, caption.quantity, caption.of);
      if (array.type.dtype == caption.type.dtype) return array.bytes;
    }
    const Numbers numbers =
        is_shown ? ElementsOf(Find(shown_, caption.quantity, caption.of)) : NumbersOf(caption);
    return HostArray::FromDoubles({caption.type.dtype, {std::ssize(numbers)}}, numbers).bytes;
  }

 private:
  static Numbers ElementsOf(const HostArray& array) {
    Numbers numbers(Elements(array.type.shape));
    for (int64_t k = 0; k < numbers.size(); ++k) numbers[k] = array.DoubleAt(k);
    return numbers;
  }

  Numbers NumbersOf(const Caption& caption) const {
    if (caption.quantity == Quantity::kValue) return {point_.solution().value};
    if (caption.quantity == Quantity::kTangent)
      return {std::inner_product(gradient_.begin(), gradient_.end(), direction_.begin(), 0.0)};
    const Stretch by = integral_.VariableNamed(caption.by).numbers;
    Numbers numbers;
    const auto add_row = [&](const double* row, double scale) {
      for (int64_t k = 0; k < by.size; ++k) numbers.push_back(scale * row[by.offset + k]);
    };
    if (caption.quantity == Quantity::kHessian) {
      const Stretch of = integral_.VariableNamed(caption.of).numbers;
      for (int64_t i = 0; i < of.size; ++i)
        add_row(hessian_.data() + (of.offset + i) * integral_.size(), seed_);
    } else if (caption.quantity != Quantity::kJacobian) {
      add_row((caption.quantity == Quantity::kHvp ? product_ : gradient_).data(), seed_);
    } else if (caption.of.empty()) {
      add_row(gradient_.data(), 1);
    } else {
      numbers.resize(Elements(Find(shown_, Quantity::kValue, caption.of).type.shape) * by.size);
      for (int64_t k = 0; k < by.size; ++k) {
        const Numbers column =
            ElementsOf(Find(columns_[by.offset + k], Quantity::kTangent, caption.of));
        for (size_t i = 0; i < column.size(); ++i) numbers[i * by.size + k] = column[i];
      }
    }
    return numbers;
  }

  const HostArray& Find(const std::vector<Result>& results, Quantity quantity,
                        const std::string& name) const {
    const std::vector<Caption>& captions = parts_.shown->captions();
    const auto found = std::ranges::find_if(captions, [&](const Caption& caption) {
      return caption.quantity == quantity && caption.of == name;
    });
    return std::get<HostArray>(results[found - captions.begin()]);
  }

  absl::StatusOr<std::vector<Result>> Show(const Numbers& direction) {
    const absl::Span<const Argument> inputs = point_.call().arguments;
    std::vector<Argument> arguments(inputs.begin(), inputs.end());
    integral_.AddModes(point_.solution().modes, arguments);
    Numbers moved;
    if (parts_.tangents) {
      for (const auto& [slot, own] : integral_.variables) {
        arguments.emplace_back(
            ViewAs(integral_.point.slots[slot].type.shape, direction.data() + own.offset));
      }
      GP_ASSIGN_OR_RETURN(moved,
                          integral_.marginal->Along(point_.call(), point_.solution(), direction));
      integral_.AddModes(moved, arguments);
    }
    GP_ASSIGN_OR_RETURN(Evaluation evaluation,
                        parts_.shown->Run(arguments, RunOptions{.diagnose = diagnose_}));
    if (!evaluation.failures.empty()) failure_ = evaluation.failures[0].message;
    return std::move(evaluation.results);
  }

  const Parts& parts_;
  const Integral& integral_;
  MarginalPoint point_;
  const bool diagnose_;
  std::string failure_;  // Of an output.
  Numbers direction_, gradient_, product_, hessian_;
  double seed_ = 1;
  std::vector<Result> shown_;
  std::vector<std::vector<Result>> columns_;  // Along each variable.
};

class MarginalEvaluator final : public Evaluator {
 public:
  explicit MarginalEvaluator(Parts parts) : parts_(std::move(parts)) {}

  const std::vector<Caption>& captions() const final { return parts_.captions; }
  const std::vector<std::string>& warnings() const final { return parts_.warnings; }

  absl::StatusOr<Evaluation> Run(absl::Span<const Argument> arguments,
                                 const RunOptions& options) const final {
    GP_ASSIGN_OR_RETURN(const auto reader, CallReader::Create(parts_, arguments, /*copies=*/false));
    Evaluation evaluation = {.by_differences = parts_.query.hvp || parts_.query.hessian};
    for (const Caption& caption : captions())
      evaluation.results.emplace_back(HostArray{caption.type});
    MarginalPoint::Times times;
    for (int64_t point = 0; point < parts_.points; ++point) {
      GP_ASSIGN_OR_RETURN(MarginalPoint solved,
                          reader->Solve(point, OptionsAt(options, point),
                                        options.times ? &times : nullptr, parts_.NeedsGradient()));
      Answer answer(parts_, std::move(solved), options.diagnose);
      GP_RETURN_IF_ERROR(
          answer.Compute(reader->NumbersOf(Use::kTangent, point), reader->SeedAt(point)));
      const bool failed = !answer.failure().empty();
      if (failed) evaluation.failures.push_back({point, answer.failure()});
      for (size_t k = 0; k < captions().size(); ++k) {
        const Caption& caption = captions()[k];
        std::get<HostArray>(evaluation.results[k]).bytes +=
            failed ? std::string(caption.type.bytes() / parts_.points, 0) : answer.BytesOf(caption);
      }
    }
    GP_RETURN_IF_ERROR(Finish(evaluation));
    if (options.times != nullptr) *options.times = Total(times);
    return evaluation;
  }

  absl::StatusOr<Explanation> Explain() const final {
    return parts_.integral->marginal->Explain(Passes());
  }

  absl::StatusOr<std::unique_ptr<const Conditional>> ConditionalAt(
      absl::Span<const Argument> arguments, const RunOptions& options) const final {
    if (!parts_.query.flat() || parts_.points != 1)
      return absl::FailedPreconditionError("a conditional needs one flat point");
    GP_ASSIGN_OR_RETURN(const auto reader, CallReader::Create(parts_, arguments, /*copies=*/true));
    GP_ASSIGN_OR_RETURN(MarginalPoint point,
                        reader->Solve(0, options, nullptr, /*for_gradient=*/false));
    if (!point.failure().empty()) return Invalid(point.failure());
    return ConditionalOf(parts_.integral, std::move(point), reader);
  }

 private:
  RunOptions OptionsAt(RunOptions options, int64_t point) const {
    size_t size = 0;
    for (const Stretch& stretch : parts_.integral->modes_in_joint) size += stretch.size;
    if (options.modes.size() > size) options.modes = options.modes.subspan(point * size, size);
    return options;
  }

  absl::Status Finish(Evaluation& evaluation) const {
    Device& device = *parts_.integral->data->device;
    evaluation.repeatable = parts_.integral->marginal->repeatable();
    std::vector<int64_t> failed(evaluation.failures.size());
    std::ranges::transform(evaluation.failures, failed.begin(), &Failure::point);
    for (size_t k = 0; k < captions().size(); ++k) {
      Result& result = evaluation.results[k];
      if (!failed.empty()) {
        GP_RETURN_IF_ERROR(
            Overwrite(result, AtFailedPoint(captions()[k]), failed, parts_.points, device));
      }
      if (!captions()[k].resident) continue;
      GP_ASSIGN_OR_RETURN(result, Upload(device, std::get<HostArray>(result).view()));
    }
    return absl::OkStatus();
  }

  std::vector<Marginal::Pass> Passes() const {
    std::vector<Marginal::Pass> passes = {Marginal::kExpand, Marginal::kQuadrature};
    if (parts_.integral->size() == 0) return passes;
    if (parts_.NeedsGradient() || parts_.query.hvp || parts_.query.hessian)
      passes.insert(passes.end(), {Marginal::kByEffects, Marginal::kGradient});
    if (parts_.tangents) passes.push_back(Marginal::kCross);
    return passes;
  }

  static RunTimes Total(const MarginalPoint::Times& times) {
    RunTimes total;
    for (const auto& [seconds, each] : times) {
      total.kernel_seconds += seconds;
      total.each_kernel.insert(total.each_kernel.end(), each.begin(), each.end());
    }
    return total;
  }

  const Parts parts_;
};

absl::Status AddShown(Parts& parts, Formulating formulate) {
  const Integral& integral = *parts.integral;
  Query shown = integral.JointQuery();
  shown.task = parts.query.task;
  shown.outputs = parts.query.outputs;
  parts.tangents = parts.Wants(Quantity::kTangent) || parts.query.jacobian;
  if (parts.tangents) {
    const auto first = std::ssize(shown.slots);
    for (const auto& variable : integral.variables)
      shown.slots.push_back(integral.point.slots[variable.slot]);
    shown.slots.insert(shown.slots.end(), integral.modes.begin(), integral.modes.end());
    for (Slot& slot : absl::MakeSpan(shown.slots).subspan(first)) slot.use = Use::kTangent;
  }
  GP_ASSIGN_OR_RETURN(Formulation formulation, formulate(shown));
  for (const Caption& caption : formulation.captions) {
    if (!IsComplex(caption.type.dtype)) continue;
    return Invalid("output `", caption.of,
                   "` is complex, which a model with `integrate` cannot give");
  }
  parts.shown =
      std::make_unique<const GraphEvaluator>(std::move(formulation), shown, integral.data);
  return absl::OkStatus();
}

}  // namespace

Query IntegralQuery(const Query& query) {
  Query point = {.log_jacobian = query.log_jacobian, .wrt = query.wrt, .value = true};
  for (const Slot& slot : query.slots) {
    if (slot.use != Use::kInput) continue;
    point.slots.push_back({slot.use, slot.name, slot.PointType(), slot.resident && !slot.batched});
  }
  return point;
}

absl::StatusOr<std::shared_ptr<const Evaluator>> MarginalEvaluatorFor(
    const Query& query, Formulation outline, std::shared_ptr<const Integral> integral,
    Formulating formulate) {
  for (const Slot& slot : query.slots) {
    if (slot.use != Use::kSeed || slot.name.empty()) continue;
    return Invalid("a model with `integrate` takes no seed for an output such as `", slot.name,
                   "`; ask for its tangent or its Jacobian");
  }
  Parts parts = {query, outline.points, std::move(outline.captions), std::move(outline.warnings),
                 std::move(integral)};
  std::ranges::copy(parts.integral->warnings, std::back_inserter(parts.warnings));
  if (!query.outputs.empty()) GP_RETURN_IF_ERROR(AddShown(parts, formulate));
  return std::make_shared<const MarginalEvaluator>(std::move(parts));
}

}  // namespace gradport
