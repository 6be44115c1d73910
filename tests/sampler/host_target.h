// Runs the sampler on a function of the host, with no device.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/inference/sampling/chains.h"
#include "core/inference/sampling/sampler.h"
#include "core/inference/sampling/summary.h"
#include "core/inference/sampling/warnings.h"

namespace gradport::sampling {

class HostTarget : public Target {
 public:
  // Returns the log density, and sets the gradient.
  using Density = std::function<double(const Vector& x, Vector& gradient)>;

  HostTarget(int64_t size, Density density) : size_(size), density_(std::move(density)) {}

  int64_t size() const final { return size_; }
  std::string NameOf(int64_t element) const final { return absl::StrCat("x[", element, "]"); }
  absl::Status Evaluate(Batch& batch) const override {
    ++ticks;
    Vector gradient(size_);
    for (int64_t k = 0; k < batch.x.cols(); ++k) {
      batch.lp[k] = density_(batch.x.col(k), gradient);
      batch.gradient.col(k) = gradient;
    }
    return absl::OkStatus();
  }

  mutable int64_t ticks = 0;

 private:
  int64_t size_;
  Density density_;
};

inline HostTarget Normal(const Vector& means, const Matrix& precision) {
  return {means.size(), [=](const Vector& x, Vector& gradient) {
            gradient = precision.lazyProduct(means - x);
            return gradient.dot(x - means) / 2;
          }};
}

inline HostTarget StandardNormal(int64_t size) {
  return {size, [](const Vector& x, Vector& gradient) {
            gradient = -x;
            return -x.squaredNorm() / 2;
          }};
}

inline Matrix RandomStarts(const Target& target, const Settings& settings) {
  return Matrix::Constant(target.size(), settings.chains, NAN);
}

// All the kept draws of a run.
struct Sampled {
  Settings settings;
  int64_t size = 0;
  std::vector<std::vector<double>> flat;  // These two are by chain.
  std::vector<std::vector<Transition>> transitions;
  Tally total;
  std::vector<std::string> start_warnings;

  void TakeFrom(Chains& chains) {
    flat.resize(settings.chains);
    transitions.resize(settings.chains);
    for (int chain = 0; chain < settings.chains; ++chain) {
      const Kept kept = chains[chain].Take(chains[chain].kept().count());
      for (const double number : kept.flat) flat[chain].push_back(number);
      for (const Transition& each : kept.transitions) transitions[chain].push_back(each);
    }
    total = chains.total();
    start_warnings = chains.warnings();
  }

  // Of a function of each draw.
  Statistics Of(const std::function<double(const double* x)>& function) const {
    std::vector<double> values;
    for (const std::vector<double>& chain : flat) {
      for (size_t k = 0; k < chain.size(); k += size) values.push_back(function(&chain[k]));
    }
    return Diagnostics(settings.chains, settings.kept()).Of(values);
  }

  std::vector<std::string> Warnings() const {
    const Layout layout = {.parameters = {{"x", {DType::kFloat64, {size}}}}};
    Summarizer summarizer = Summarizer::Create(layout, settings, {}, settings.kept()).value();
    for (int chain = 0; chain < settings.chains; ++chain) {
      const ArrayType type = {DType::kFloat64, {settings.kept(), size}};
      const absl::Status status =
          summarizer.Add({.chain = chain,
                          .count = settings.kept(),
                          .parameters = {{"x", HostArray::FromDoubles(type, flat[chain])}},
                          .stats = StatsOf(transitions[chain])});
      if (!status.ok()) return {status.ToString()};
    }
    return WarningsOf(summarizer.Finish().value(), settings, {});
  }
};

inline absl::StatusOr<Sampled> RunChains(const Target& target, const Settings& settings,
                                         const Matrix& starts = {}) {
  Chains chains(target, settings);
  GP_RETURN_IF_ERROR(chains.Start(starts.size() > 0 ? starts : RandomStarts(target, settings)));
  Sampled sampled = {.settings = settings, .size = target.size()};
  while (!chains.finished()) {
    GP_RETURN_IF_ERROR(chains.Tick());
    if (chains.backed_up()) sampled.TakeFrom(chains);
  }
  sampled.TakeFrom(chains);
  return sampled;
}

}  // namespace gradport::sampling
