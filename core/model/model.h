// A model bound to its data: the way from a flat graph to answers.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/language/build.h"
#include "core/model/bound_data.h"
#include "core/model/evaluator.h"
#include "core/model/formulation.h"
#include "core/model/query.h"
#include "core/model/text_columns.h"

namespace gradport {

struct Integral;

struct ParameterLayout {
  std::string name;
  ArrayType type;  // In natural units.
  int64_t flat_offset = 0;
  int64_t flat_size = 0;
};

// Some shapes come only with a call, so the graph is built again for each new query. Thread-safe.
class Model {
 public:
  using Clock = std::chrono::steady_clock;

  // Reports every fault that shows without a call, bad data included. `source` is valid, and uses
  // all of `data.arrays`. With another model's Fitted(), the data is new rows to predict, so it may
  // lack what only the target needs.
  static absl::StatusOr<std::shared_ptr<Model>> Create(
      FlatGraph source, BoundData data, const std::optional<DataFacts::Table>& fitted = {});

  const FlatGraph& source() const { return source_; }
  const BoundData& data() const { return *data_; }
  DataFacts::Table Fitted();
  // The parameters and these outputs, as far as they show without a call. None is integrated.
  absl::StatusOr<BuiltModel> Outline(std::vector<std::string> outputs);

  // Those that calls give, and the length of their flat vector.
  const std::vector<ParameterLayout>& parameters() const { return parameters_; }
  int64_t flat_size() const { return SizeOf(parameters_); }
  // Those that are integrated out, with their offsets in RunOptions::modes.
  const std::vector<ParameterLayout>& integrated() const { return integrated_; }
  int64_t integrated_size() const { return SizeOf(integrated_); }
  // The model of all the parameters: this one, if none is integrated out.
  Model& joint() { return joint_ ? *joint_ : *this; }
  const Model& joint() const { return joint_ ? *joint_ : *this; }
  // The `param` node of one of the parameters.
  const FlatNode& Declaration(const ParameterLayout& parameter) const;

  // What is allowed but seldom meant in the model and its data, as far as it shows with a call's
  // `inputs`. Those that name parameters are ignored.
  std::vector<std::string> Warnings(absl::Span<const Slot> inputs = {});

  // The evaluator for `query`, usually from an earlier call. It may outlive the model.
  absl::StatusOr<std::shared_ptr<const Evaluator>> Prepare(const Query& query);
  // Frees their plans, with what those computed from data. Returns their number.
  int ForgetEvaluatorsUnusedSince(Clock::time_point time);

 private:
  struct Cached {
    std::shared_ptr<const Evaluator> evaluator;
    Clock::time_point last_use;
  };

  static int64_t SizeOf(const std::vector<ParameterLayout>& layouts) {
    return layouts.empty() ? 0 : layouts.back().flat_offset + layouts.back().flat_size;
  }

  Model(FlatGraph source, BoundData data);
  absl::Status BuildParameters(const std::optional<DataFacts::Table>& fitted);
  std::vector<std::string> WarningsOf(const BuiltModel& built, absl::Span<const Slot> slots) const;
  absl::Status TakeFrom(std::shared_ptr<Model> joint);
  // These need `building_` to be held.
  absl::StatusOr<Formulation> FormulationOf(const Query& query);
  absl::StatusOr<std::shared_ptr<const Evaluator>> MarginalEvaluatorOf(const Query& query);
  std::shared_ptr<const Evaluator> Find(const Query& query);
  void Remember(const Query& query, std::shared_ptr<const Evaluator> evaluator);

  const FlatGraph source_;
  const std::shared_ptr<const BoundData> data_;
  std::vector<ParameterLayout> parameters_, integrated_;
  std::shared_ptr<Model> joint_;
  std::vector<TextColumn> text_columns_;  // Of the data.
  std::vector<std::string> warnings_;     // Those that show without a call.

  // Calls that find their evaluator never wait for this one.
  std::mutex building_;
  DataFacts facts_;
  absl::flat_hash_map<Query, std::weak_ptr<const Integral>> integrals_;  // Evaluators share them.

  std::mutex cache_mutex_;
  absl::flat_hash_map<Query, Cached> cache_;
};

}  // namespace gradport
