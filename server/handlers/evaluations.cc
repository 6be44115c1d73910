// Runs calls, and writes their replies.

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "server/base/hash.h"
#include "server/handlers/handlers.h"
#include "server/wire/model_call.h"

namespace gradport {
namespace {

using Quantity = Caption::Quantity;

absl::Status CheckReplySize(int64_t bytes, const Limits& limits) {
  return limits.message_bytes.Check(
      bytes, "bytes in the reply (ask for less, or leave the results on the device as handles)");
}

// The evaluator of a call whose reply will fit in a message.
absl::StatusOr<std::shared_ptr<const Evaluator>> Prepare(const ModelCall& call,
                                                         const v1::ResultFormat& format,
                                                         const Limits& limits) {
  GP_ASSIGN_OR_RETURN(std::shared_ptr<const Evaluator> evaluator, call.Prepare());
  int64_t bytes = 0;
  for (const Caption& caption : evaluator->captions()) {
    if (!caption.resident) bytes += EncodedBytes(caption.type, format);
    GP_RETURN_IF_ERROR(CheckReplySize(bytes, limits));  // Each time, so the sum cannot overflow.
  }
  return evaluator;
}

v1::Array& AddBlock(const Caption& caption,
                    google::protobuf::RepeatedPtrField<v1::EvaluateResponse::Block>& blocks) {
  v1::EvaluateResponse::Block& block = *blocks.Add();
  block.set_of(caption.of);
  block.set_by(caption.by);
  return *block.mutable_array();
}

v1::Array& FieldFor(const Caption& caption, v1::EvaluateResponse& reply) {
  const std::string& of = caption.of;
  const std::string& by = caption.by;
  switch (caption.quantity) {
    case Quantity::kTangent:
      return of.empty() ? *reply.mutable_value_tangent() : (*reply.mutable_output_tangents())[of];
    case Quantity::kGradient:
      return by.empty() ? *reply.mutable_flat_gradient() : (*reply.mutable_gradient())[by];
    case Quantity::kHvp:
      return by.empty() ? *reply.mutable_flat_hvp() : (*reply.mutable_hvp())[by];
    case Quantity::kHessian:
      return AddBlock(caption, *reply.mutable_hessian());
    case Quantity::kJacobian:
      return AddBlock(caption, *reply.mutable_dense_jacobian());
    default:
      return of.empty() ? *reply.mutable_value() : (*reply.mutable_outputs())[of];
  }
}

// Constrains or unconstrains. `field_for` gives the place in the reply for each name.
template <typename Request>
absl::Status Transform(Tenant& tenant, const Request& request,
                       absl::FunctionRef<v1::Array&(const std::string&)> field_for) {
  ModelCall call(tenant);
  GP_RETURN_IF_ERROR(call.Read(request));
  GP_ASSIGN_OR_RETURN(const auto evaluator, Prepare(call, request.format(), tenant.limits));
  GP_ASSIGN_OR_RETURN(Evaluation evaluation, call.Run(*evaluator));
  if (!evaluation.failures.empty()) return Invalid(evaluation.failures[0].message);
  for (size_t k = 0; k < evaluation.results.size(); ++k) {
    WriteArray(std::move(evaluation.results[k]), request.format(), tenant,
               field_for(evaluator->captions()[k].of));
  }
  return absl::OkStatus();
}

void WriteKernel(const Explanation::Kernel& kernel, bool loops, v1::Explanation::Kernel& message) {
  message.set_name(kernel.name);
  message.set_rows(kernel.rows);
  message.set_groups(kernel.groups);
  message.set_group_size(kernel.group_size);
  message.mutable_reads()->Assign(kernel.reads.begin(), kernel.reads.end());
  message.set_computes(kernel.computes);
  message.set_reason(kernel.reason);
  message.mutable_lines()->Assign(kernel.lines.begin(), kernel.lines.end());
  if (loops) message.set_loops(kernel.loops);
}

}  // namespace

absl::Status Handle(Tenant& tenant, const v1::EvaluateRequest& request, v1::EvaluateResponse& reply,
                    SharedMemory* shared) {
  ModelCall call(tenant, shared);
  GP_RETURN_IF_ERROR(call.Read(request));
  GP_ASSIGN_OR_RETURN(const auto evaluator, Prepare(call, request.format(), tenant.limits));
  if (request.keep_tape()) GP_RETURN_IF_ERROR(tenant.MakeRoomForHandle());
  RunTimes times;
  GP_ASSIGN_OR_RETURN(Evaluation evaluation,
                      call.Run(*evaluator, request.time_kernels() ? &times : nullptr));

  if (request.keep_tape()) {
    GP_ASSIGN_OR_RETURN(const std::shared_ptr<const Tape> tape, call.MakeTape());
    reply.set_tape(RandomHandle());
    tenant.tapes.Add(reply.tape(), tape);
  }
  if (shared != nullptr) shared->Reset();
  for (size_t k = 0; k < evaluation.results.size(); ++k) {
    WriteArray(std::move(evaluation.results[k]), request.format(), tenant,
               FieldFor(evaluator->captions()[k], reply), shared);
  }
  reply.set_device(tenant.device.info().name);
  reply.set_repeatable(evaluation.repeatable);
  reply.set_by_differences(evaluation.by_differences);
  for (const std::string& warning : evaluator->warnings()) reply.add_warnings(warning);
  reply.set_merged_calls(evaluation.merged_calls);
  reply.set_kernel_seconds(times.kernel_seconds);
  reply.mutable_each_kernel_seconds()->Assign(times.each_kernel.begin(), times.each_kernel.end());
  if (evaluation.failures.empty()) return absl::OkStatus();

  for (auto& [point, message] : evaluation.failures) {
    v1::EvaluateResponse::Failure& failure = *reply.add_failures();
    failure.set_point(point);
    failure.set_message(std::move(message));
  }
  // Shapes do not say how long the messages are.
  return CheckReplySize(static_cast<int64_t>(reply.ByteSizeLong()), tenant.limits);
}

absl::Status Handle(Tenant& tenant, const v1::ExplainRequest& request, v1::Explanation& reply) {
  ModelCall call(tenant);
  GP_RETURN_IF_ERROR(call.Read(request));
  GP_ASSIGN_OR_RETURN(const auto evaluator, call.Prepare());
  GP_ASSIGN_OR_RETURN(const Explanation explanation, call.Explain(*evaluator));

  for (const std::string& warning : evaluator->warnings()) reply.add_warnings(warning);
  reply.set_device(tenant.device.info().name);
  reply.set_schedule(explanation.schedule);
  for (const auto& kernel : explanation.kernels)
    WriteKernel(kernel, request.loops(), *reply.add_kernels());
  reply.mutable_passes()->insert(explanation.passes.begin(), explanation.passes.end());
  reply.mutable_notes()->Assign(explanation.notes.begin(), explanation.notes.end());
  reply.set_data_bytes(explanation.data_bytes);
  reply.set_derived_bytes(explanation.derived_bytes);
  reply.set_arena_bytes(explanation.arena_bytes);
  reply.set_repeatable(explanation.repeatable);
  if (request.source()) reply.set_source(explanation.source);
  return absl::OkStatus();
}

absl::Status Handle(Tenant& tenant, const v1::ConstrainRequest& request,
                    v1::ConstrainResponse& reply) {
  return Transform(tenant, request, [&](const std::string& name) -> v1::Array& {
    return (*reply.mutable_parameters())[name];
  });
}

absl::Status Handle(Tenant& tenant, const v1::UnconstrainRequest& request,
                    v1::UnconstrainResponse& reply) {
  return Transform(tenant, request, [&](const std::string& /*name*/) -> v1::Array& {
    return *reply.mutable_flat();
  });
}

}  // namespace gradport
