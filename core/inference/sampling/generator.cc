#include "core/inference/sampling/generator.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport::sampling {
namespace {

using inference::FlatCall;
using inference::NamedArguments;

constexpr double kNumbersInChunk = 1 << 17;

// A power of two, up to 64.
int64_t DrawsThatFit(double room, double each) {
  constexpr double kMost = 64;
  return std::bit_floor(static_cast<uint64_t>(std::clamp(room / (each + 1), 1.0, kMost)));
}

int64_t LongestAxis(const BoundData& data) {
  int64_t longest = 0;
  for (const auto& [name, array] : data.arrays) {
    for (const int64_t size : array->type.shape) longest = std::max(longest, size);
  }
  return longest;
}

// A flat vector must mean the same to both models.
absl::Status CheckSameParameters(Model& fitted, Model& fresh, const NamedArguments& inputs) {
  if (fitted.integrated_size() > 0) {
    return Invalid("new rows need draws of every parameter, so sample without integrating any out");
  }
  const auto alike = [](const ParameterLayout& a, const ParameterLayout& b) {
    return a.name == b.name && a.type == b.type && a.flat_size == b.flat_size;
  };
  if (!std::ranges::equal(fitted.parameters(), fresh.parameters(), alike)) {
    return Invalid("the model of the new rows must have the same parameters, in the same shapes");
  }
  const std::vector<double> flat(fitted.flat_size(), 0.5);
  const auto constrain = [&](Model& model) {
    return inference::RunFlat(model, {.task = Query::Task::kConstrain}, inference::ViewOf(flat),
                              inputs);
  };
  GP_ASSIGN_OR_RETURN(const Evaluation before, constrain(fitted));
  GP_ASSIGN_OR_RETURN(const Evaluation after, constrain(fresh));
  for (size_t k = 0; k < fitted.parameters().size(); ++k) {
    const auto difference = [&] {
      const inference::Vector old = inference::ToVector(before.results[k]);
      return (inference::ToVector(after.results[k]) - old).norm() / old.norm();
    };
    if (!(difference() > 1e-12)) continue;
    return Invalid("the bounds of `", fitted.parameters()[k].name,
                   "` change with the new rows. Give the bounds as data of their own");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Generator> Generator::Create(Model& model, const NamedArguments& inputs,
                                            const Options& options) {
  Generator made(options, model.flat_size());
  const Quantities& quantities = options.quantities;
  Model& rows = quantities.new_rows ? *quantities.new_rows : model;
  if (quantities.new_rows) GP_RETURN_IF_ERROR(CheckSameParameters(model, rows, inputs));
  if (!options.parameters.empty()) GP_RETURN_IF_ERROR(made.AddParameters(model, inputs));
  if (!quantities.outputs.empty()) GP_RETURN_IF_ERROR(made.AddOutputs(rows, inputs));
  if (quantities.log_likelihood || quantities.predictive) {
    GP_RETURN_IF_ERROR(made.AddPredictive(rows, inputs));
  }
  // The first message also has the observations, which are no larger than a draw of them.
  constexpr int kLongestNumber = 10;
  const double observed =
      std::max(CountElements(made.layout_.log_likelihood), CountElements(made.layout_.predictive));
  GP_RETURN_IF_ERROR(options.message_bytes.Check(kLongestNumber * (made.elements() + observed),
                                                 "bytes in one draw (ask for less of each)"));

  const double room = std::min(
      kNumbersInChunk, static_cast<double>(options.message_bytes.most) / (2 * kLongestNumber));
  made.chunk_draws_ = DrawsThatFit(room, made.elements());
  for (const auto* batched : {&made.parameters_, &made.outputs_}) {
    if (*batched) made.chunk_draws_ = std::min(made.chunk_draws_, (*batched)->points);
  }
  return made;
}

double Generator::elements() const {
  return CountElements(layout_.parameters) + CountElements(layout_.outputs) +
         CountElements(layout_.log_likelihood) + CountElements(layout_.predictive) +
         static_cast<double>(options_.flat ? flat_size_ : 0);
}

absl::Status Generator::AddParameters(Model& model, const NamedArguments& inputs) {
  std::vector<std::string> names;
  for (const ParameterLayout& parameter : model.parameters()) {
    names.push_back(parameter.name);
    if (std::ranges::count(options_.parameters, parameter.name) == 0) continue;
    layout_.parameters.push_back({parameter.name, parameter.type});
  }
  for (const std::string& name : options_.parameters) {
    if (std::ranges::count(names, name) > 0) continue;
    return Invalid("`", name, "` is to be kept, but is not among the parameters: ",
                   absl::StrJoin(names, ", "));
  }
  const int64_t points = DrawsThatFit(kNumbersInChunk, static_cast<double>(flat_size_));
  GP_ASSIGN_OR_RETURN(FlatCall call,
                      FlatCall::Prepare(model, {.task = Query::Task::kConstrain},
                                        {DType::kFloat64, {points, flat_size_}}, inputs));
  parameters_ = {std::move(call), points};
  return absl::OkStatus();
}

absl::Status Generator::AddOutputs(Model& model, const NamedArguments& inputs) {
  const Query query = {.outputs = options_.quantities.outputs};
  GP_ASSIGN_OR_RETURN(const FlatCall one,
                      FlatCall::Prepare(model, query, inference::FlatType(model), inputs));
  for (const Caption& caption : one.captions()) {
    if (IsComplex(caption.type.dtype)) {
      return Invalid("output `", caption.of, "` is complex. Make its two parts outputs instead");
    }
    layout_.outputs.push_back({caption.of, caption.type});
  }
  // On its way to a small output, a batch may store an array of rows by points.
  constexpr double kRowsByPoints = 1 << 23;
  const int64_t points =
      std::min(DrawsThatFit(kNumbersInChunk,
                            CountElements(layout_.outputs) + static_cast<double>(flat_size_)),
               DrawsThatFit(kRowsByPoints, static_cast<double>(LongestAxis(model.data()))));
  GP_ASSIGN_OR_RETURN(
      FlatCall call,
      FlatCall::Prepare(model, query, {DType::kFloat64, {points, flat_size_}}, inputs));
  outputs_ = {std::move(call), points};
  return absl::OkStatus();
}

absl::Status Generator::AddPredictive(Model& model, const NamedArguments& inputs) {
  const Quantities& quantities = options_.quantities;
  GP_ASSIGN_OR_RETURN(inference::Predictive made,
                      inference::Predictive::Create(model, inputs,
                                                    {.log_likelihood = quantities.log_likelihood,
                                                     .replicates = quantities.predictive,
                                                     .seed = options_.seed}));
  for (const auto& [name, type] : made.log_likelihood_types()) {
    layout_.log_likelihood.push_back({name, type});
  }
  for (const auto& [name, type] : made.replicate_types())
    layout_.predictive.push_back({name, type});
  predictive_.emplace(std::move(made));
  return absl::OkStatus();
}

absl::Status Generator::Run(int chain, int64_t first, absl::Span<const double> flat,
                            DrawSink sink) const {
  while (!flat.empty()) {
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    const auto chunk = flat.subspan(0, (chunk_draws_ - first % chunk_draws_) * flat_size_);
    GP_ASSIGN_OR_RETURN(Draws draws, RunChunk(chain, first, chunk));
    first += draws.count;
    flat.remove_prefix(chunk.size());
    GP_RETURN_IF_ERROR(sink(std::move(draws)));
  }
  return absl::OkStatus();
}

absl::StatusOr<Draws> Generator::RunChunk(int chain, int64_t first,
                                          absl::Span<const double> flat) const {
  Draws draws = {.chain = chain, .first = first, .count = std::ssize(flat) / flat_size_};
  if (options_.flat) {
    draws.flat = HostArray::FromDoubles({DType::kFloat64, {draws.count, flat_size_}}, flat);
  }
  if (parameters_) {
    GP_ASSIGN_OR_RETURN(draws.parameters, RunBatch(*parameters_, layout_.parameters, first, flat));
  }
  if (outputs_) {
    GP_ASSIGN_OR_RETURN(draws.outputs, RunBatch(*outputs_, layout_.outputs, first, flat));
  }
  if (!predictive_) return draws;
  std::vector<inference::Predictive::DrawId> ids(draws.count);
  for (int64_t k = 0; k < draws.count; ++k) ids[k] = {chain, first + k};
  GP_ASSIGN_OR_RETURN(inference::Predictive::Results results, predictive_->Run(flat, ids));
  draws.log_likelihood = std::move(results.log_likelihood);
  draws.predictive = std::move(results.replicates);
  return draws;
}

absl::StatusOr<Arrays> Generator::RunBatch(const Batched& batched,
                                           const std::vector<Variable>& variables, int64_t first,
                                           absl::Span<const double> flat) const {
  // A draw always has the same place in its batch. The nearest draw fills the other places.
  const int64_t count = std::ssize(flat) / flat_size_, place = first % batched.points;
  HostArray points = {{DType::kFloat64, {batched.points, flat_size_}}};
  for (int64_t k = 0; k < batched.points; ++k) {
    const int64_t draw = std::clamp<int64_t>(k - place, 0, count - 1);
    absl::StrAppend(&points.bytes,
                    inference::ViewOf(flat.subspan(draw * flat_size_, flat_size_)).bytes);
  }
  GP_ASSIGN_OR_RETURN(const Evaluation evaluation, batched.call.Run(points.view()));

  Arrays arrays;
  const std::vector<Caption>& captions = batched.call.captions();
  for (const auto& [name, type] : variables) {
    // All results of a point fail together, and an integer's 0 would pass for a draw.
    if (!evaluation.failures.empty() && !IsFloat(type.dtype)) {
      return Invalid("at a draw, ", evaluation.failures[0].message,
                     ". No output has a value there, and `", name,
                     "` cannot be NaN. Ask for it without the output that fails, or make it real");
    }
    const auto caption = std::ranges::find(captions, name, &Caption::of);
    const auto& all = std::get<HostArray>(evaluation.results[caption - captions.begin()]);
    const size_t bytes = all.bytes.size() / batched.points;
    arrays[name] = {{all.type.dtype, Joined({count}, type.shape)},
                    all.bytes.substr(place * bytes, count * bytes)};
  }
  return arrays;
}

absl::StatusOr<Arrays> Generator::Observed() const {
  return predictive_ ? predictive_->Observed() : Arrays();
}

}  // namespace gradport::sampling
