#include "core/model/checks.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "core/base/text.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"

namespace gradport {
namespace {

// The position of a condition that holds.
constexpr int64_t kNowhere = kMaxElements;

Value Any(Value mask) { return Reduce(ReduceOp::kMax, mask, AllAxes(mask.rank())); }

// Each element's row-major position.
Value Positions(Graph& graph, const Shape& shape) {
  Value positions = Full(graph, 0, {DType::kInt64, shape});
  for (int axis = 0; axis < shape.size(); ++axis) {
    const Value coordinate = Iota(graph, shape, axis);
    positions = axis == 0 ? coordinate : positions * Extent(graph, shape[axis]) + coordinate;
  }
  return positions;
}

// With all its digits: a probability of 1.0000001 must not be quoted as 1.
std::string Quote(const HostArray& array, int64_t position) {
  if (!IsFloat(array.type.dtype)) return absl::StrCat(array.IntegerAt(position));
  const double number = array.DoubleAt(position);
  if (std::isnan(number)) return "nan";
  return array.type.dtype == DType::kFloat32 ? AllDigits(static_cast<float>(number))
                                             : AllDigits(number);
}

[[noreturn]] void RefuseData(const Condition& condition, DataEvaluator evaluate) {
  const std::vector<HostArray> found = evaluate(Findings({condition}));
  Refuse(Complaint(condition, found[0], found[1], 0).value_or(condition.info.requirement));
}

}  // namespace

std::vector<Condition> OpenConditions(absl::Span<const Value> roots, DataEvaluator evaluate) {
  const std::vector<SelectedCheck> checks = SelectChecks(roots);
  std::vector<Value> parts;
  for (const auto& [check, selected] : checks) {
    parts.insert(parts.end(),
                 {check->operands[1], check->operands[2], selected, check->operands.back()});
  }
  parts = WithoutChecks(parts);

  // Where `ok` is data, one look settles the condition, unless only the call says what is selected.
  std::vector<Condition> conditions;
  std::vector<bool> looked_at;
  std::vector<Value> looks;
  for (size_t k = 0; k < checks.size(); ++k) {
    const Value ok = parts[4 * k];
    const Value selected = parts[4 * k + 2];
    if (ok.elements() == 0 || IsUniform(ok, 1)) continue;
    const Value broken = IsUniform(selected, 1) ? ~ok : ~ok & selected;
    const auto& info = checks[k].check->as<CheckInfo>();
    conditions.push_back(
        {info, broken, parts[4 * k + 1], info.locate ? parts[4 * k + 3] : Value()});
    looked_at.push_back(ok->fixed);
    if (ok->fixed) looks.push_back(Any(broken->fixed ? broken : ~ok));
  }

  const std::vector<HostArray> suspect = looks.empty() ? std::vector<HostArray>{} : evaluate(looks);
  std::vector<Condition> open;
  for (size_t k = 0, look = 0; k < conditions.size(); ++k) {
    const Condition& condition = conditions[k];
    if (looked_at[k] && suspect[look++].IntegerAt(0) == 0) continue;
    if (condition.broken->fixed && condition.shown->fixed) RefuseData(condition, evaluate);
    open.push_back(condition);
  }
  std::ranges::stable_sort(open, {},
                           [](const Condition& condition) { return condition.info.scope; });
  return open;
}

Value FirstBroken(absl::Span<const Value> masks) {
  Graph& graph = masks[0].graph();
  // Masks of one shape share a reduction.
  std::vector<Value> groups;
  for (int64_t k = std::ssize(masks); k-- > 0;) {
    auto group = std::ranges::find(groups, masks[k].shape(), &Value::shape);
    if (group == groups.end())
      group =
          groups.insert(group, BroadcastTo(Integer(graph, std::ssize(masks)), masks[k].shape()));
    *group = Where(masks[k], Integer(graph, k), *group);
  }
  Value first;
  for (Value group : groups) {
    const Value least = Reduce(ReduceOp::kMin, group, AllAxes(group.rank()));
    first = first ? Apply("minimum", first, least) : least;
  }
  return first;
}

std::vector<Value> Findings(absl::Span<const Condition> conditions) {
  std::vector<Value> findings;
  for (const auto& [info, broken, shown, rows] : conditions) {
    Graph& graph = broken.graph();
    const Axes axes = AllAxes(broken.rank());
    const Value positions = rows ? rows : Positions(graph, broken.shape());
    const Value first =
        Reduce(ReduceOp::kMin, Where(broken, positions, Integer(graph, kNowhere)), axes);
    if (rows) {  // Several elements may have that row.
      const Value none = Identity(graph, ReduceOp::kMin, shown.dtype());
      const Value there = Where(broken & Equal(rows, first), shown, none);
      findings.insert(findings.end(), {first, Reduce(ReduceOp::kMin, there, axes)});
      continue;
    }
    // A masked sum, because a gather would have `shown` stored.
    findings.insert(findings.end(),
                    {first, shown.elements() > 0 && UniformConstant(shown)
                                ? KeepAxes(shown, {})
                                : Sum(Where(Equal(positions, first), shown, 0), axes)});
  }
  return findings;
}

std::optional<std::string> Complaint(const Condition& condition, const HostArray& position,
                                     const HostArray& shown, int64_t point) {
  const int64_t first = position.IntegerAt(point);
  if (first >= kNowhere) return std::nullopt;
  const Shape& shape = condition.broken.shape();
  const std::string& place = condition.info.place;
  const std::string start =
      absl::StrCat(place, place.empty() ? "" : ": ", condition.info.requirement, ", but ");
  if (condition.rows)
    return absl::StrCat(start, "it is ", Quote(shown, point), " ", condition.info.locate(first));
  return absl::StrCat(start,
                      shape.empty() ? "it" : "element " + ToString(Coordinates(first, shape)),
                      " is ", Quote(shown, point));
}

}  // namespace gradport
