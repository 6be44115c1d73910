// A *draft* is a model's graph to which nodes can still be added before it is compiled. It serves
// questions that no Query can ask, such as the scores for robust errors.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"

namespace gradport::inference {

// The scale of a draft's point, which is all the parameters in one vector, in order of declaration.
enum class Units : bool { kUnconstrained, kNatural };

// One parameter's part of a point.
struct Part {
  std::string name;
  int64_t offset = 0;
  Shape shape;

  int64_t size() const { return Elements(shape); }
};

// A draft that is ready to run. The host arrays of the model's inputs must outlive it.
class DraftCall {
 public:
  const std::vector<Caption>& captions() const { return evaluator_->captions(); }

  // `added` has an array for each argument slot of the query that Finish took, in order. Returns
  // INVALID_ARGUMENT if the point fails.
  absl::StatusOr<std::vector<Result>> Run(const Vector& point,
                                          absl::Span<const HostView> added) const;

 private:
  friend class Draft;
  DraftCall(std::shared_ptr<const Evaluator> evaluator, std::vector<Argument> inputs)
      : evaluator_(std::move(evaluator)), inputs_(std::move(inputs)) {}

  std::shared_ptr<const Evaluator> evaluator_;
  std::vector<Argument> inputs_;
};

// Functions that add to a draft's graph throw GraphError.
class Draft {
 public:
  // Builds the outputs in `wanted.outputs`, and the target if `wanted.value` is set. `source` is
  // the model's own, or a copy with other outputs, and must outlive the draft. Nothing is
  // integrated out.
  static absl::StatusOr<Draft> Create(Model& model, const FlatGraph& source,
                                      const NamedArguments& inputs, Query wanted, Units units,
                                      const DataArrays& more_data = {});

  const FlatGraph& source() const { return *source_; }
  BuiltModel& built() { return built_; }
  const BuiltModel& built() const { return built_; }
  const BoundData& data() const { return data_; }
  std::vector<Variable> Parameters() const;
  std::vector<Part> Parts() const;
  int64_t point_size() const;
  std::set<std::string> ParametersIn(Value value) const;
  std::vector<std::string> Warnings() const;

  // Each returns the new Input node. A new parameter goes at the end of the point. A new input
  // needs an argument slot in the query for Finish.
  Value AddParameter(std::string name, const Shape& shape);
  Value AddInput(std::string name, const Shape& shape);
  Value AddData(const std::string& name, const HostView& array);

  // The argument slots of `query` are only those for the added inputs and the point's tangent.
  absl::StatusOr<DraftCall> Finish(Query query) &&;

 private:
  Draft(const FlatGraph& source, BoundData data, NamedArguments inputs, BuiltModel built)
      : source_(&source),
        data_(std::move(data)),
        inputs_(std::move(inputs)),
        built_(std::move(built)) {}

  Value Add(std::string name, Role role, const Shape& shape);

  const FlatGraph* source_;
  BoundData data_;
  NamedArguments inputs_;
  BuiltModel built_;
};

// Returns an argument slot for a float64 vector on the host.
Slot VectorSlot(Slot::Use use, std::string name, int64_t size);

}  // namespace gradport::inference
