// A model's data on a device, and the running of graphs that read it.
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

// A graph may want an array in another type than the caller supplied. Conversions are added to it
// last, so kernels do them as they read, and no array is stored twice.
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

  // The values depend on data alone.
  absl::StatusOr<std::vector<HostArray>> Evaluate(absl::Span<const Value> values) const;
  absl::StatusOr<std::unique_ptr<Executable>> Compile(Signature signature) const;
  // Refuses values that read across the rows of a sharded array.
  absl::Status CheckSharded(absl::Span<const Value> values) const;
};

}  // namespace gradport
