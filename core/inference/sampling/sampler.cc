#include "core/inference/sampling/sampler.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/inference/source_nodes.h"
#include "core/inference/start.h"

namespace gradport::sampling {
namespace {

absl::Status CheckChainStarts(const Model& model, const SampleOptions& options) {
  if (!options.chain_starts) return absl::OkStatus();
  if (!options.start.empty()) return Invalid("give start or chain_starts, but not both");
  const ArrayType& type = options.chain_starts->type;
  const Shape needed = {options.settings.chains, model.flat_size()};
  if (type.shape == needed && !IsComplex(type.dtype)) return absl::OkStatus();
  return Invalid("chain_starts is ", ToString(type), ", but must be a real matrix of shape ",
                 ToString(needed), ", with a flat vector for each chain");
}

}  // namespace

Arrays StatsOf(absl::Span<const Transition> transitions) {
  const auto column = [&](DType dtype, auto Transition::*field) {
    std::vector<double> numbers;
    for (const Transition& each : transitions) numbers.push_back(static_cast<double>(each.*field));
    return HostArray::FromDoubles({dtype, {std::ssize(numbers)}}, numbers);
  };
  return {{"lp", column(DType::kFloat64, &Transition::lp)},
          {"energy", column(DType::kFloat64, &Transition::energy)},
          {"step_size", column(DType::kFloat64, &Transition::step_size)},
          {"acceptance_rate", column(DType::kFloat64, &Transition::acceptance_rate)},
          {"tree_depth", column(DType::kInt64, &Transition::tree_depth)},
          {"n_steps", column(DType::kInt64, &Transition::n_steps)},
          {"diverging", column(DType::kBool, &Transition::diverging)}};
}

absl::StatusOr<std::unique_ptr<Sampler>> Sampler::Create(std::shared_ptr<Model> model,
                                                         const SampleOptions& options) {
  GP_ASSIGN_OR_RETURN(model, inference::WithParameters(std::move(model), options.start));
  if (model->flat_size() == 0) return Invalid("there is nothing to sample: declare a param");
  if (model->source().target.empty()) {
    return Invalid("there is no posterior to sample: the model needs ~ or target +=");
  }
  GP_RETURN_IF_ERROR(CheckChainStarts(*model, options));
  const Settings& settings = options.settings;
  GP_ASSIGN_OR_RETURN(ModelTarget target,
                      ModelTarget::Create(*model, options.inputs, settings.chains));
  GP_RETURN_IF_ERROR(
      options.limits.memory.Check(Chains::Bytes(settings, target.size(), target.modes_size()),
                                  "bytes of memory for the chains (run fewer)"));

  Generator::Options wanted = {options.keep, options.flat, options.quantities, settings.seed,
                               options.limits.message_bytes};
  for (const ParameterLayout& parameter : model->parameters()) {
    if (options.keep.empty()) wanted.parameters.push_back(parameter.name);
  }
  GP_ASSIGN_OR_RETURN(Generator generator, Generator::Create(*model, options.inputs, wanted));
  return std::unique_ptr<Sampler>(
      new Sampler(std::move(model), options, std::move(target), std::move(generator)));
}

Sampler::Sampler(std::shared_ptr<Model> model, SampleOptions options, ModelTarget target,
                 Generator generator)
    : model_(std::move(model)),
      options_(std::move(options)),
      target_(std::move(target)),
      generator_(std::move(generator)),
      chains_(target_, options_.settings) {}

std::vector<std::string> Sampler::Warnings() const {
  const std::vector<bool> uses =
      inference::MadeFromAny(model_->source(), model_->data().integration.names);
  std::vector<std::string> warnings;
  for (const auto& [name, node] : model_->source().outputs) {
    if (!uses[node] || std::ranges::count(options_.quantities.outputs, name) == 0) continue;
    warnings.push_back(absl::StrCat(
        "output `", name,
        "` takes the integrated parameters at their conditional modes, so its draws leave out "
        "their uncertainty. For its posterior, sample without integrating them out"));
  }
  return warnings;
}

absl::StatusOr<Matrix> Sampler::GivenStarts() const {
  GP_ASSIGN_OR_RETURN(const Vector shared,
                      inference::FlatStart(*model_, options_.start, options_.inputs,
                                           inference::OnBound::kLeaveOut));
  Matrix given(shared.size(), options_.settings.chains);
  for (int64_t k = 0; k < given.size(); ++k) {
    given(k) =
        options_.chain_starts ? options_.chain_starts->DoubleAt(k) : shared[k % shared.size()];
  }
  return given;
}

absl::Status Sampler::Start() {
  GP_ASSIGN_OR_RETURN(const Matrix given, GivenStarts());
  return chains_.Start(given);
}

absl::Status Sampler::Take(int chain, int64_t count, DrawSink sink) {
  const Kept kept = chains_[chain].Take(count);
  return generator_.Run(chain, kept.first, kept.flat, [&](Draws draws) {
    draws.stats = StatsOf(
        absl::MakeConstSpan(kept.transitions).subspan(draws.first - kept.first, draws.count));
    return sink(std::move(draws));
  });
}

}  // namespace gradport::sampling
