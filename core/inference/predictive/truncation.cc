#include "core/inference/predictive/truncation.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/base/status.h"

namespace gradport::inference {
namespace {

// No model's text can have these names.
constexpr const char* kAbove = "`lower limit`";
constexpr const char* kUpTo = "`upper limit`";

int InputNode(const char* name, FlatGraph& graph) {
  const auto found = std::ranges::find(graph.nodes, name, &FlatNode::name);
  const auto position = static_cast<int>(found - graph.nodes.begin());
  if (found == graph.nodes.end()) graph.nodes.push_back({.op = "input", .name = name});
  return position;
}

// Numbers the doubles in order, so that 64 halvings reach any of them. It is its own inverse.
int64_t Ordered(int64_t bits) { return bits < 0 ? bits ^ INT64_MAX : bits; }

double Between(double low, double high) {
  const auto rank = [](double x) { return Ordered(std::bit_cast<int64_t>(x)); };
  return std::bit_cast<double>(Ordered(std::midpoint(rank(high), rank(low))));
}

}  // namespace

int AddLogMass(const Observation& observation, FlatGraph& graph) {
  FlatNode node = {.op = observation.distribution + "_linterval",
                   .args = {InputNode(kAbove, graph), InputNode(kUpTo, graph)},
                   .position = graph.nodes[observation.statement].position};
  node.args.insert(node.args.end(), observation.settings.begin(), observation.settings.end());
  graph.nodes.push_back(std::move(node));
  return static_cast<int>(graph.nodes.size()) - 1;
}

absl::Status FindQuantiles(const NodeValues& values, int log_mass, const HostView& flat,
                           const Shape& observations, absl::Span<const Quantile> quantiles,
                           absl::Span<double> drawn) {
  HostArray above = HostArray::Zeros({DType::kFloat64, Joined({flat.type.shape[0]}, observations)});
  HostArray up_to = above;
  std::ranges::fill(up_to.mutable_elements<double>(), HUGE_VAL);
  const auto measure = [&] {
    return values.At({log_mass}, flat, {{kAbove, above.view()}, {kUpTo, up_to.view()}});
  };

  std::vector<double> too_low;
  for (const Quantile& quantile : quantiles) {
    above.mutable_elements<double>()[quantile.position] = too_low.emplace_back(quantile.above);
    up_to.mutable_elements<double>()[quantile.position] = drawn[quantile.position] = quantile.up_to;
  }
  GP_ASSIGN_OR_RETURN(const NodeValues::Arrays whole, measure());
  for (int halving = 0; halving < 64; ++halving) {
    const absl::Span<double> tried = up_to.mutable_elements<double>();
    for (size_t k = 0; k < quantiles.size(); ++k)
      tried[quantiles[k].position] = Between(too_low[k], drawn[quantiles[k].position]);
    GP_ASSIGN_OR_RETURN(const NodeValues::Arrays part, measure());
    for (size_t k = 0; k < quantiles.size(); ++k) {
      const int64_t at = quantiles[k].position;
      const double log_share = part.at(log_mass).DoubleAt(at) - whole.at(log_mass).DoubleAt(at);
      (log_share >= std::log(quantiles[k].share) ? drawn[at] : too_low[k]) = tried[at];
    }
  }
  for (const Quantile& quantile : quantiles) {
    if (!std::isfinite(whole.at(log_mass).DoubleAt(quantile.position)))
      drawn[quantile.position] = NAN;
  }
  return absl::OkStatus();
}

}  // namespace gradport::inference
