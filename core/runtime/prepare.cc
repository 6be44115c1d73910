#include "core/runtime/prepare.h"

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/device/array_copies.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/plan/column_blocks.h"
#include "core/plan/ordering.h"
#include "core/plan/precompute.h"
#include "core/plan/scatter.h"
#include "core/plan/small_matrices.h"
#include "core/plan/steering.h"
#include "core/plan/tables.h"

namespace gradport {
namespace {

using Relation = Prepared::Relation;
using Values = std::vector<Value>;

const std::string& NameOf(Value input) { return input->as<InputInfo>().name; }

class Preparer final : RowSource {
 public:
  Preparer(Device& device, const PlanOptions& options, const DeviceFacts& facts, Prepared& prepared)
      : device_(device), options_(options), facts_(facts), prepared_(prepared) {}

  Values Run(Values roots) {
    roots = WriteOutSmallMatrices(Precompute(LookUp(ReadBlocks(WithoutSteering(roots)))));
    if (facts_.scatter == ScatterStrategy::kAuto)
      roots = OrderRows(roots, facts_, *this, prepared_.notes);
    roots = RewriteScatters(
        roots, facts_, [&](Value value) { return Evaluate(value); }, prepared_.notes);
    for (const auto& [input, array] : DataUnder(roots))
      prepared_.storage[input].layout = array->layout;
    return roots;
  }

 private:
  // An array of the wrong type is left for the executable to refuse.
  std::vector<std::pair<Value, DeviceArrayPtr>> DataUnder(const Values& roots) const {
    std::vector<std::pair<Value, DeviceArrayPtr>> data;
    for (Value node : TopologicalOrder(roots)) {
      if (node->kind != Kind::kInput || !node->fixed) continue;
      const auto array = prepared_.data.find(NameOf(node));
      if (array != prepared_.data.end() && array->second->type == node.type())
        data.emplace_back(node, array->second);
    }
    return data;
  }

  // Makes `array`, which comes from `origin`, data of the graph.
  Value Add(std::string name, const DeviceArrayPtr& array, Value origin, Relation relation) {
    while (prepared_.data.contains(name)) name += "'";
    Prepared::Origin& own = prepared_.origins[name] = {relation};
    for (const auto& [input, unused] : DataUnder({origin})) {
      const std::set<std::string> names = prepared_.SourcesOf(NameOf(input));
      own.sources.insert(names.begin(), names.end());
    }
    const Value input = Input(origin.graph(), name, array->type, true);
    prepared_.data.emplace(name, array);
    return input;
  }

  Values ReadBlocks(Values roots) {
    absl::flat_hash_map<Value, std::vector<BlockNode>> blocks;
    for (const auto& [input, array] : DataUnder(roots)) {
      for (const auto& [columns, block] : array->blocks) {
        const std::string name = absl::StrCat(NameOf(input), " from ", columns.front());
        blocks[input].push_back({columns, Add(name, block, input, Relation::kPart)});
      }
    }
    if (blocks.empty()) return roots;
    roots = ReadColumnBlocks(roots, blocks, facts_);
    absl::flat_hash_map<Value, Value> whole;
    for (const auto& [input, array] : DataUnder(roots)) {
      if (array->blocks.empty()) continue;
      whole[input] =
          Add(absl::StrCat("all of ", NameOf(input)),
              ValueOrThrow(Widened(device_, array, Keep::kWhileUsed)), input, Relation::kMade);
      prepared_.notes.push_back(
          absl::StrCat(NameOf(input), " is read from a copy whose columns are not narrow"));
    }
    return Replaced(roots, whole);
  }

  Values LookUp(const Values& roots) {
    absl::flat_hash_map<Value, WholeRange> ranges;
    for (const auto& [input, array] : DataUnder(roots)) {
      if (array->range && input.rank() == 1) ranges.emplace(input, *array->range);
    }
    return ranges.empty() ? roots : LookUpInTables(roots, ranges, prepared_.notes);
  }

  Values Precompute(const Values& roots) {
    Signature once;
    for (Value node : WorthPrecomputing(roots)) once.results.push_back({node, true});
    if (once.results.empty()) return roots;
    const auto executable =
        ValueOrThrow(Executable::Compile(device_, once, prepared_.data, options_));
    const absl::StatusOr<std::vector<Result>> arrays = executable->Run({});
    if (absl::IsResourceExhausted(arrays.status())) {
      prepared_.notes.emplace_back("there is no room to keep what is computed from data alone");
      return roots;
    }
    absl::flat_hash_map<Value, Value> inputs;
    for (const Result& array : ValueOrThrow(arrays)) {
      const Value node = once.results[inputs.size()].value;
      const std::string name = absl::StrCat("computed ", inputs.size());
      inputs.emplace(node, Add(name, std::get<DeviceArrayPtr>(array), node, Relation::kMade));
      prepared_.notes.push_back(
          absl::StrCat("a ", ToString(node.type()), " is computed from data once, and kept"));
    }
    return Replaced(roots, inputs);
  }

  static Values Replaced(const Values& roots, const absl::flat_hash_map<Value, Value>& inputs) {
    return Rewrite(roots, [&](Value old, Value rebuilt) {
      return inputs.contains(old) ? inputs.at(old) : rebuilt;
    });
  }

  HostArray Evaluate(Value value) override {
    return std::move(ValueOrThrow(EvaluateFixed(device_, {value}, prepared_.data, options_))[0]);
  }

  int64_t BytesOf(Value stored) const override {
    const auto data = DataUnder({stored});
    return StoredBytes(stored.type(), data.empty() ? Layout{} : data[0].second->layout);
  }

  absl::StatusOr<DeviceArrayPtr> ArrayOf(Value stored) {
    if (stored->kind == Kind::kLiteral)
      return Upload(device_, stored->as<LiteralInfo>()->view(), {.narrow = stored.rank() == 1});
    const auto data = DataUnder({stored});
    if (data.empty())
      Refuse("no data of type ", ToString(stored.type()), " is given for ", NameOf(stored));
    return data[0].second;
  }

  absl::StatusOr<std::vector<DeviceArrayPtr>> RowsOf(absl::Span<const Value> stored,
                                                     const HostArray& rows) {
    std::vector<DeviceArrayPtr> arrays;
    for (Value node : stored) {
      GP_ASSIGN_OR_RETURN(arrays.emplace_back(), ArrayOf(node));
    }
    return TakeRows(device_, arrays, rows);
  }

  std::optional<Values> Copy(absl::Span<const Value> stored, const HostArray& rows,
                             bool in_steps) override {
    const absl::StatusOr<std::vector<DeviceArrayPtr>> arrays = RowsOf(stored, rows);
    if (absl::IsResourceExhausted(arrays.status())) return {};
    // The copy only saves time, so it must leave as much again for what calls cannot do without.
    int64_t bytes = 0;
    for (const DeviceArrayPtr& array : ValueOrThrow(arrays)) bytes += StoredBytes(*array);
    if (device_.usage().bytes + bytes > device_.budget_bytes()) return {};
    Values copies;
    for (const DeviceArrayPtr& array : *arrays) {
      const Value origin = stored[copies.size()];
      const std::string name = origin->kind == Kind::kLiteral ? "literal" : NameOf(origin);
      copies.push_back(Add(name + " in order", array, origin, Relation::kMade));
      prepared_.storage[copies.back()].in_steps = in_steps;
    }
    return copies;
  }

  Device& device_;
  const PlanOptions& options_;
  const DeviceFacts& facts_;
  Prepared& prepared_;
};

}  // namespace

std::set<std::string> Prepared::SourcesOf(const std::string& name) const {
  const auto origin = origins.find(name);
  return origin == origins.end() ? std::set{name} : origin->second.sources;
}

Prepared Prepare(Device& device, const Signature& signature, const DataArrays& data,
                 const PlanOptions& options, const DeviceFacts& facts) {
  Prepared prepared{.signature = signature, .data = data};
  Values roots;
  roots.reserve(signature.results.size());
  for (const Signature::Port& port : signature.results) roots.push_back(port.value);
  roots = Preparer(device, options, facts, prepared).Run(roots);
  for (size_t k = 0; k < roots.size(); ++k) prepared.signature.results[k].value = roots[k];
  return prepared;
}

}  // namespace gradport
