#include "server/wire/model_call.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "server/wire/legend.h"
#include "server/wire/model.h"

namespace gradport {
namespace {

using Use = Slot::Use;

// Equal requests must make equal queries, whatever the order of their maps.
bool ComesBefore(const Slot& a, const Slot& b) {
  return std::tie(a.use, a.name) < std::tie(b.use, b.name);
}

}  // namespace

absl::Status ModelCall::Read(const v1::EvaluateRequest& request) {
  GP_RETURN_IF_ERROR(request.has_tape() ? ReadTape(request) : ReadPoint(request));
  const bool batch = std::ranges::any_of(query_.slots, &Slot::batched);

  if (request.has_seed()) GP_RETURN_IF_ERROR(Add(Use::kSeed, "", request.seed()));
  GP_RETURN_IF_ERROR(AddNamed(Use::kSeed, request.output_seeds()));
  if (request.has_flat_tangent())
    GP_RETURN_IF_ERROR(Add(Use::kTangent, "", request.flat_tangent()));
  GP_RETURN_IF_ERROR(AddNamed(Use::kTangent, request.tangents()));
  for (Slot& slot : query_.slots) {
    if (slot.use != Use::kInput) slot.batched = batch;
  }

  query_.wrt.assign(request.wrt().begin(), request.wrt().end());
  query_.outputs.assign(request.outputs().begin(), request.outputs().end());
  query_.value = !request.skip_value();
  query_.gradient = request.gradient();
  query_.hvp = request.hvp();
  query_.hessian = request.hessian();
  query_.jacobian = request.dense_jacobian();
  merge_ = request.merge() && !request.has_definition();
  return ReadFormat(request.format());
}

absl::Status ModelCall::Read(const v1::ExplainRequest& request) {
  types_only_ = true;
  GP_RETURN_IF_ERROR(Read(request.call()));
  arguments_.clear();
  const auto given = [&](const ParameterLayout& parameter) {
    return query_.flat() || query_.Find(Use::kInput, parameter.name) != nullptr;
  };
  const bool needs_flat = query_.log_jacobian || query_.Find(Use::kTangent, "") != nullptr;
  if (needs_flat && !query_.flat() && std::ranges::none_of(model_->parameters(), given)) {
    query_.slots.push_back({Use::kInput, "", {DType::kFloat64, {model_->flat_size()}}});
  }
  for (const ParameterLayout& parameter : model_->parameters()) {
    if (!given(parameter)) query_.slots.push_back({Use::kInput, parameter.name, parameter.type});
  }
  std::ranges::sort(query_.slots, ComesBefore);
  return absl::OkStatus();
}

absl::Status ModelCall::Read(const v1::ConstrainRequest& request) {
  query_.task = Query::Task::kConstrain;
  GP_ASSIGN_OR_RETURN(model_, tenant_.models.Find(request.model()));
  GP_RETURN_IF_ERROR(AddFlat(request.flat()));
  return ReadFormat(request.format());
}

absl::Status ModelCall::Read(const v1::UnconstrainRequest& request) {
  query_.task = Query::Task::kUnconstrain;
  GP_ASSIGN_OR_RETURN(model_, tenant_.models.Find(request.model()));
  GP_RETURN_IF_ERROR(AddNamed(Use::kInput, request.parameters()));
  return ReadFormat(request.format());
}

absl::StatusOr<std::shared_ptr<const Evaluator>> ModelCall::Prepare() const {
  for (const Slot& slot : query_.slots) {
    if (!slot.batched || slot.type.shape.empty()) continue;
    GP_RETURN_IF_ERROR(tenant_.limits.CheckBatch(slot.type.shape[0]));
  }
  return model_->Prepare(query_);
}

absl::StatusOr<Evaluation> ModelCall::Run(const Evaluator& evaluator, RunTimes* times) const {
  if (!merge_ || times != nullptr || !CanMerge(query_)) return evaluator.Run(arguments_, times);
  return tenant_.merger.Run(*model_, query_, evaluator, arguments_);
}

absl::StatusOr<Explanation> ModelCall::Explain(const Evaluator& evaluator) const {
  GP_ASSIGN_OR_RETURN(Explanation explanation, evaluator.Explain());
  // Passes are over data. Nearly every kernel reads the parameters.
  for (const ParameterLayout& parameter : model_->parameters()) {
    explanation.passes.erase(parameter.name);
  }
  for (const Slot& slot : query_.slots) {
    if (slot.use != Use::kInput || slot.name.empty()) explanation.passes.erase(InputName(slot));
  }
  return explanation;
}

absl::StatusOr<std::shared_ptr<const Tape>> ModelCall::MakeTape() const {
  // Larger arrays go to the device, where they count against its budget and move only once.
  constexpr size_t kMaxHostBytes = 1 << 16;
  auto tape = std::make_shared<Tape>(Tape{model_, query_.log_jacobian});
  for (size_t k = 0; k < arguments_.size() && query_.slots[k].use == Use::kInput; ++k) {
    Slot& slot = tape->slots.emplace_back(query_.slots[k]);
    Result& array = tape->arrays.emplace_back();
    const auto* host = std::get_if<HostView>(&arguments_[k]);
    if (host == nullptr) {
      array = std::get<DeviceArrayPtr>(arguments_[k]);
    } else if (host->bytes.size() <= kMaxHostBytes) {
      array = HostArray{host->type, std::string(host->bytes)};
    } else {
      GP_ASSIGN_OR_RETURN(array, Upload(tenant_.device, *host));
      slot.resident = true;
    }
  }
  return tape;
}

absl::Status ModelCall::ReadPoint(const v1::EvaluateRequest& request) {
  if (request.has_model()) {
    GP_ASSIGN_OR_RETURN(model_, tenant_.models.Find(request.model()));
  } else if (request.has_definition()) {
    GP_ASSIGN_OR_RETURN(model_, CreateModel(tenant_, request.definition()));
  } else {
    return Invalid("a call needs a model, a definition or a tape");
  }
  query_.log_jacobian = request.log_jacobian();
  if (request.has_flat()) GP_RETURN_IF_ERROR(AddFlat(request.flat()));
  GP_RETURN_IF_ERROR(AddNamed(Use::kInput, request.inputs()));
  for (const std::string& name : request.batched()) {
    if (!request.inputs().contains(name)) {
      return Invalid("`", name, "` is batched, but it is not in the inputs");
    }
    std::ranges::find(query_.slots, name, &Slot::name)->batched = true;
  }
  return absl::OkStatus();
}

absl::Status ModelCall::ReadTape(const v1::EvaluateRequest& request) {
  if (!request.inputs().empty() || request.has_flat() || request.log_jacobian() ||
      !request.batched().empty()) {
    return Invalid("a tape has its point: leave out inputs, flat, log_jacobian and batched");
  }
  GP_ASSIGN_OR_RETURN(tape_, tenant_.tapes.Find(request.tape()));
  model_ = tape_->model;
  query_.log_jacobian = tape_->log_jacobian;
  query_.slots.assign(tape_->slots.begin(), tape_->slots.end());
  for (const Result& array : tape_->arrays) {
    const auto* host = std::get_if<HostArray>(&array);
    arguments_.push_back(host != nullptr ? Argument(host->view())
                                         : Argument(std::get<DeviceArrayPtr>(array)));
  }
  return absl::OkStatus();
}

absl::Status ModelCall::ReadFormat(const v1::ResultFormat& format) {
  query_.resident_results = format.encoding() == v1::ResultFormat::ENCODING_HANDLES;
  if (query_.resident_results && !types_only_) GP_RETURN_IF_ERROR(tenant_.MakeRoomForHandle());
  return CheckFormat(format);
}

absl::Status ModelCall::AddFlat(const v1::Array& array) {
  GP_RETURN_IF_ERROR(Add(Use::kInput, "", array));
  Slot& slot = query_.slots.back();
  slot.batched = slot.type.shape.size() == 2;
  return absl::OkStatus();
}

absl::Status ModelCall::AddNamed(Use use, const WireArrays& arrays) {
  absl::InlinedVector<const WireArrays::value_type*, 8> sorted;
  for (const auto& entry : arrays) sorted.push_back(&entry);
  std::ranges::sort(sorted, [](const auto* a, const auto* b) { return a->first < b->first; });
  for (const auto* entry : sorted) {
    if (entry->first.empty()) return Invalid("an array has an empty name");
    GP_RETURN_IF_ERROR(Add(use, entry->first, entry->second));
  }
  return absl::OkStatus();
}

absl::Status ModelCall::Add(Use use, const std::string& name, const v1::Array& array) {
  absl::StatusOr<Argument> argument = ReadArgument(array);
  if (!argument.ok()) return At(argument.status(), Describe(use, name));
  auto* host = std::get_if<HostView>(&*argument);
  // One plain number reads as a scalar, but a flat vector never is one.
  if (host != nullptr && name.empty() && use != Use::kSeed && host->type.shape.empty()) {
    host->type.shape = {1};
  }
  query_.slots.push_back({use, name, TypeOf(*argument), /*resident=*/host == nullptr});
  arguments_.push_back(*std::move(argument));
  if (use != Use::kInput) return absl::OkStatus();
  absl::StatusOr<Legend> legend = ReadLegend(array, tenant_);
  if (!legend.ok()) return At(legend.status(), Describe(use, name));
  query_.slots.back().legend = *std::move(legend);
  return absl::OkStatus();
}

absl::StatusOr<Argument> ModelCall::ReadArgument(const v1::Array& array) {
  if (!types_only_ || !array.handle().empty()) return ReadArray(array, tenant_, scratch_, shared_);
  GP_ASSIGN_OR_RETURN(ArrayType type, ReadType(array));
  return HostView{std::move(type)};
}

}  // namespace gradport
