// Samples a posterior, and works on draws that were made earlier.

#include "server/wire/sample.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/inference/sampling/warnings.h"
#include "server/handlers/handlers.h"
#include "server/wire/array.h"
#include "server/wire/legend.h"
#include "server/wire/reports.h"

namespace gradport {
namespace {

absl::Status Sent(bool written) {
  return written ? absl::OkStatus() : absl::CancelledError("the client has gone");
}

absl::StatusOr<sampling::Quantities> FindQuantities(const v1::Quantities& message, Tenant& tenant) {
  sampling::Quantities quantities = ReadQuantities(message);
  if (!message.new_rows().empty()) {
    GP_ASSIGN_OR_RETURN(quantities.new_rows, tenant.models.Find(message.new_rows()));
  }
  return quantities;
}

// The arrays of `draws` as `order` lists them, and then the others by name.
std::vector<sampling::Variable> VariablesOf(const sampling::Arrays& draws,
                                            const std::vector<std::string>& order) {
  std::vector<sampling::Variable> variables;
  for (const auto& [name, array] : draws) {
    ArrayType type = array.type;
    if (!type.shape.empty()) type.shape.erase(type.shape.begin());
    variables.push_back({name, type});
  }
  std::ranges::stable_sort(variables, {}, [&](const sampling::Variable& variable) {
    return std::ranges::find(order, variable.name);
  });
  return variables;
}

// In the order of Sample's summary, if the server still has the model.
sampling::Layout LayoutOf(const sampling::Draws& draws, const v1::SampleRequest& sampled,
                          Tenant& tenant) {
  std::vector<std::string> parameters, outputs;
  if (const auto model = tenant.models.Find(sampled.model()); model.ok()) {
    for (const auto& parameter : (*model)->parameters()) parameters.push_back(parameter.name);
    for (const auto& output : (*model)->source().outputs) outputs.push_back(output.name);
  }
  parameters.insert(parameters.end(), sampled.keep().begin(), sampled.keep().end());
  const auto& asked = sampled.quantities().outputs();
  outputs.insert(outputs.end(), asked.begin(), asked.end());
  return {VariablesOf(draws.parameters, parameters), VariablesOf(draws.outputs, outputs)};
}

}  // namespace

absl::Status Handle(Tenant& tenant, const v1::SampleRequest& request,
                    absl::FunctionRef<bool(const v1::SampleResponse&)> write) {
  GP_ASSIGN_OR_RETURN(sampling::SampleOptions options, ReadSampleOptions(request, tenant.limits));
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, tenant.models.Find(request.model()));
  GP_ASSIGN_OR_RETURN(options.quantities, FindQuantities(request.quantities(), tenant));
  ApplyReports(request.reports(), model->source(), options);
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(options.start, ReadNamed(request.start(), "start", tenant, scratch));
  GP_ASSIGN_OR_RETURN(options.inputs, ReadNamed(request.inputs(), "input", tenant, scratch));
  if (request.has_chain_starts()) {
    GP_ASSIGN_OR_RETURN(options.chain_starts,
                        ReadHostArray(request.chain_starts(), "chain_starts"));
  }
  std::vector<Slot> slots;
  GP_RETURN_IF_ERROR(AddSlots(request.inputs(), tenant, slots));

  const auto send_progress = [&](const sampling::Progress& progress) {
    v1::SampleResponse reply;
    WriteProgress(progress, *reply.mutable_progress());
    return Sent(write(reply));
  };
  const auto send_draws = [&](sampling::Draws draws) {
    v1::SampleResponse reply;
    WriteDraws(std::move(draws), request.numbers(), tenant, *reply.mutable_draws());
    return Sent(write(reply));
  };
  GP_ASSIGN_OR_RETURN(const sampling::SampleResult result,
                      sampling::Sample(model, options, {send_progress, send_draws}));

  v1::SampleResponse reply;
  v1::SampleSummary& summary = *reply.mutable_summary();
  for (const std::string& warning : model->Warnings(slots)) summary.add_warnings(warning);
  WriteSummary(result.summary, result.warnings, request.numbers(), tenant, summary);
  summary.set_gradients(result.gradients);
  summary.set_seconds(result.seconds);
  summary.set_device(tenant.device.info().name);
  return Sent(write(reply));
}

absl::Status Handle(Tenant& tenant, const v1::GenerateRequest& request,
                    absl::FunctionRef<bool(const v1::Draws&)> write) {
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, tenant.models.Find(request.model()));
  const v1::Draws& given = request.draws();
  if (given.chain() < 0 || given.first() < 0 || given.first() > kMaxElements) {
    return Invalid("the chain and the first draw count from 0");
  }
  GP_ASSIGN_OR_RETURN(HostArray flat, ReadHostArray(given.flat(), "flat"));
  const Shape& shape = flat.type.shape;
  if (shape.size() != 2 || shape[1] != model->flat_size() || IsComplex(flat.type.dtype)) {
    return Invalid("the flat draws are ", ToString(flat.type), ", but must be a real matrix with ",
                   model->flat_size(), " columns");
  }
  sampling::Generator::Options options = {.seed = request.seed(),
                                          .message_bytes = tenant.limits.message_bytes};
  GP_ASSIGN_OR_RETURN(options.quantities, FindQuantities(request.quantities(), tenant));
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(const auto inputs, ReadNamed(request.inputs(), "input", tenant, scratch));
  GP_ASSIGN_OR_RETURN(const auto generator, sampling::Generator::Create(*model, inputs, options));

  const inference::Vector numbers = inference::ToVector(std::move(flat));
  const auto send = [&](sampling::Draws draws) -> absl::Status {
    if (draws.first == given.first()) {
      GP_ASSIGN_OR_RETURN(draws.observed, generator.Observed());
    }
    v1::Draws reply;
    WriteDraws(std::move(draws), request.numbers(), tenant, reply);
    return Sent(write(reply));
  };
  return generator.Run(given.chain(), given.first(), numbers, send);
}

absl::Status HandleSummarize(Tenant& tenant, absl::FunctionRef<bool(v1::SummarizeRequest&)> read,
                             v1::SampleSummary& reply) {
  v1::SummarizeRequest request;
  if (!read(request)) return Invalid("there is nothing to summarise");
  const v1::SampleRequest sampled = request.sampled();
  GP_ASSIGN_OR_RETURN(const auto options, ReadSampleOptions(sampled, tenant.limits));
  std::optional<sampling::Summarizer> summarizer;
  do {
    if (!request.has_draws()) continue;
    GP_ASSIGN_OR_RETURN(const sampling::Draws draws, ReadDraws(request.draws()));
    if (!summarizer) {
      GP_ASSIGN_OR_RETURN(summarizer, sampling::Summarizer::Create(LayoutOf(draws, sampled, tenant),
                                                                   options.settings, options.limits,
                                                                   /*expected_length=*/0));
    }
    GP_RETURN_IF_ERROR(summarizer->Add(draws));
  } while (read(request));

  sampling::Summary summary;
  if (summarizer) {
    GP_ASSIGN_OR_RETURN(summary, summarizer->Finish());
  }
  inference::ElementNames names;
  if (const auto model = tenant.models.Find(sampled.model()); model.ok()) {
    names = inference::ElementNames(**model);
    names.AddOutputs(**model);
  }
  names.Override(CoefficientNames(sampled.reports()));
  WriteSummary(summary, WarningsOf(summary, options.settings, names), sampled.numbers(), tenant,
               reply);
  return absl::OkStatus();
}

}  // namespace gradport
