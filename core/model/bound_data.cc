#include "core/model/bound_data.h"

#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/model/complex_arrays.h"
#include "core/model/cost.h"
#include "core/runtime/ranks.h"

namespace gradport {
namespace {

absl::StatusOr<std::vector<Value>> ReadingAsSupplied(absl::Span<const Value> roots,
                                                     const DataArrays& arrays) {
  return Catching([&] {
    return Rewrite(roots, [&](Value old, Value rebuilt) {
      if (old->kind != Kind::kInput || !old->fixed) return rebuilt;
      const std::string& name = old->as<InputInfo>().name;
      const ArrayType& type = arrays.at(name)->type;
      return Cast(Unpacked(InputFor(old.graph(), name, type, /*fixed=*/true), type), old.dtype());
    });
  });
}

DataArrays AllPacked(DataArrays arrays) {
  for (auto& [name, array] : arrays) array = Packed(array);
  return arrays;
}

// Null if no array is sharded.
const Ranks* RanksOf(const DataArrays& arrays) {
  for (const auto& [name, array] : arrays) {
    if (array->shards != nullptr) return &array->shards->ranks();
  }
  return nullptr;
}

}  // namespace

ArrayType BoundData::SeenAs(ArrayType type) const {
  if (default_float == DType::kFloat64) return type;
  if (type.dtype == DType::kFloat64) type.dtype = DType::kFloat32;
  if (type.dtype == DType::kComplex128) type.dtype = DType::kComplex64;
  return type;
}

std::map<std::string, ArrayType> BoundData::SeenTypes() const {
  std::map<std::string, ArrayType> types;
  for (const auto& [name, array] : arrays) types[name] = SeenAs(array->type);
  return types;
}

absl::StatusOr<std::vector<HostArray>> BoundData::Evaluate(absl::Span<const Value> values) const {
  Signature signature;
  for (const Value value : values) signature.results.push_back({value});
  GP_ASSIGN_OR_RETURN(const auto executable, Compile(std::move(signature)));
  return RunFixed(*executable);
}

absl::StatusOr<std::unique_ptr<Executable>> BoundData::Compile(Signature signature) const {
  std::vector<Value> results = ValuesOf(signature.results);
  GP_RETURN_IF_ERROR(CheckCost(results, limits));
  GP_ASSIGN_OR_RETURN(results, ReadingAsSupplied(results, arrays));
  for (size_t k = 0; k < results.size(); ++k) signature.results[k].value = results[k];
  const Ranks* ranks = RanksOf(arrays);
  return ranks != nullptr ? ranks->Compile(signature, AllPacked(arrays), plan)
                          : Executable::Compile(*device, signature, AllPacked(arrays), plan);
}

absl::Status BoundData::CheckSharded(absl::Span<const Value> values) const {
  const Ranks* ranks = RanksOf(arrays);
  if (ranks == nullptr) return absl::OkStatus();
  GP_ASSIGN_OR_RETURN(const std::vector<Value> bound, ReadingAsSupplied(values, arrays));
  return ranks->RefuseCrossings(bound, AllPacked(arrays), plan);
}

}  // namespace gradport
