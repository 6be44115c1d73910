#include "core/model/evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/model/complex_arrays.h"

namespace gradport {
namespace {

// The position of `value` among the host results, to which it is added if it is missing.
int FindOrAdd(std::vector<Signature::Port>& results, Value value) {
  if (!value) return -1;
  const auto found = std::ranges::find_if(
      results, [&](const Signature::Port& port) { return port.value == value && !port.resident; });
  const int position = static_cast<int>(found - results.begin());
  if (found == results.end()) results.push_back({value});
  return position;
}

double AtFailedPoint(const Label& label) {
  const bool is_value =
      label.quantity == Label::Quantity::kValue || label.quantity == Label::Quantity::kPoint;
  if (!is_value || label.type.dtype < DType::kFloat32) return 0;
  return label.quantity == Label::Quantity::kValue && label.of.empty()
             ? -std::numeric_limits<double>::infinity()
             : std::numeric_limits<double>::quiet_NaN();
}

void FillPoints(HostArray& array, double number, absl::Span<const Failure> failures,
                int64_t points) {
  const std::string element = HostArray::FromDoubles({array.type.dtype, {}}, {number}).bytes;
  const size_t point_bytes = array.bytes.size() / points;
  for (const Failure& failure : failures) {
    for (size_t offset = 0; offset < point_bytes; offset += element.size()) {
      std::ranges::copy(element, &array.bytes[failure.point * point_bytes + offset]);
    }
  }
}

// On the host, because in the graph every result would wait for the last check, and results as
// long as the data would take a second pass over it.
absl::Status Overwrite(Result& result, double number, absl::Span<const Failure> failures,
                       int64_t points, Device& device) {
  if (auto* host = std::get_if<HostArray>(&result)) {
    FillPoints(*host, number, failures, points);
    return absl::OkStatus();
  }
  GP_ASSIGN_OR_RETURN(HostArray copy, Download(device, *std::get<DeviceArrayPtr>(result)));
  FillPoints(copy, number, failures, points);
  GP_ASSIGN_OR_RETURN(result, Upload(device, copy.view()));
  return absl::OkStatus();
}

}  // namespace

Evaluator::Evaluator(Formulation formulation, const Query& query,
                     std::shared_ptr<const BoundData> data)
    : formulation_(std::move(formulation)), data_(std::move(data)) {
  for (size_t k = 0; k < query.slots.size(); ++k) {
    arguments_.push_back({formulation_.arguments[k], query.slots[k].resident});
    complex_arguments_ |= IsComplex(query.slots[k].type.dtype);
  }
  for (size_t k = 0; k < labels().size(); ++k) {
    main_.results.push_back({formulation_.results[k], labels()[k].resident});
  }
  broken_ = FindOrAdd(main_.results, formulation_.broken);
  target_ = FindOrAdd(main_.results, formulation_.target);
  for (Value finding : formulation_.findings) diagnosis_.results.push_back({finding});
}

absl::StatusOr<Evaluation> Evaluator::Run(absl::Span<const Argument> arguments,
                                          RunTimes* times) const {
  Evaluation evaluation;
  std::vector<Result>& results = evaluation.results;
  std::vector<Failure>& failures = evaluation.failures;
  GP_ASSIGN_OR_RETURN(results, Run(main_, arguments, times));
  evaluation.repeatable = main_.executable->explanation().repeatable;

  for (int64_t point = 0; (broken_ >= 0 || target_ >= 0) && point < formulation_.points; ++point) {
    if ((broken_ >= 0 && std::get<HostArray>(results[broken_]).IntegerAt(point) != 0) ||
        (target_ >= 0 && std::isnan(std::get<HostArray>(results[target_]).DoubleAt(point)))) {
      failures.push_back({point});
    }
  }
  results.resize(labels().size());

  if (!failures.empty()) GP_RETURN_IF_ERROR(Diagnose(arguments, failures));
  for (size_t k = 0; k < results.size(); ++k) {
    const Label& label = labels()[k];
    if (!failures.empty()) {
      GP_RETURN_IF_ERROR(Overwrite(results[k], AtFailedPoint(label), failures, formulation_.points,
                                   *data_->device));
    }
    if (IsComplex(label.type.dtype)) Relabel(results[k], label.type);
  }
  return evaluation;
}

absl::StatusOr<Explanation> Evaluator::Explain() const {
  GP_RETURN_IF_ERROR(Compile(main_));
  return main_.executable->explanation();
}

absl::Status Evaluator::Compile(Stage& stage) const {
  if (stage.ready.load(std::memory_order_acquire)) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const auto lock, LockUnlessInterrupted(compiling_));
  if (stage.executable) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(stage.executable, data_->Compile({arguments_, stage.results}));
  stage.ready.store(true, std::memory_order_release);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Result>> Evaluator::Run(Stage& stage,
                                                   absl::Span<const Argument> arguments,
                                                   RunTimes* times) const {
  GP_RETURN_IF_ERROR(Compile(stage));
  if (!complex_arguments_) return stage.executable->Run(arguments, times);
  std::vector<Argument> packed;
  for (const Argument& argument : arguments) packed.push_back(Packed(argument));
  return stage.executable->Run(packed, times);
}

absl::Status Evaluator::Diagnose(absl::Span<const Argument> arguments,
                                 std::vector<Failure>& failures) const {
  GP_ASSIGN_OR_RETURN(const std::vector<Result> found, Run(diagnosis_, arguments, nullptr));
  for (auto& [point, message] : failures) {
    for (size_t k = 0; k < formulation_.conditions.size(); ++k) {
      const Condition& condition = formulation_.conditions[k];
      std::optional<std::string> complaint =
          Complaint(condition, std::get<HostArray>(found[2 * k]),
                    std::get<HostArray>(found[2 * k + 1]), point);
      if (!complaint) continue;
      if (condition.info.scope == CheckInfo::Scope::kCall) {
        if (formulation_.points > 1) absl::StrAppend(&*complaint, " at point ", point);
        return absl::InvalidArgumentError(*complaint);
      }
      if (message.empty()) message = *std::move(complaint);
    }
    if (message.empty()) message = "the target is nan: its terms include both inf and -inf";
  }
  return absl::OkStatus();
}

}  // namespace gradport
