#include "core/inference/predictive/predictive.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/language/messages.h"

namespace gradport::inference {
namespace {

// Every batch has one size, so that there is one program, and its bits never vary.
constexpr int64_t kMaxBatchPoints = 16;
constexpr int64_t kMaxBatchElements = 1 << 21;

Predictive::Arrays WithRoomFor(int64_t draws, const Predictive::Types& types) {
  Predictive::Arrays arrays;
  for (const auto& [name, type] : types) {
    HostArray& array = arrays[name] = {{type.dtype, Joined({draws}, type.shape)}};
    array.bytes.reserve(array.type.bytes());
  }
  return arrays;
}

}  // namespace

absl::StatusOr<Predictive> Predictive::Create(Model& model,
                                              const std::map<std::string, Argument>& inputs,
                                              const Options& options) {
  if (!model.integrated().empty()) {
    return Invalid(
        "log likelihoods and replicated data need draws of every parameter, so sample the model "
        "without `integrate`");
  }
  FlatGraph graph = model.source();
  std::vector<Observation> observations = FindObservations(graph, model.data());
  if (observations.empty()) {
    return Invalid(
        "log likelihoods and replicated data need a statement `y ~ ...` whose left side is data, "
        "and the model has none. A term of `target +=` can be made an `output` instead");
  }
  std::vector<Replicator> replicators;
  NodeValues::Nodes all, measured, computed;
  for (const Observation& observation : observations) {
    all.insert(observation.left);
    if (options.log_likelihood && !observation.has_left) {
      return Invalid(PlaceOf(graph, observation.statement), ": the new rows need `",
                     observation.name, "` for its log likelihood");
    }
    if (options.log_likelihood) computed.insert(observation.statement);
    if (!options.replicates) continue;
    if (observation.in_loop) {
      return Invalid(PlaceOf(graph, observation.statement),
                     ": data inside a loop cannot be replicated, since later steps may depend on "
                     "it. To draw each row given the real past, write its ~ after the loop");
    }
    GP_ASSIGN_OR_RETURN(const Replicator replicator, Replicator::Create(observation, graph));
    replicators.push_back(replicator);
    all.merge(replicator.AllNodes());
    measured.merge(replicator.MeasuredNodes());
    computed.merge(replicator.DrawnNodes());
  }
  measured.insert(computed.begin(), computed.end());
  all.insert(computed.begin(), computed.end());
  GP_ASSIGN_OR_RETURN(NodeValues values, NodeValues::Create(model, std::move(graph), all, inputs));
  GP_ASSIGN_OR_RETURN(const auto shapes, values.Shapes(measured));

  Predictive made(std::move(values), options);
  for (size_t k = 0; k < observations.size(); ++k) {
    const Observation& observation = observations[k];
    if (options.log_likelihood) {
      made.log_likelihood_types_[observation.name] = {DType::kFloat64,
                                                      shapes.at(observation.statement)};
    }
    if (!options.replicates) continue;
    replicators[k].Measure(shapes);
    made.replicate_types_[observation.name] = replicators[k].type();
  }
  int64_t elements = 1;
  for (const auto& [node, shape] : shapes)
    elements = std::min(elements + Elements(shape), kMaxBatchElements);
  made.batch_size_ = std::min(kMaxBatchElements / elements, kMaxBatchPoints);
  made.observations_ = std::move(observations);
  made.replicators_ = std::move(replicators);
  made.computed_ = std::move(computed);
  return made;
}

absl::StatusOr<Predictive::Results> Predictive::Run(absl::Span<const double> flat,
                                                    absl::Span<const DrawId> draws) const {
  Results results = {WithRoomFor(std::ssize(draws), log_likelihood_types_),
                     WithRoomFor(std::ssize(draws), replicate_types_)};
  const int64_t width = values_.flat_size();
  for (int64_t first = 0; first < draws.size(); first += batch_size_) {
    GP_RETURN_IF_ERROR(RunBatch(flat.subspan(first * width, batch_size_ * width),
                                draws.subspan(first, batch_size_), results));
  }
  return results;
}

absl::Status Predictive::RunBatch(absl::Span<const double> flat, absl::Span<const DrawId> draws,
                                  Results& results) const {
  HostArray padded = HostArray::Zeros({DType::kFloat64, {batch_size_, values_.flat_size()}});
  const absl::Span<double> numbers = padded.mutable_elements<double>();
  for (size_t k = 0; k < numbers.size(); ++k) numbers[k] = flat[k % flat.size()];
  GP_ASSIGN_OR_RETURN(const NodeValues::Arrays computed, values_.At(computed_, padded.view()));

  for (uint32_t k = 0; k < observations_.size(); ++k) {
    const std::string& name = observations_[k].name;
    if (options_.log_likelihood) {
      const HostArray& densities = computed.at(observations_[k].statement);
      const int64_t count = std::ssize(draws) * Elements(log_likelihood_types_.at(name).shape);
      std::string& bytes = results.log_likelihood[name].bytes;
      for (int64_t i = 0; i < count; ++i) {
        const double density = densities.DoubleAt(i);  // It may be float32.
        bytes.append(reinterpret_cast<const char*>(&density), sizeof(density));
      }
    }
    if (!options_.replicates) continue;
    const auto stream = [&](int64_t point, int64_t element) {
      const auto& [chain, draw] = draws[point];
      return Random(options_.seed, Random::Purpose::kReplicate, chain, draw, element, k);
    };
    GP_ASSIGN_OR_RETURN(
        const HostArray drawn,
        replicators_[k].Draw(values_, padded.view(), computed, std::ssize(draws), stream));
    results.replicates[name].bytes += drawn.bytes;
  }
  return absl::OkStatus();
}

absl::StatusOr<Predictive::Arrays> Predictive::Observed() const {
  NodeValues::Nodes nodes;
  for (const Observation& observation : observations_) {
    if (observation.has_left) nodes.insert(observation.left);
  }
  if (nodes.empty()) return Arrays();
  GP_ASSIGN_OR_RETURN(const NodeValues::Arrays lefts, values_.Fixed(nodes));
  Arrays observed;
  for (const Observation& observation : observations_) {
    if (observation.has_left) observed[observation.name] = lefts.at(observation.left);
  }
  return observed;
}

}  // namespace gradport::inference
