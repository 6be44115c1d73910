#include "server/ranks/pass.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/shards/localize.h"
#include "server/ranks/graph_message.h"

namespace gradport::ranks {

using shards::Cut;
using shards::InputsUnder;
using shards::NameOf;

Pass::Pass(const Team& team, const shards::CutGraph& graph, absl::Span<const Cut> cuts, Deal deal,
           const PlanOptions& options)
    : team_(team), program_(team) {
  std::vector<Cut> ordered(cuts.begin(), cuts.end());
  std::ranges::stable_partition(ordered,
                                [](const Cut& cut) { return cut.kind != Cut::Kind::kKept; });
  std::vector<wire::Request> requests(team.ranks(), Outline(graph, ordered, options));

  shards::Portions portions;
  absl::flat_hash_map<std::string, uint64_t> ids;
  for (int rank = 0; rank < team.ranks(); ++rank) {
    ThrowIfError(InterruptScope::Check());
    shards::Localizer localizer(graph, rank, portions);
    std::vector<Value> parts;
    parts.reserve(ordered.size());
    for (const Cut& cut : ordered) parts.push_back(localizer.PartOf(cut));
    wire::Request::Compile& compile = *requests[rank].mutable_compile();
    *compile.mutable_graph() = ToMessage(parts);
    for (const Value input : InputsUnder(parts, /*fixed=*/true)) {
      uint64_t& id = ids[NameOf(input)];
      if (id == 0) {
        const shards::Portions::Portion* portion = portions.Find(input);
        id = data_.emplace_back(portion ? deal(portion->source, portion->split) : deal(input, {}))
                 ->id();
      }
      (*compile.mutable_data())[NameOf(input)] = id;
    }
  }
  const std::vector<wire::Reply> replies = ValueOrThrow(team.AskEach(std::move(requests)));
  explanation_ = team.own().Explain(program_.id());
  has_plain_form_ = std::ranges::any_of(replies, &wire::Reply::has_plain_form);
  explanation_.repeatable = std::ranges::all_of(replies, &wire::Reply::repeatable);
}

wire::Request Pass::Outline(const shards::CutGraph& graph, absl::Span<const Cut> cuts,
                            const PlanOptions& options) {
  std::vector<Value> values;
  for (const Cut& cut : cuts) {
    values.push_back(cut.value);
    if (cut.kind == Cut::Kind::kKept) {
      kept_results_.push_back(NameOf(cut.stand_in));
    } else {
      joined_.emplace_back(NameOf(cut.stand_in), shards::Joining(cut));
    }
  }
  for (const Value input : InputsUnder(values, /*fixed=*/false))
    (graph.splits.contains(input) ? kept_arguments_ : arguments_).push_back(NameOf(input));

  wire::Request request = program_.NewRequest();
  wire::Request::Compile& compile = *request.mutable_compile();
  compile.mutable_arguments()->Assign(arguments_.begin(), arguments_.end());
  compile.mutable_kept_arguments()->Assign(kept_arguments_.begin(), kept_arguments_.end());
  compile.set_kept_results(static_cast<int>(kept_results_.size()));
  compile.set_schedule(static_cast<int>(options.schedule));
  compile.set_scatter(static_cast<int>(options.scatter));
  return request;
}

absl::Status Pass::Run(Known& known, Guard guard, RunTimes* times) const {
  wire::Request request = program_.NewRequest();
  wire::Request::Run& run = *request.mutable_run();
  for (const std::string& name : arguments_) run.add_arguments(std::string(known.BytesOf(name)));
  for (const std::string& name : kept_arguments_) run.add_kept_arguments(known.kept.at(name)->id());
  for (const std::string& name : kept_results_)
    run.add_kept_results((known.kept[name] = std::make_unique<const Team::Object>(team_))->id());
  run.set_guard(static_cast<int>(guard));
  run.set_timed(times != nullptr);
  InterruptScope::StandAside();
  GP_ASSIGN_OR_RETURN(const std::vector<wire::Reply> replies, team_.AskAll(std::move(request)));

  std::vector<absl::string_view> parts(replies.size());
  for (int k = 0; k < joined_.size(); ++k) {
    for (size_t rank = 0; rank < parts.size(); ++rank) parts[rank] = replies[rank].arrays(k);
    known.joined[joined_[k].first] = joined_[k].second.Join(parts);
  }
  if (times == nullptr) return absl::OkStatus();
  double slowest = 0;
  for (const wire::Reply& reply : replies) {
    const auto& seconds = reply.kernel_seconds();
    slowest = std::max(slowest, std::accumulate(seconds.begin(), seconds.end(), 0.0));
  }
  times->kernel_seconds += slowest;
  std::ranges::copy(replies[0].kernel_seconds(), std::back_inserter(times->each_kernel));
  return absl::OkStatus();
}

}  // namespace gradport::ranks
