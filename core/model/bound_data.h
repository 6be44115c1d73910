// A model's data on a device, with the means to compile and run graphs that read it.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/legend.h"
#include "core/runtime/executable.h"

namespace gradport {

// The parameters to integrate out. ModelDefinition in service.proto gives the meaning of each part.
struct Integration {
  std::set<std::string> names;
  int quadrature = 0;
};

// A graph may read an array in another type than the caller supplied, as a float32 model does with
// float64 data. Compile adds the conversions to the graph, so kernels convert as they read and no
// array is stored twice.
struct BoundData {
  Device* device = nullptr;
  DataArrays arrays;
  std::map<std::string, Shape> sparse;  // As in BuildOptions.
  DType default_float = DType::kFloat64;
  PlanOptions plan;
  ModelLimits limits;
  Legends legends;
  Integration integration;

  // The type in which the model sees an array that was supplied as `type`.
  ArrayType SeenAs(ArrayType type) const;
  std::map<std::string, ArrayType> SeenTypes() const;

  // Computes `values`, which must depend on data alone.
  absl::StatusOr<std::vector<HostArray>> Evaluate(absl::Span<const Value> values) const;
  absl::StatusOr<std::unique_ptr<Executable>> Compile(Signature signature) const;
  // Refuses values that cannot be computed shard by shard, because they read across the rows of a
  // sharded array.
  absl::Status CheckSharded(absl::Span<const Value> values) const;
};

}  // namespace gradport
