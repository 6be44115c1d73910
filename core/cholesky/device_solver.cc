#include "core/cholesky/device_solver.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/cholesky/dense_rest.h"
#include "core/cholesky/launcher.h"

namespace gradport::cholesky {
namespace {

constexpr char kSource[] =
#include "elimination.inc"
    ;

constexpr int64_t kCostlyRest = 256;
// A long row of the rest is cut in parts of about this many entries, while their copies of the
// rest stay within so many elements.
constexpr int64_t kPartEntries = 256, kMostCopied = 1 << 22, kMostParts = 256;
constexpr int64_t kShortestRun = 64, kMostRuns = 4096;  // Of a sum that the host finishes.

const DeviceArrayPtr& ArrayOf(const Vector& vector) { return std::get<DeviceArrayPtr>(vector); }

Items Each(int64_t count) { return {0, count, static_cast<double>(count)}; }

// The columns of a level, and their entries.
struct Level {
  Items columns, entries;
};

// What a solver shares with its factors.
struct Shared {
  Kernels kernels;
  std::vector<Level> levels;
  int64_t terms = 0;
  int64_t slots = 0, stored_slots = 0;  // The second leaves out the entries of the rest.
  double updates = 0;
  int64_t matrix_parts = 1, side_parts = 1;
  DenseRest dense;

  int64_t size() const { return kernels.size; }
  int64_t rest() const { return kernels.size - kernels.sparse; }
  Items RestColumns() const { return {kernels.sparse, kernels.size}; }
  int64_t run() const { return std::max(kShortestRun, CeilDiv(size(), kMostRuns)); }
  int64_t runs() const { return CeilDiv(size(), run()); }
};

// Fills in all but the program and the dense rest.
absl::Status LayOut(const Elimination& elimination, Shared& plan) {
  const Lists& below = elimination.below;
  const int32_t sparse = elimination.sparse;
  std::vector<int32_t> column, rest_start;
  for (int32_t j = 0; j < sparse; ++j) {
    column.resize(below.start[j + 1], j);
    const absl::Span<const int32_t> own = below[j];
    rest_start.push_back(std::ranges::lower_bound(own, sparse) - below.items.data());
  }
  const Lists rows = PositionsByKey(below.items, plan.size());

  const int32_t depth = sparse == 0 ? 0 : std::ranges::max(elimination.level) + 1;
  Lists columns = PositionsByKey(elimination.level, depth);
  // Within a level the entries go row by row, so that neighbours read one row of the inverse.
  std::vector<int32_t> entry_levels(rows.items.size());
  std::ranges::transform(rows.items, entry_levels.begin(),
                         [&](int32_t entry) { return elimination.level[column[entry]]; });
  const Lists entries = PositionsByKey(entry_levels, depth);
  for (int32_t level = 0; level < depth; ++level) {
    Level& own = plan.levels.emplace_back(Level{{columns.start[level], columns.start[level + 1]},
                                                {entries.start[level], entries.start[level + 1]}});
    for (const int32_t j : columns[level]) {
      const auto length = static_cast<double>(below[j].size());
      own.columns.work += length + static_cast<double>(rows[j].size());
      own.entries.work += length * length;
    }
  }
  std::vector<int32_t> by_level = std::move(columns.items);
  for (const int32_t position : entries.items) by_level.push_back(rows.items[position]);

  plan.terms = std::ssize(elimination.slot);
  plan.stored_slots = plan.size() + std::ssize(below.items);
  plan.slots = plan.stored_slots + std::ssize(elimination.rest_row);
  plan.updates = elimination.updates;
  const Lists terms = PositionsByKey(elimination.slot, plan.slots);
  for (int32_t i = sparse; i < plan.size(); ++i) {
    const auto parts = static_cast<int64_t>(std::bit_floor(rows[i].size() / kPartEntries));
    plan.side_parts = std::clamp(parts, plan.side_parts, kMostParts);
  }
  const int64_t affordable = kMostCopied / std::max<int64_t>(plan.rest() * plan.rest(), 1);
  plan.matrix_parts =
      plan.kernels.team == 1 ? 1 : std::clamp<int64_t>(affordable, 1, plan.side_parts);

  for (const std::vector<int32_t>* list : std::initializer_list<const std::vector<int32_t>*>{
           &elimination.order, &below.start, &rest_start, &below.items, &column, &rows.start,
           &rows.items, &by_level, &elimination.rest_row, &elimination.rest_column,
           &elimination.slot, &terms.start, &terms.items}) {
    const HostView view = {{DType::kInt32, {std::ssize(*list)}},
                           {reinterpret_cast<const char*>(list->data()), list->size() * 4}};
    GP_ASSIGN_OR_RETURN(plan.kernels.lists.emplace_back(), Upload(plan.kernels.device, view));
  }
  return absl::OkStatus();
}

absl::StatusOr<double> DotOf(const Shared& plan, Launcher& launcher, const DeviceArrayPtr& x,
                             const DeviceArrayPtr& y, const DeviceArrayPtr& sums) {
  launcher.Launch("multiply", Each(plan.runs()), x, y, plan.run(), sums);
  GP_ASSIGN_OR_RETURN(const std::vector<double> products, launcher.Read(sums));
  return std::accumulate(products.begin(), products.end(), 0.0);
}

// Without a rest, `rest_` and the arrays that stand for its results are never read.
class DeviceFactor final : public Factor {
 public:
  explicit DeviceFactor(std::shared_ptr<const Shared> plan) : plan_(std::move(plan)) {}

  absl::Status Compute(const DeviceArrayPtr& values, double damping) {
    const Shared& plan = *plan_;
    DeviceArrayPtr diagonal, dense, found;
    {
      Launcher launcher(plan.kernels);
      a_ = launcher.Allocate(plan.stored_slots);
      diagonal = launcher.Allocate(plan.size());
      found = launcher.Allocate(2 * plan.runs());
      dense = plan.rest() ? launcher.Allocate(plan.matrix_parts * plan.rest() * plan.rest()) : a_;
      launcher.Launch("assemble", {0, plan.slots, static_cast<double>(plan.terms)}, values, damping,
                      a_, diagonal, dense);
      for (const Level& level : plan.levels | std::views::drop(1))
        launcher.Launch("eliminate", level.columns, a_);
      const int team = plan.kernels.team;
      launcher.Launch("update_rest",
                      {0, plan.rest() * plan.matrix_parts * team, plan.updates, team}, a_,
                      plan.matrix_parts, dense);
      if (plan.rest() == 0) return Judge(launcher, diagonal, a_, found);
      GP_RETURN_IF_ERROR(launcher.Finish());
    }
    GP_ASSIGN_OR_RETURN(const std::vector<Result> results, plan.dense.factor->Run({dense}));
    rest_ = ArrayOf(results[0]);
    Launcher launcher(plan.kernels);
    return Judge(launcher, diagonal, ArrayOf(results[1]), found);
  }

  absl::StatusOr<Solution> Solve(const Vector& b) const final {
    const Shared& plan = *plan_;
    Launcher launcher(plan.kernels);
    const DeviceArrayPtr x = launcher.Allocate(plan.size()), sums = launcher.Allocate(plan.runs());
    const DeviceArrayPtr sides = rest_ ? launcher.Allocate(plan.rest() * plan.side_parts) : x;
    for (const Level& level : plan.levels)
      launcher.Launch("forward", level.columns, a_, ArrayOf(b), x);
    DeviceArrayPtr rest_x = x;
    if (rest_) {
      launcher.Launch("forward_rest",
                      {0, plan.rest() * plan.side_parts, static_cast<double>(plan.slots)}, a_,
                      ArrayOf(b), x, plan.side_parts, sides);
      GP_RETURN_IF_ERROR(launcher.Finish());
      GP_ASSIGN_OR_RETURN(const auto results, plan.dense.solve->Run({rest_, sides}));
      rest_x = ArrayOf(results[0]);
    }
    launcher.Launch("backward", plan.RestColumns(), a_, rest_x, x);
    for (const Level& level : std::views::reverse(plan.levels)) {
      if (level.entries.work > 0) launcher.Launch("backward", level.columns, a_, rest_x, x);
    }
    GP_ASSIGN_OR_RETURN(const double product, DotOf(plan, launcher, x, ArrayOf(b), sums));
    return Solution{x, product};
  }

  absl::StatusOr<Inverse> Invert() const final {
    const Shared& plan = *plan_;
    DeviceArrayPtr rest_inverse = a_;
    if (rest_) {
      GP_ASSIGN_OR_RETURN(const auto results, plan.dense.invert->Run({rest_}));
      rest_inverse = ArrayOf(results[0]);
    }
    Launcher launcher(plan.kernels);
    const DeviceArrayPtr w = launcher.Allocate(plan.stored_slots);
    const DeviceArrayPtr diagonal = launcher.Allocate(plan.size());
    const DeviceArrayPtr at_terms = launcher.Allocate(plan.terms);
    launcher.Launch("invert_pivots", plan.RestColumns(), a_, rest_inverse, w, diagonal);
    for (const Level& level : std::views::reverse(plan.levels)) {
      launcher.Launch("invert_entries", level.entries, a_, rest_inverse, w);
      launcher.Launch("invert_pivots", level.columns, a_, rest_inverse, w, diagonal);
    }
    launcher.Launch("spread", Each(plan.terms), w, rest_inverse, at_terms);
    GP_RETURN_IF_ERROR(launcher.Finish());
    return Inverse{at_terms, diagonal};
  }

 private:
  absl::Status Judge(Launcher& launcher, const DeviceArrayPtr& diagonal,
                     const DeviceArrayPtr& rest_pivots, const DeviceArrayPtr& found) {
    launcher.Launch("judge_pivots", Each(plan_->runs()), a_, diagonal, rest_pivots, plan_->run(),
                    kLeastPivot, found);
    GP_ASSIGN_OR_RETURN(const std::vector<double> pairs, launcher.Read(found));
    for (size_t k = 0; k < pairs.size() && failed_at < 0; k += 2) {
      log_determinant += pairs[k];
      failed_at = static_cast<int64_t>(pairs[k + 1]);
    }
    return absl::OkStatus();
  }

  const std::shared_ptr<const Shared> plan_;
  DeviceArrayPtr a_;     // See elimination.cl.
  DeviceArrayPtr rest_;  // The inverse of the rest's factor, if there is a rest.
};

class DeviceSolver final : public Solver {
 public:
  DeviceSolver(std::shared_ptr<const Shared> plan, std::string description)
      : plan_(std::move(plan)), description_(std::move(description)) {}

  bool resident() const final { return true; }
  bool costly() const final { return plan_->rest() > kCostlyRest; }
  std::string Describe() const final { return description_; }

  absl::StatusOr<std::shared_ptr<const Factor>> Factorize(const Vector& values,
                                                          double damping) const final {
    auto factor = std::make_shared<DeviceFactor>(plan_);
    GP_RETURN_IF_ERROR(factor->Compute(ArrayOf(values), damping));
    return factor;
  }

  absl::StatusOr<Vector> Put(absl::Span<const double> numbers) const final {
    Launcher launcher(plan_->kernels);
    const DeviceArrayPtr array = launcher.Allocate(std::ssize(numbers));
    GP_RETURN_IF_ERROR(launcher.Write(array, numbers));
    return Vector(array);
  }

  absl::StatusOr<std::vector<double>> Get(const Vector& vector) const final {
    return Launcher(plan_->kernels).Read(ArrayOf(vector));
  }

  absl::StatusOr<double> Dot(const Vector& x, const Vector& y) const final {
    Launcher launcher(plan_->kernels);
    return DotOf(*plan_, launcher, ArrayOf(x), ArrayOf(y), launcher.Allocate(plan_->runs()));
  }

  absl::StatusOr<Vector> Advance(const Vector& x, const Vector& step, double length) const final {
    Launcher launcher(plan_->kernels);
    const DeviceArrayPtr moved = launcher.Allocate(plan_->size());
    launcher.Launch("advance", Each(plan_->size()), ArrayOf(x), ArrayOf(step), length, moved);
    GP_RETURN_IF_ERROR(launcher.Finish());
    return Vector(moved);
  }

 private:
  const std::shared_ptr<const Shared> plan_;
  const std::string description_;
};

std::string DescriptionOf(const Pattern& pattern, const Elimination& elimination) {
  std::vector<std::string> clauses;
  for (const auto& [index, role] : elimination.parts) {
    const auto& [name, size, width] = pattern.parts[index];
    const bool blocks = role == Elimination::Role::kBlocks;
    const char* kind = clauses.empty() ? (blocks ? "block diagonal" : "dense")
                       : blocks        ? "nested, so block diagonal next"
                                       : "crossed, so dense";
    clauses.push_back(absl::StrCat("`", name, "` (", size, ") is ", kind));
  }
  return absl::StrCat("is factored on the device: ", absl::StrJoin(clauses, "; "));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Solver>> DeviceSolverFor(Device& device,
                                                              const Pattern& pattern,
                                                              const Elimination& elimination,
                                                              const PlanOptions& options) {
  const bool gpu =
      options.schedule == Schedule::kAuto ? device.info().gpu : options.schedule == Schedule::kGpu;
  const auto plan = std::make_shared<Shared>(Shared{{.device = device,
                                                     .team = gpu ? 128 : 1,
                                                     .size = static_cast<int32_t>(pattern.size()),
                                                     .sparse = elimination.sparse}});
  GP_RETURN_IF_ERROR(LayOut(elimination, *plan));
  GP_ASSIGN_OR_RETURN(
      plan->kernels.program,
      device.Build(absl::StrCat("#define TEAM ", plan->kernels.team, "\n", kSource)));
  if (plan->rest() > 0) {
    GP_ASSIGN_OR_RETURN(plan->dense, DenseRest::Compile(device, plan->rest(), plan->matrix_parts,
                                                        plan->side_parts, options));
  }
  return std::make_shared<const DeviceSolver>(plan, DescriptionOf(pattern, elimination));
}

}  // namespace gradport::cholesky
