// Computes any nodes of a model's source, and not just its outputs, at a batch of flat vectors.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/model/model.h"

namespace gradport::inference {

// Nodes are given by their positions in the source. It is thread-safe.
class NodeValues {
 public:
  using Nodes = std::set<int>;
  using Arrays = std::map<int, HostArray>;
  using Inputs = std::map<std::string, Argument>;

  // `extended` is the model's source, with any more nodes at its end. Only `nodes` can be asked
  // for later. The host arrays of `inputs` must outlive the result.
  static absl::StatusOr<NodeValues> Create(Model& model, FlatGraph extended, const Nodes& nodes,
                                           Inputs inputs);

  const FlatGraph& source() const { return model_->source(); }
  int64_t flat_size() const { return model_->flat_size(); }

  // Returns the shapes that the nodes have at one point.
  absl::StatusOr<std::map<int, Shape>> Shapes(const Nodes& nodes) const;
  // Computes nodes that depend on data alone.
  absl::StatusOr<Arrays> Fixed(const Nodes& nodes) const;
  // Each result has a leading axis of points, as have `flat` and the arrays of `by_point`. A point
  // that fails is an error.
  absl::StatusOr<Arrays> At(const Nodes& nodes, const HostView& flat,
                            const Inputs& by_point = {}) const;

 private:
  NodeValues(std::shared_ptr<Model> model, Inputs inputs)
      : model_(std::move(model)), inputs_(std::move(inputs)) {}

  Query QueryFor(const Nodes& nodes, const ArrayType& flat, const Inputs& by_point) const;
  absl::StatusOr<BuiltModel> Built(const Nodes& nodes) const;

  std::shared_ptr<Model> model_;  // Its outputs are named by their nodes' positions.
  Inputs inputs_;
};

}  // namespace gradport::inference
