#include "core/inference/predictive/replicator.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/inference/predictive/truncation.h"
#include "core/language/messages.h"

namespace gradport::inference {
namespace {

// To land between the limits of a truncated distribution, before its cdf is inverted.
constexpr int kMaxTries = 300;

std::vector<double> Doubles(const HostArray& array) {
  std::vector<double> numbers(Elements(array.type.shape));
  for (int64_t k = 0; k < numbers.size(); ++k) numbers[k] = array.DoubleAt(k);
  return numbers;
}

int64_t OffsetOf(int64_t position, const Shape& shape, const Shape& strides) {
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    offset += position % shape[axis] * strides[axis];
  return offset;
}

}  // namespace

absl::StatusOr<Replicator> Replicator::Create(const Observation& observation, FlatGraph& graph) {
  const FlatNode statement = graph.nodes[observation.statement];
  const std::string place = PlaceOf(graph, observation.statement);
  const Generator* generator = FindGenerator(observation.distribution);
  if (generator == nullptr) {
    return Invalid(place, ": gradport cannot draw replicated data from ", observation.distribution);
  }
  if (generator->needs_observation && !observation.has_left) {
    return Invalid(place, ": the new rows need `", observation.name, "`, since replicates of ",
                   observation.distribution, " take their size or total from it");
  }
  const auto add = [&](FlatNode node) {
    node.position = statement.position;
    graph.nodes.push_back(std::move(node));
    return static_cast<int>(graph.nodes.size()) - 1;
  };

  Replicator made(observation, *generator);
  made.place_ = place;
  made.left_ = observation.left;
  made.density_ = observation.statement;
  if (!observation.has_left) {
    // This density is never computed. It gives the observations' shape, and checks the settings'.
    FlatNode density = statement;
    made.left_ = observation.event_ranks[0] > 0 ? observation.settings[0]
                                                : add({.op = "literal", .literal = int64_t{0}});
    std::ranges::replace(density.args, observation.left, made.left_);
    made.density_ = add(std::move(density));
  }

  std::vector<Operand>& operands = made.operands_;
  for (const int setting : observation.settings)
    operands.push_back({setting, observation.event_ranks[operands.size() + 1]});
  if (!generator->last_through.empty()) {
    operands.back().node =
        add({.op = std::string(generator->last_through), .args = {operands.back().node}});
  }
  if (generator->needs_observation)
    operands.push_back({observation.left, observation.event_ranks[0]});
  if (observation.lower || observation.upper) {
    for (const auto& [limit, none] :
         {std::pair(observation.lower, -HUGE_VAL), std::pair(observation.upper, HUGE_VAL)})
      operands.push_back({limit ? *limit : add({.op = "literal", .literal = none})});
    made.log_mass_ = AddLogMass(observation, graph);
  }
  return made;
}

NodeValues::Nodes Replicator::DrawnNodes() const {
  NodeValues::Nodes nodes;
  for (const Operand& operand : operands_) nodes.insert(operand.node);
  return nodes;
}

NodeValues::Nodes Replicator::MeasuredNodes() const {
  NodeValues::Nodes nodes = DrawnNodes();
  nodes.insert({density_, left_});
  return nodes;
}

NodeValues::Nodes Replicator::AllNodes() const {
  NodeValues::Nodes nodes = MeasuredNodes();
  if (log_mass_) nodes.insert(*log_mass_);
  return nodes;
}

void Replicator::Measure(const std::map<int, Shape>& shapes) {
  observations_ = shapes.at(density_);
  const Shape& left = shapes.at(left_);
  type_ = {generator_->support == Generator::Support::kWhole ? DType::kInt64 : DType::kFloat64,
           Joined(observations_, {left.end() - observation_.event_ranks[0], left.end()})};
  for (Operand& operand : operands_) {
    const Shape& shape = shapes.at(operand.node);
    auto size = shape.end() - operand.event_rank;
    int64_t stride = operand.event_size = Elements({size, shape.end()});
    operand.strides.assign(observations_.size(), 0);
    for (auto along = operand.strides.end(); size != shape.begin(); stride *= *size)
      *--along = *--size == 1 ? 0 : stride;
  }
}

absl::StatusOr<HostArray> Replicator::Draw(const NodeValues& values, const HostView& flat,
                                           const NodeValues::Arrays& at_flat, int64_t points,
                                           Streams streams) const {
  std::vector<std::vector<double>> numbers;
  numbers.reserve(operands_.size());
  for (const Operand& operand : operands_) numbers.push_back(Doubles(at_flat.at(operand.node)));
  const int64_t count = Elements(observations_);
  const int64_t event_size = Elements(type_.shape) / std::max<int64_t>(count, 1);

  std::vector<double> drawn(points * count * event_size);
  std::vector<Quantile> quantiles;
  std::vector<absl::Span<const double>> arrays(operands_.size());
  const DrawArguments settings = {arrays};
  for (int64_t position = 0; position < points * count; ++position) {
    if (position % 4096 == 0) GP_RETURN_IF_ERROR(InterruptScope::Check());
    const auto [point, element] = std::div(position, count);
    for (size_t k = 0; k < operands_.size(); ++k) {
      const int64_t start = point * (std::ssize(numbers[k]) / flat.type.shape[0]) +
                            OffsetOf(element, observations_, operands_[k].strides);
      arrays[k] = absl::MakeConstSpan(numbers[k]).subspan(start, operands_[k].event_size);
    }
    Random random = streams(point, element);
    if (generator_->array != nullptr) {
      generator_->array(random, settings,
                        absl::MakeSpan(drawn).subspan(position * event_size, event_size));
      continue;
    }
    double& y = drawn[position] = generator_->number(random, settings);
    if (!log_mass_) continue;

    const double lower = arrays[arrays.size() - 2][0];
    const double upper = arrays.back()[0];
    if (!(lower <= upper)) y = NAN;
    const auto outside = [&] { return y < lower || y > upper; };
    for (int tries = 1; tries < kMaxTries && outside(); ++tries)
      y = generator_->number(random, settings);
    if (!outside()) continue;
    const double above = type_.dtype == DType::kInt64 ? std::ceil(lower) - 1 : lower;
    quantiles.push_back({position, above, upper, random.Uniform()});
  }
  if (!quantiles.empty()) {
    GP_RETURN_IF_ERROR(
        FindQuantiles(values, *log_mass_, flat, observations_, quantiles, absl::MakeSpan(drawn)));
  }
  return Finished(drawn, points);
}

absl::StatusOr<HostArray> Replicator::Finished(absl::Span<const double> drawn,
                                               int64_t points) const {
  const bool whole = type_.dtype == DType::kInt64;
  const auto bad = std::ranges::find_if(
      drawn, [&](double y) { return std::isnan(y) || (whole && y >= 0x1p63); });
  if (bad == drawn.end())
    return HostArray::FromDoubles({type_.dtype, Joined({points}, type_.shape)}, drawn);
  const Shape element = Coordinates((bad - drawn.begin()) % Elements(type_.shape), type_.shape);
  return Invalid(place_, ": at a draw, there is no replicate of `", observation_.name, "`",
                 element.empty() ? "" : " at " + ToString(element), ", since ",
                 std::isnan(*bad)
                     ? "an argument of " + observation_.distribution + " is outside its domain"
                     : "it is too large for an integer");
}

}  // namespace gradport::inference
