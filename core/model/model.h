// A model bound to its data, which makes an Evaluator for each query.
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

// The shapes of some inputs are known only from a call, so the graph is built again for each new
// query. Thread-safe.
class Model {
 public:
  using Clock = std::chrono::steady_clock;

  // Reports every fault that shows without a call, including bad data. `source` must have passed
  // Validate, and must use all of `data.arrays`. For prediction, pass the Fitted() of the fitted
  // model as `fitted`. The data is then new rows, and may lack arrays that only the target needs.
  static absl::StatusOr<std::shared_ptr<Model>> Create(
      FlatGraph source, BoundData data, const std::optional<DataFacts::Table>& fitted = {});

  const FlatGraph& source() const { return source_; }
  const BoundData& data() const { return *data_; }
  // What the model has learned from its data, such as the sizes of parameters and the codes of
  // factors.
  DataFacts::Table Fitted();
  // Builds the parameters and these outputs without a call, so that their shapes and axes can be
  // read. Integrated parameters appear as ordinary ones.
  absl::StatusOr<BuiltModel> Outline(std::vector<std::string> outputs);

  // The parameters that are not integrated out, and the length of their flat vector.
  const std::vector<ParameterLayout>& parameters() const { return parameters_; }
  int64_t flat_size() const { return SizeOf(parameters_); }
  // The parameters that are integrated out. Their offsets are positions in RunOptions::modes.
  const std::vector<ParameterLayout>& integrated() const { return integrated_; }
  int64_t integrated_size() const { return SizeOf(integrated_); }
  // The same model with nothing integrated out. If nothing is, that is this model itself.
  Model& joint() { return joint_ ? *joint_ : *this; }
  const Model& joint() const { return joint_ ? *joint_ : *this; }
  // The `param` node of one of the parameters.
  const FlatNode& Declaration(const ParameterLayout& parameter) const;

  // Warns of what is allowed but seldom meant in the model and its data. With a call's `inputs`, it
  // also checks the parts of the model that need their shapes. Slots of parameters are ignored.
  std::vector<std::string> Warnings(absl::Span<const Slot> inputs = {});

  // Returns the evaluator for `query`, which is cached for later calls. It may outlive the model.
  absl::StatusOr<std::shared_ptr<const Evaluator>> Prepare(const Query& query);
  // Drops the cached evaluators that have been idle since `time`, which frees their plans and the
  // arrays that they computed from data. Returns how many it dropped.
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
  // The caller of the next two must hold `building_`.
  absl::StatusOr<Formulation> FormulationOf(const Query& query);
  absl::StatusOr<std::shared_ptr<const Evaluator>> MarginalEvaluatorOf(const Query& query);
  std::shared_ptr<const Evaluator> Find(const Query& query);
  void Remember(const Query& query, std::shared_ptr<const Evaluator> evaluator);

  const FlatGraph source_;
  const std::shared_ptr<const BoundData> data_;
  std::vector<ParameterLayout> parameters_, integrated_;
  std::shared_ptr<Model> joint_;
  std::vector<TextColumn> text_columns_;  // Of the data.
  std::vector<std::string> warnings_;     // The warnings that need no call.
  bool built_whole_ = false;              // Whether creating it built the target and every output.

  // Guards building, and the two members below. A call whose evaluator is cached never takes it.
  std::mutex building_;
  DataFacts facts_;
  absl::flat_hash_map<Query, std::weak_ptr<const Integral>> integrals_;  // Evaluators share them.

  std::mutex cache_mutex_;
  absl::flat_hash_map<Query, Cached> cache_;
};

}  // namespace gradport
