#include "core/model/model.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/status.h"
#include "core/graph/error.h"
#include "core/model/build_options.h"
#include "core/model/graph_evaluator.h"
#include "core/model/integration.h"
#include "core/model/marginal_evaluator.h"
#include "core/model/text_use.h"

namespace gradport {
namespace {

// Inputs of ever new lengths must not fill the memory with plans.
constexpr size_t kMaxEvaluators = 64;

absl::Status CheckData(Value result, const BoundData& data) {
  const auto evaluate = [&](absl::Span<const Value> values) {
    return ValueOrThrow(data.Evaluate(values));
  };
  return Catching([&] { return OpenConditions({result}, evaluate); }).status();
}

absl::Status CheckSharded(const BuiltModel& built, const BoundData& data) {
  std::vector<Value> values;
  if (built.result) values.push_back(built.result);
  for (const NamedValue& output : built.outputs) values.push_back(output.value);
  return data.CheckSharded(values);
}

}  // namespace

Model::Model(FlatGraph source, BoundData data)
    : source_(std::move(source)), data_(std::make_shared<BoundData>(std::move(data))) {
  for (const auto& [name, legend] : data_->legends)
    std::ranges::move(MisleadingColumns(name, legend), std::back_inserter(text_columns_));
}

absl::StatusOr<std::shared_ptr<Model>> Model::Create(
    FlatGraph source, BoundData data, const std::optional<DataFacts::Table>& fitted) {
  if (fitted) data.integration = {};
  GP_RETURN_IF_ERROR(CheckIntegration(source, data));
  std::shared_ptr<Model> model(new Model(std::move(source), std::move(data)));
  if (model->data().integration.names.empty()) {
    GP_RETURN_IF_ERROR(model->BuildParameters(fitted));
    return model;
  }
  BoundData whole = model->data();
  whole.integration = {};
  std::shared_ptr<Model> joint(new Model(model->source(), std::move(whole)));
  GP_RETURN_IF_ERROR(joint->BuildParameters(fitted));
  GP_RETURN_IF_ERROR(model->TakeFrom(std::move(joint)));
  return model;
}

absl::Status Model::TakeFrom(std::shared_ptr<Model> joint) {
  joint_ = std::move(joint);
  facts_ = joint_->facts_;
  warnings_ = joint_->warnings_;
  for (ParameterLayout parameter : joint_->parameters()) {
    auto& layouts = data_->integration.names.contains(parameter.name) ? integrated_ : parameters_;
    parameter.flat_offset = SizeOf(layouts);
    layouts.push_back(std::move(parameter));
  }
  GP_RETURN_IF_ERROR(CheckIntegratedSize(integrated_size()));
  return ModeSlots(source_, *data_, facts_).status();
}

const FlatNode& Model::Declaration(const ParameterLayout& parameter) const {
  return *std::ranges::find_if(source_.nodes, [&](const FlatNode& node) {
    return node.op == "param" && node.name == parameter.name;
  });
}

DataFacts::Table Model::Fitted() {
  const std::lock_guard lock(building_);
  return facts_.of_model;
}

absl::StatusOr<BuiltModel> Model::Outline(std::vector<std::string> outputs) {
  if (joint_) return joint_->Outline(std::move(outputs));
  BuildOptions options = OptionsFor(*data_);
  options.only_outputs = std::move(outputs);
  options.defer_unseen_ids = true;
  const std::lock_guard lock(building_);
  options.facts = facts_;
  GP_ASSIGN_OR_RETURN(BuiltModel built, Build(source_, options));
  facts_ = built.facts;
  return built;
}

absl::Status Model::BuildParameters(const std::optional<DataFacts::Table>& fitted) {
  BuildOptions options = OptionsFor(*data_);
  if (fitted) {
    options.facts.of_model = *fitted;
    options.only_outputs.emplace();
  }
  for (const auto& [name, role] : NamesOf(source_)) {
    const bool is_data = data_->arrays.contains(name);
    if (role == Role::kData && !is_data && !fitted) {
      return absl::InvalidArgumentError(absl::StrCat("no array was given for data `", name, "`"));
    }
    if (is_data && (role == Role::kParam || role == Role::kInput)) {
      return absl::InvalidArgumentError(
          absl::StrCat("`", name, "` was given as data, but it is declared to change each call"));
    }
    // Without this array's shape, only the parameters can be built.
    if (!is_data && role != Role::kParam) options.only_outputs.emplace();
  }

  GP_ASSIGN_OR_RETURN(const BuiltModel built, Build(source_, options));
  GP_RETURN_IF_ERROR(CheckSharded(built, *data_));
  built_whole_ = !options.only_outputs;
  facts_ = built.facts;
  warnings_ = WarningsOf(built, {});
  int64_t offset = 0;
  for (const Variable& variable : built.variables) {
    if (variable.role != Role::kParam) continue;
    const int64_t size = variable.unconstrained.elements();
    parameters_.push_back({variable.name, variable.natural.type(), offset, size});
    offset += size;
    if (offset > kMaxElements) return absl::InvalidArgumentError("there are too many parameters");
  }
  return built.result ? CheckData(built.result, *data_) : absl::OkStatus();
}

std::vector<std::string> Model::WarningsOf(const BuiltModel& built,
                                           absl::Span<const Slot> slots) const {
  std::vector<TextColumn> columns = text_columns_;
  for (const Slot& slot : slots)
    std::ranges::move(MisleadingColumns(slot.name, slot.legend), std::back_inserter(columns));
  std::vector<std::string> warnings = TextUsedAsNumbers(source_, built, std::move(columns));
  warnings.insert(warnings.end(), built.warnings.begin(), built.warnings.end());
  return warnings;
}

std::vector<std::string> Model::Warnings(absl::Span<const Slot> inputs) {
  BuildOptions options = OptionsFor(*data_);
  for (const Slot& slot : inputs) options.arguments[slot.name] = data_->SeenAs(slot.type);
  for (const ParameterLayout& parameter : joint().parameters_)
    options.arguments.erase(parameter.name);
  if (options.arguments.empty()) return warnings_;

  const std::lock_guard lock(building_);
  options.facts = facts_;
  // A fault is for the call itself to report.
  const absl::StatusOr<BuiltModel> built = Build(source_, options);
  return built.ok() ? WarningsOf(*built, inputs) : warnings_;
}

absl::StatusOr<std::shared_ptr<const Evaluator>> Model::Prepare(const Query& query) {
  if (auto found = Find(query)) return found;
  const std::lock_guard lock(building_);
  if (auto found = Find(query)) return found;

  GP_RETURN_IF_ERROR(CheckNoneIntegrated(query, data_->integration));
  std::shared_ptr<const Evaluator> evaluator;
  if (joint_ && (query.task == Query::Task::kEvaluate || !query.outputs.empty())) {
    GP_ASSIGN_OR_RETURN(evaluator, MarginalEvaluatorOf(query));
  } else {
    GP_ASSIGN_OR_RETURN(Formulation formulation, FormulationOf(query));
    evaluator = std::make_shared<const GraphEvaluator>(std::move(formulation), query, data_);
  }
  Remember(query, evaluator);
  return evaluator;
}

absl::StatusOr<Formulation> Model::FormulationOf(const Query& query) {
  GP_ASSIGN_OR_RETURN(BuildOptions options, OptionsFor(*data_, source_, query));
  options.facts = facts_;
  GP_ASSIGN_OR_RETURN(BuiltModel built, Build(source_, options));
  if (!joint().built_whole_) GP_RETURN_IF_ERROR(CheckSharded(built, *data_));
  facts_ = built.facts;
  std::vector<std::string> warnings = WarningsOf(built, query.slots);
  GP_ASSIGN_OR_RETURN(Formulation formulation, Formulate(std::move(built), query, *data_));
  formulation.warnings = std::move(warnings);
  return formulation;
}

absl::StatusOr<std::shared_ptr<const Evaluator>> Model::MarginalEvaluatorOf(const Query& query) {
  const auto formulate = [&](const Query& joint) { return FormulationOf(joint); };
  GP_ASSIGN_OR_RETURN(const std::vector<Slot> modes, ModeSlots(source_, *data_, facts_));
  // With the modes as further inputs, the query has the captions and the faults of any other.
  Query joint = query;
  joint.slots.insert(joint.slots.end(), modes.begin(), modes.end());
  GP_ASSIGN_OR_RETURN(Formulation outline, FormulationOf(joint));

  absl::erase_if(integrals_, [](const auto& entry) { return entry.second.expired(); });
  const Query point = IntegralQuery(query);
  std::shared_ptr<const Integral> integral = integrals_[point].lock();
  if (integral == nullptr) {
    GP_ASSIGN_OR_RETURN(integral, Integral::Create(point, modes, formulate, *this, data_));
    integrals_[point] = integral;
  }
  return MarginalEvaluatorFor(query, std::move(outline), std::move(integral), formulate);
}

int Model::ForgetEvaluatorsUnusedSince(Clock::time_point time) {
  const int of_joint = joint_ ? joint_->ForgetEvaluatorsUnusedSince(time) : 0;
  // Destroying one may call other ranks, so that waits until the lock is free.
  std::vector<std::shared_ptr<const Evaluator>> doomed;
  const std::lock_guard lock(cache_mutex_);
  absl::erase_if(cache_, [&](const auto& entry) {
    const bool idle = entry.second.last_use < time && entry.second.evaluator.use_count() == 1;
    if (idle) doomed.push_back(entry.second.evaluator);
    return idle;
  });
  return static_cast<int>(doomed.size()) + of_joint;
}

std::shared_ptr<const Evaluator> Model::Find(const Query& query) {
  const std::lock_guard lock(cache_mutex_);
  const auto found = cache_.find(query);
  if (found == cache_.end()) return nullptr;
  found->second.last_use = Clock::now();
  return found->second.evaluator;
}

void Model::Remember(const Query& query, std::shared_ptr<const Evaluator> evaluator) {
  decltype(cache_)::node_type doomed;
  const std::lock_guard lock(cache_mutex_);
  if (cache_.size() == kMaxEvaluators) {
    doomed = cache_.extract(std::min_element(
        cache_.begin(), cache_.end(),
        [](const auto& a, const auto& b) { return a.second.last_use < b.second.last_use; }));
  }
  cache_[query] = {std::move(evaluator), Clock::now()};
}

}  // namespace gradport
