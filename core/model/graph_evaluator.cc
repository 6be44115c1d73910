#include "core/model/graph_evaluator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/model/complex_arrays.h"
#include "core/model/points.h"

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

}  // namespace

GraphEvaluator::GraphEvaluator(Formulation formulation, const Query& query,
                               std::shared_ptr<const BoundData> data)
    : formulation_(std::move(formulation)),
      data_(std::move(data)),
      diagnoses_(formulation_.conditions.size()) {
  for (size_t k = 0; k < query.slots.size(); ++k) {
    arguments_.push_back({formulation_.arguments[k], query.slots[k].resident});
    complex_arguments_ |= IsComplex(query.slots[k].type.dtype);
  }
  for (size_t k = 0; k < captions().size(); ++k) {
    main_.results.push_back({formulation_.results[k], captions()[k].resident});
  }
  first_broken_ = FindOrAdd(main_.results, formulation_.first_broken);
  target_ = FindOrAdd(main_.results, formulation_.target);
  for (size_t k = 0; k < formulation_.findings.size(); ++k)
    diagnoses_[k / 2].results.push_back({formulation_.findings[k]});
}

absl::StatusOr<Evaluation> GraphEvaluator::Run(absl::Span<const Argument> arguments,
                                               const RunOptions& options) const {
  Evaluation evaluation;
  std::vector<Result>& results = evaluation.results;
  GP_ASSIGN_OR_RETURN(results, RunMain(arguments, options.times));
  evaluation.repeatable = main_.executable->explanation().repeatable;

  std::vector<int64_t> failed;
  for (int64_t point = 0; point < formulation_.points; ++point) {
    if (Fails(results, point)) failed.push_back(point);
  }
  if (options.diagnose) {
    GP_ASSIGN_OR_RETURN(evaluation.failures, Diagnose(arguments, results, failed));
  } else {
    for (const int64_t point : failed) evaluation.failures.push_back({point, kUndiagnosed});
  }
  results.resize(captions().size());
  for (size_t k = 0; k < results.size(); ++k) {
    const Caption& caption = captions()[k];
    if (!failed.empty()) {
      GP_RETURN_IF_ERROR(Overwrite(results[k], AtFailedPoint(caption), failed, formulation_.points,
                                   *data_->device));
    }
    if (IsComplex(caption.type.dtype)) Retype(results[k], caption.type);
  }
  return evaluation;
}

absl::StatusOr<std::vector<Result>> GraphEvaluator::RunMain(absl::Span<const Argument> arguments,
                                                            RunTimes* times) const {
  constexpr int kGuardedRunsAfterNan = 64;
  std::optional<std::vector<Result>> plain, guarded;
  if (guarded_runs_left_ > 0) {
    --guarded_runs_left_;
    GP_ASSIGN_OR_RETURN(guarded, Run(main_, arguments, times, Guard::kGuarded));
  } else {
    GP_ASSIGN_OR_RETURN(plain, Run(main_, arguments, times, Guard::kPlain));
    if (main_.executable->has_plain_form() && NeedsGuard(*plain)) {
      guarded_runs_left_ = kGuardedRunsAfterNan;
      GP_ASSIGN_OR_RETURN(guarded, Run(main_, arguments, times, Guard::kGuarded));
    }
  }
  std::vector<Result>& results = guarded ? *guarded : *plain;
  // An impossible point always has the plain derivatives, whatever other calls have needed.
  for (int64_t point = 0; point < formulation_.points; ++point) {
    if (!IsImpossible(results, point)) continue;
    if (!plain) {
      GP_ASSIGN_OR_RETURN(plain, Run(main_, arguments, nullptr, Guard::kPlain));
    }
    for (size_t k = 0; k < captions().size(); ++k) {
      if (!captions()[k].of_target || captions()[k].resident) continue;
      CopyWithoutNan(std::get<HostArray>((*plain)[k]), point, formulation_.points,
                     std::get<HostArray>(results[k]));
    }
  }
  return std::move(results);
}

bool GraphEvaluator::NeedsGuard(const std::vector<Result>& plain) const {
  for (size_t k = 0; k < captions().size(); ++k) {
    const auto& array = std::get<HostArray>(plain[k]);
    if (!HasNanAt(array, 0, 1)) continue;
    for (int64_t point = 0; point < formulation_.points; ++point) {
      const bool excused =
          Fails(plain, point) || (captions()[k].of_target && IsImpossible(plain, point));
      if (!excused && HasNanAt(array, point, formulation_.points)) return true;
    }
  }
  return false;
}

size_t GraphEvaluator::FirstBrokenAt(const std::vector<Result>& results, int64_t point) const {
  return first_broken_ < 0 ? 0 : std::get<HostArray>(results[first_broken_]).IntegerAt(point);
}

bool GraphEvaluator::Fails(const std::vector<Result>& results, int64_t point) const {
  return (first_broken_ >= 0 && FirstBrokenAt(results, point) < diagnoses_.size()) ||
         (target_ >= 0 && std::isnan(std::get<HostArray>(results[target_]).DoubleAt(point)));
}

bool GraphEvaluator::IsImpossible(const std::vector<Result>& results, int64_t point) const {
  return target_ >= 0 && !Fails(results, point) &&
         std::get<HostArray>(results[target_]).DoubleAt(point) ==
             -std::numeric_limits<double>::infinity();
}

absl::StatusOr<Explanation> GraphEvaluator::Explain() const {
  GP_RETURN_IF_ERROR(Compile(main_));
  return main_.executable->explanation();
}

absl::Status GraphEvaluator::Compile(LazyExecutable& lazy) const {
  if (lazy.ready.load(std::memory_order_acquire)) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const auto lock, LockUnlessInterrupted(compiling_));
  if (lazy.executable) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(lazy.executable, data_->Compile({arguments_, lazy.results}));
  lazy.ready.store(true, std::memory_order_release);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Result>> GraphEvaluator::Run(LazyExecutable& lazy,
                                                        absl::Span<const Argument> arguments,
                                                        RunTimes* times, Guard guard) const {
  GP_RETURN_IF_ERROR(Compile(lazy));
  if (!complex_arguments_) return lazy.executable->Run(arguments, times, guard);
  std::vector<Argument> packed;
  for (const Argument& argument : arguments) packed.push_back(Packed(argument));
  return lazy.executable->Run(packed, times, guard);
}

absl::StatusOr<std::vector<Failure>> GraphEvaluator::Diagnose(
    absl::Span<const Argument> arguments, const std::vector<Result>& results,
    absl::Span<const int64_t> failed) const {
  std::vector<Failure> failures;
  std::map<size_t, std::vector<Result>> findings;  // By condition.
  for (const int64_t point : failed) {
    std::optional<std::string> message;
    // A term whose total is NaN may have no such element, and a later one may.
    for (size_t k = FirstBrokenAt(results, point); !message && k < diagnoses_.size(); ++k) {
      if (!findings.contains(k)) {
        GP_ASSIGN_OR_RETURN(findings[k], Run(diagnoses_[k], arguments, nullptr, Guard::kAsNeeded));
      }
      const Condition& condition = formulation_.conditions[k];
      message = Complaint(condition, std::get<HostArray>(findings[k][0]),
                          std::get<HostArray>(findings[k][1]), point);
      if (message && condition.info.scope == CheckInfo::Scope::kCall) {
        if (formulation_.points > 1) absl::StrAppend(&*message, " at point ", point);
        return absl::InvalidArgumentError(*message);
      }
    }
    failures.push_back(
        {point, message.value_or("the target is nan: its terms include both inf and -inf")});
  }
  return failures;
}

}  // namespace gradport
