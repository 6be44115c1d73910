#include "server/ranks/sharded_executable.h"

#include <algorithm>
#include <deque>
#include <forward_list>
#include <numeric>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/graph/error.h"
#include "core/runtime/host_executable.h"
#include "core/runtime/ranks.h"
#include "server/ranks/pass.h"

namespace gradport::ranks {
namespace {

// The elements of a literal or an iota.
std::shared_ptr<const HostArray> ElementsOf(Value source) {
  if (source->kind == Kind::kLiteral) return source->as<LiteralInfo>();
  auto positions = std::make_shared<HostArray>(HostArray::Zeros(source.type()));
  const absl::Span<int64_t> elements = positions->mutable_elements<int64_t>();
  std::iota(elements.begin(), elements.end(), 0);
  return positions;
}

bool IsJoined(Value value, const shards::CutGraph& graph) {
  return std::ranges::count(graph.cuts, value, &shards::Cut::stand_in) > 0;
}

// What remains after the last pass. It takes the call's arguments, and then what the passes joined.
Signature RestOf(const Signature& signature, const shards::CutGraph& graph) {
  Signature rest = {signature.arguments};
  for (size_t k = 0; k < graph.results.size(); ++k) {
    const bool resident = signature.results[k].resident;
    if (resident || !IsJoined(graph.results[k], graph))
      rest.results.push_back({graph.results[k], resident});
  }
  for (const Value input : shards::InputsUnder(ValuesOf(rest.results), /*fixed=*/false)) {
    if (IsJoined(input, graph)) rest.arguments.push_back({input});
  }
  return rest;
}

class ShardedExecutable final : public Executable {
 public:
  ShardedExecutable(const Team& team, const Signature& signature, const shards::CutGraph& graph,
                    const DataArrays& data, DealData deal, const PlanOptions& options)
      : team_(team) {
    for (const auto& [input, resident] : signature.arguments)
      arguments_.push_back({shards::NameOf(input), input.type()});
    constexpr int64_t kSmallArray = 1 << 12;
    const std::optional<shards::CutGraph> early = shards::WithEarlyWork(graph, kSmallArray);
    if (early) rest_ = CompileForHost(RestOf(signature, *early));
    const shards::CutGraph& chosen = rest_ != nullptr ? *early : graph;
    const Known once = CompilePasses(chosen, data, deal, options);
    CompileRest(signature, chosen, data, once, options);
    for (const Pass& pass : passes_) {
      has_plain_form_ |= pass.has_plain_form();
      explanation_.Append(pass.explanation(), "on each rank");
    }
    if (rest_ != nullptr) has_plain_form_ |= rest_->has_plain_form();
    if (rest_ != nullptr && !rest_->explanation().kernels.empty())
      explanation_.Append(rest_->explanation(), "from the totals");
    has_plain_form_ &= std::ranges::none_of(signature.results, &Signature::Port::resident);
    explanation_.notes.push_back(absl::StrCat(
        "the rows are on ", team.ranks(), " ranks, whose totals are joined ", passes_.size(),
        passes_.size() == 1 ? " time" : " times", " in a call; the sizes are those of rank 0"));
  }

  bool has_plain_form() const final { return has_plain_form_; }
  const Explanation& explanation() const final { return explanation_; }

 private:
  struct Port {
    std::string name;
    ArrayType type;
  };
  // A result is what a pass joins, by its name; what one joined once; or a result of `rest_`.
  using Origin = std::variant<std::string, HostArray, std::monostate>;

  // Runs those that depend on data alone, and returns what they found.
  Known CompilePasses(const shards::CutGraph& graph, const DataArrays& data, DealData deal_data,
                      const PlanOptions& options) {
    Known once;
    const auto deal = [&](Value source, const DealtArray::Split& split) {
      const bool named = source->kind == Kind::kInput;
      if (named && data.contains(shards::NameOf(source)))
        return deal_data(data.at(shards::NameOf(source)), split);
      const auto send = [&](ByteSink append) {
        return append(named ? once.BytesOf(shards::NameOf(source))
                            : ElementsOf(source)->view().bytes);
      };
      return ValueOrThrow(
          DealtArray::Write(team_, source.type(), split, Order::kRowMajor, Form::kPlain, send));
    };
    for (absl::Span<const shards::Cut> cuts = graph.cuts; !cuts.empty();) {
      const int number = cuts[0].pass;
      const size_t count = std::ranges::count(cuts, number, &shards::Cut::pass);
      passes_.emplace_back(team_, graph, cuts.first(count), deal, options);
      cuts.remove_prefix(count);
      if (number >= 0) continue;
      ThrowIfError(passes_.back().Run(once, Guard::kAsNeeded, nullptr));
      passes_.pop_back();
    }
    return once;
  }

  void CompileRest(const Signature& signature, const shards::CutGraph& graph, DataArrays data,
                   const Known& once, const PlanOptions& options) {
    for (size_t k = 0; k < graph.results.size(); ++k) {
      const Value value = graph.results[k];
      if (signature.results[k].resident || !IsJoined(value, graph)) {
        results_.emplace_back(std::monostate());
      } else if (value->fixed) {
        results_.emplace_back(once.joined.at(shards::NameOf(value)));
      } else {
        results_.emplace_back(shards::NameOf(value));
      }
    }
    const Signature rest = RestOf(signature, graph);
    for (size_t k = signature.arguments.size(); k < rest.arguments.size(); ++k)
      totals_of_rest_.push_back(shards::NameOf(rest.arguments[k].value));
    if (rest_ != nullptr || rest.results.empty()) return;
    for (const Value input : shards::InputsUnder(ValuesOf(rest.results), /*fixed=*/true)) {
      const std::string& name = shards::NameOf(input);
      if (IsJoined(input, graph))
        data[name] = ValueOrThrow(Upload(team_.device(), once.joined.at(name).view()));
    }
    rest_ = ValueOrThrow(Executable::Compile(team_.device(), rest, data, options));
  }

  // Arguments that are on the first rank's device go to the others through `downloaded`.
  absl::Status Admit(absl::Span<const Argument> arguments, Known& known,
                     std::forward_list<HostArray>& downloaded) const {
    if (arguments.size() != arguments_.size()) return Invalid("the number of arguments is wrong");
    for (size_t k = 0; k < arguments.size(); ++k) {
      const auto* resident = std::get_if<DeviceArrayPtr>(&arguments[k]);
      if (resident != nullptr && (*resident)->shards != nullptr) return ShardedArgument();
      if (resident != nullptr) {
        GP_ASSIGN_OR_RETURN(downloaded.emplace_front(), Download(team_.device(), **resident));
      }
      const HostView view = resident ? downloaded.front().view() : std::get<HostView>(arguments[k]);
      const Port& port = arguments_[k];
      if (view.type != port.type || view.bytes.size() != port.type.bytes())
        return Invalid("an argument does not match the signature");
      known.arguments[port.name] = view.bytes;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Result>> RunRest(absl::Span<const Argument> given, const Known& known,
                                              Guard guard, RunTimes* times) const {
    if (rest_ == nullptr) return std::vector<Result>();
    std::vector<Argument> arguments(given.begin(), given.end());
    for (const std::string& name : totals_of_rest_)
      arguments.emplace_back(known.joined.at(name).view());
    if (times == nullptr) return rest_->Run(arguments, nullptr, guard);
    RunTimes own;
    absl::StatusOr<std::vector<Result>> results = rest_->Run(arguments, &own, guard);
    times->kernel_seconds += own.kernel_seconds;
    std::ranges::copy(own.each_kernel, std::back_inserter(times->each_kernel));
    return results;
  }

  absl::StatusOr<std::vector<Result>> RunWith(Guard guard, absl::Span<const Argument> arguments,
                                              RunTimes* times) const final {
    if (!has_plain_form_) guard = Guard::kGuarded;
    if (times != nullptr) *times = {};
    Known known;
    std::forward_list<HostArray> downloaded;
    GP_RETURN_IF_ERROR(Admit(arguments, known, downloaded));
    for (const Pass& pass : passes_) GP_RETURN_IF_ERROR(pass.Run(known, guard, times));
    GP_ASSIGN_OR_RETURN(std::vector<Result> rest, RunRest(arguments, known, guard, times));

    std::vector<Result> results;
    auto next = rest.begin();
    for (const Origin& origin : results_) {
      if (const auto* name = std::get_if<std::string>(&origin)) {
        results.emplace_back(known.joined.at(*name));
      } else if (const auto* constant = std::get_if<HostArray>(&origin)) {
        results.emplace_back(*constant);
      } else {
        results.push_back(std::move(*next++));
      }
    }
    return results;
  }

  const Team& team_;
  std::vector<Port> arguments_;
  std::deque<Pass> passes_;
  std::unique_ptr<Executable> rest_;  // It may be null if every result is joined.
  std::vector<std::string> totals_of_rest_;
  std::vector<Origin> results_;
  bool has_plain_form_ = false;
  Explanation explanation_;
};

}  // namespace

std::unique_ptr<Executable> CompileSharded(const Team& team, const Signature& signature,
                                           const shards::CutGraph& graph, const DataArrays& data,
                                           DealData deal, const PlanOptions& options) {
  return std::make_unique<ShardedExecutable>(team, signature, graph, data, deal, options);
}

}  // namespace gradport::ranks
