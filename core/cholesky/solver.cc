#include "core/cholesky/solver.h"

#include <cmath>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/cholesky/device_solver.h"
#include "core/cholesky/elimination.h"
#include "core/cholesky/host_solver.h"

namespace gradport::cholesky {
namespace {

constexpr int64_t kSmallRest = 256;  // Its zeros are not worth looking for.
// The matrix, its factor, the last one, the inverse, and two more while that is computed.
constexpr double kDenseCopies = 6;

absl::Status CheckRest(const Elimination& elimination, const Pattern& pattern, const Device& device,
                       const ModelLimits& limits) {
  const double affordable =
      std::sqrt(static_cast<double>(device.budget_bytes()) / 8 / kDenseCopies);
  const double computable = std::cbrt(static_cast<double>(limits.operations.most));
  const auto most = static_cast<int64_t>(std::min(affordable, computable));
  if (elimination.rest() <= most) return absl::OkStatus();
  std::vector<std::string> names;
  for (const auto& [part, role] : elimination.parts) {
    if (role == Elimination::Role::kDense) names.push_back(pattern.parts[part].name);
  }
  return absl::ResourceExhaustedError(absl::StrCat(
      "integrating out `", absl::StrJoin(names, "`, `"), "` needs a dense matrix of ",
      elimination.rest(), " effects, as all crossed factors but the largest do. The limit is ",
      most,
      affordable < computable ? ", for the memory that the device's budget allows"
                              : absl::StrCat(", the cube root of ", limits.operations.flag)));
}

}  // namespace

int64_t Pattern::size() const {
  int64_t total = 0;
  for (const Part& part : parts) total += part.size;
  return total;
}

const Pattern::Part& Pattern::PartOf(int64_t& unknown) const {
  auto part = parts.begin();
  for (; unknown >= part->size; ++part) unknown -= part->size;
  return *part;
}

absl::StatusOr<std::shared_ptr<const Solver>> Solver::Create(Device& device, const Pattern& pattern,
                                                             const ModelLimits& limits,
                                                             const PlanOptions& options) {
  const Elimination elimination = Eliminate(pattern);
  const auto rest = static_cast<double>(elimination.rest());
  const double touched = elimination.updates + static_cast<double>(elimination.rest_row.size());
  const bool suits_device = rest <= kSmallRest
                                ? elimination.sparse > 0
                                : touched >= rest * rest / 8 || elimination.updates > kMostHostWork;
  if (!suits_device) {
    if (auto solver = HostSolverFor(pattern)) return solver;
  }
  GP_RETURN_IF_ERROR(CheckRest(elimination, pattern, device, limits));
  return DeviceSolverFor(device, pattern, elimination, options);
}

}  // namespace gradport::cholesky
