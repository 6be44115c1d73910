#include "core/inference/sampling/sample.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/inference/sampling/warnings.h"

namespace gradport::sampling {
namespace {

// Builds the generator's kernels on another thread, while the chains warm up.
class Rehearsal {
 public:
  Rehearsal(const Generator& generator, int64_t flat_size)
      : outcome_(std::async(std::launch::async, [this, &generator, flat_size] {
          const InterruptScope scope(
              [this] { return abandoned_ ? absl::CancelledError() : absl::OkStatus(); });
          return generator.Run(0, 0, std::vector<double>(flat_size),
                               [](const Draws&) { return absl::OkStatus(); });
        })) {}
  ~Rehearsal() { abandoned_ = true; }

  // A fault that the first draws would meet too, if one has shown. The rehearsal's own point may be
  // outside the domain.
  absl::Status Fault() {
    using std::chrono_literals::operator""s;
    if (!outcome_.valid() || outcome_.wait_for(0s) != std::future_status::ready) return {};
    const absl::Status status = outcome_.get();
    return absl::IsInvalidArgument(status) ? absl::OkStatus() : status;
  }

 private:
  std::atomic<bool> abandoned_ = false;
  std::future<absl::Status> outcome_;  // Its destructor waits for the thread.
};

// The slowest chain decides the time left. Early iterations are slow, so only its recent pace
// counts.
class Forecast {
 public:
  double SecondsLeft(double seconds, int64_t done, int64_t total) {
    if (done >= 2 * newer_.done) older_ = std::exchange(newer_, {seconds, done});
    if (done == older_.done) return 0;
    return (seconds - older_.seconds) * static_cast<double>(total - done) /
           static_cast<double>(done - older_.done);
  }

 private:
  struct Mark {
    double seconds = 0;
    int64_t done = 0;
  };
  Mark older_, newer_;
};

class Run {
 public:
  Run(Sampler& sampler, Summarizer& summarizer, const Settings& settings, const Listener& listener)
      : sampler_(sampler), summarizer_(summarizer), settings_(settings), listener_(listener) {}

  absl::Status ToTheEnd() {
    constexpr double kReportInterval = 0.1;
    Chains& chains = sampler_.chains();
    GP_RETURN_IF_ERROR(listener_.progress(
        {.total_iterations = total_iterations(), .warming_up = settings_.warmup > 0}));
    GP_RETURN_IF_ERROR(sampler_.Start());
    // No earlier, because builds may run one at a time, and the target's must come first.
    Rehearsal rehearsal(sampler_.generator(), sampler_.target().size());
    for (double report_due = 0; !chains.finished();) {
      GP_RETURN_IF_ERROR(chains.Tick());
      const double now = seconds();
      if (now >= delivery_due_ || chains.backed_up()) GP_RETURN_IF_ERROR(Deliver());
      if (now < report_due) continue;
      report_due = now + kReportInterval;
      GP_RETURN_IF_ERROR(rehearsal.Fault());
      GP_RETURN_IF_ERROR(Report());
    }
    GP_RETURN_IF_ERROR(Deliver());
    return Report();
  }

  double seconds() const { return std::chrono::duration<double>(Clock::now() - began_).count(); }

 private:
  using Clock = std::chrono::steady_clock;

  int64_t total_iterations() const { return settings_.chains * settings_.iterations(); }

  absl::Status Report() {
    const Chains& chains = sampler_.chains();
    const double now = seconds();
    return listener_.progress(
        {.done = chains.total(),
         .total_iterations = total_iterations(),
         .warming_up = chains.slowest() < settings_.warmup,
         .seconds = now,
         .seconds_left = forecast_.SecondsLeft(now, chains.slowest(), settings_.iterations())});
  }

  absl::Status Deliver() {
    const double began = seconds();
    const auto pass_on = [&](Draws draws) -> absl::Status {
      GP_RETURN_IF_ERROR(summarizer_.Add(draws));
      if (!std::exchange(delivered_, true)) {
        GP_ASSIGN_OR_RETURN(draws.observed, sampler_.generator().Observed());
      }
      return listener_.draws(std::move(draws));
    };
    for (int chain = 0; chain < settings_.chains; ++chain) {
      GP_RETURN_IF_ERROR(sampler_.Take(chain, sampler_.chains()[chain].kept().count(), pass_on));
    }
    // A few draws cost as much as a whole batch, so costly ones wait longer for company.
    const double ended = seconds();
    delivery_due_ = ended + std::clamp(20 * (ended - began), 0.2, 1.0);
    return absl::OkStatus();
  }

  Sampler& sampler_;
  Summarizer& summarizer_;
  const Settings& settings_;
  const Listener& listener_;
  const Clock::time_point began_ = Clock::now();
  Forecast forecast_;
  double delivery_due_ = 0;
  bool delivered_ = false;
};

}  // namespace

absl::StatusOr<SampleResult> Sample(std::shared_ptr<Model> model, const SampleOptions& options,
                                    const Listener& listener) {
  const Settings& settings = options.settings;
  GP_ASSIGN_OR_RETURN(const auto sampler, Sampler::Create(std::move(model), options));
  GP_ASSIGN_OR_RETURN(
      Summarizer summarizer,
      Summarizer::Create(sampler->generator().layout(), settings, options.limits, settings.kept()));
  Run run(*sampler, summarizer, settings, listener);
  GP_RETURN_IF_ERROR(run.ToTheEnd());

  GP_ASSIGN_OR_RETURN(Summary summary, summarizer.Finish());
  // Thinning must not hide trouble.
  const Tally total = sampler->chains().total();
  summary.transitions = settings.chains * settings.draws;
  summary.divergences = total.divergences;
  summary.at_max_tree_depth = total.at_max_tree_depth;
  inference::ElementNames names(sampler->model());
  names.Override(options.names);
  if (!options.quantities.outputs.empty()) {
    names.AddOutputs(options.quantities.new_rows ? *options.quantities.new_rows : sampler->model());
  }
  std::vector<std::string> warnings = WarningsOf(summary, settings, names);
  for (const std::string& warning : sampler->chains().warnings()) warnings.push_back(warning);
  for (const std::string& warning : sampler->Warnings()) warnings.push_back(warning);
  if (!sampler->target().repeatable()) {
    warnings.emplace_back("the model uses atomics, so the same seed may give other draws");
  }
  return SampleResult{std::move(summary), std::move(warnings), total.gradients, run.seconds()};
}

}  // namespace gradport::sampling
