#include "core/laplace/marginal.h"

#include <chrono>
#include <cmath>
#include <numbers>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/autodiff/autodiff.h"
#include "core/base/interrupt.h"
#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/laplace/dependence.h"
#include "core/laplace/quadrature.h"

namespace gradport::laplace {
namespace {

using cholesky::Vector;
using Values = std::vector<Value>;

constexpr const char* kPassNames[] = {"Newton step", "quadrature", "slopes in the effects",
                                      "gradient", "tangent of the modes"};
// A term is a value and an inverse, and has its place in half a dozen lists.
constexpr int64_t kBytesOfATerm = 64;

Argument ArgumentOf(const Vector& vector) {
  const auto* host = std::get_if<HostArray>(&vector);
  return host != nullptr ? Argument(host->view()) : Argument(std::get<DeviceArrayPtr>(vector));
}

void Append(Values& to, const Values& more) { to.insert(to.end(), more.begin(), more.end()); }

// An executable guards the chain rule's products whenever a result stays on the device, which can
// triple the work of a row. So the plain form is a graph of its own.
Values WithPlainProducts(const Values& roots) {
  return Rewrite(roots, [](Value /*old*/, Value node) {
    return IsMap(node, "chain") ? node->operands[0] * node->operands[1] : node;
  });
}

}  // namespace

// Counts the time of its life as one piece of work.
class Marginal::Timer {
 public:
  Timer(const Marginal& marginal, Work& work) : mutex_(marginal.counting_), work_(work) {}
  ~Timer() {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start_;
    const std::lock_guard lock(mutex_);
    (work_.count++ == 0 ? work_.first_seconds : work_.seconds) += time.count();
  }

 private:
  std::mutex& mutex_;
  Work& work_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

absl::Status Marginal::Analyze() const {
  GP_ASSIGN_OR_RETURN(const auto lock, LockUnlessInterrupted(compiling_));
  if (solver_ != nullptr) return absl::OkStatus();
  const Timer timer(*this, analysis_);
  const auto analyze = [&] {
    Tables tables([&](Value value) { return ValueOrThrow(problem_.evaluate(value)); });
    const int64_t most_terms =
        std::min(cholesky::kMaxTerms, problem_.device->budget_bytes() / kBytesOfATerm);
    structure_ =
        StructureOf(problem_.target, problem_.outside, problem_.effects, tables, most_terms);
    const Dependence dependence(structure_.blocks, problem_.effects);
    quadratic_ = std::ranges::none_of(structure_.blocks,
                                      [&](Value block) { return dependence.Varies(block); });
    if (problem_.quadrature > 1)
      correction_ = QuadratureCorrection(structure_, problem_.effects, problem_.quadrature);
    if (quadratic_) correction_ = Value();  // It is zero.
    return ValueOrThrow(cholesky::Solver::Create(*problem_.device, structure_.pattern,
                                                 problem_.limits, problem_.options));
  };
  GP_ASSIGN_OR_RETURN(solver_, Catching(analyze));
  return absl::OkStatus();
}

bool Marginal::HasVariables() const {
  return std::ranges::any_of(problem_.variables, [](Value x) { return x.elements() > 0; });
}

bool Marginal::Has(Pass pass) const {
  return pass == kQuadrature ? static_cast<bool>(correction_) : pass != kByEffects || !quadratic_;
}

// After the call's arguments come the effects, and then what `more` adds. The last result is a
// number that is NaN if a derivative is, at a point inside the domain.
Signature Marginal::SignatureOf(Pass pass, bool guarded) const {
  Graph& graph = *problem_.graph;
  const Values &effects = problem_.effects, &variables = problem_.variables;
  const bool resident = solver_->resident();
  Signature signature = {problem_.arguments};
  const auto more = [&](const char* name, const Values& likes, bool on_device) {
    const Value input = Input(graph, name, Flattened(graph, likes).type(), /*fixed=*/false);
    signature.arguments.push_back({input, on_device});
    return Unflattened(input, likes);
  };
  const Values at = more("`the effects`", effects, resident);
  const Values slopes = Vjp({structure_.target}, {Scalar(graph, 1)}, effects);

  Values results;
  if (pass == kExpand) {
    const Value target = structure_.target, outside = structure_.outside;
    results = {outside ? Where(outside, std::nan(""), target) : target, Flattened(graph, slopes),
               Flattened(graph, structure_.blocks)};
  } else if (pass == kQuadrature) {
    results = {correction_};
  } else if (pass == kCross) {
    results = {Flattened(graph, Jvp(slopes, variables, more("`a direction`", variables, false)))};
  } else {
    Values outputs = {correction_ ? structure_.target + correction_ : structure_.target};
    Values seeds = {Scalar(graph, 1)};
    Append(outputs, structure_.blocks);
    for (const Value inverse : more("`the inverse Hessian`", structure_.blocks, resident))
      seeds.push_back(inverse * -0.5);
    if (pass == kGradient && !quadratic_) {
      Append(outputs, slopes);
      Append(seeds, more("`the solution for the slopes`", effects, resident));
    }
    results = {Flattened(graph, Vjp(outputs, seeds, pass == kGradient ? variables : effects))};
  }
  Value total = Scalar(graph, 0);
  for (const Value result : results) total = total + Sum(Abs(result), AllAxes(result.rank()));
  results.push_back(pass == kExpand ? Where(Apply("isfinite", results[0]), total, 0.0) : total);
  if (!guarded) results = WithPlainProducts(results);
  for (const Value result : Replace(results, effects, at))
    signature.results.push_back({result, resident && result.rank() > 0 && pass != kGradient});
  return signature;
}

absl::StatusOr<const Executable*> Marginal::ProgramOf(Pass pass, bool guarded) const {
  GP_ASSIGN_OR_RETURN(const auto lock, LockUnlessInterrupted(compiling_));
  std::unique_ptr<Executable>& program = programs_[pass][guarded];
  if (program == nullptr) {
    GP_ASSIGN_OR_RETURN(Signature signature, Catching([&] { return SignatureOf(pass, guarded); }));
    GP_ASSIGN_OR_RETURN(program, problem_.compile(std::move(signature)));
    const std::lock_guard counting(counting_);
    repeatable_ &= program->explanation().repeatable;
  }
  return program.get();
}

bool Marginal::repeatable() const {
  const std::lock_guard lock(counting_);
  return repeatable_;
}

absl::StatusOr<std::vector<Result>> Marginal::Run(Pass pass, const Call& call,
                                                  absl::Span<const Vector* const> more) const {
  const Timer timer(*this, passes_[pass]);
  GP_ASSIGN_OR_RETURN(const Executable* program, ProgramOf(pass, /*guarded=*/false));
  std::vector<Argument> arguments(call.arguments.begin(), call.arguments.end());
  for (const Vector* vector : more) arguments.push_back(ArgumentOf(*vector));
  RunTimes times;
  GP_ASSIGN_OR_RETURN(std::vector<Result> results,
                      program->Run(arguments, call.times ? &times : nullptr, Guard::kGuarded));
  if (call.times != nullptr) {
    RunTimes& total = (*call.times)[pass];
    total.kernel_seconds += times.kernel_seconds;
    total.each_kernel.resize(program->explanation().kernels.size());
    for (size_t k = 0; k < times.each_kernel.size(); ++k)
      total.each_kernel[k] += times.each_kernel[k];
  }
  if (!std::isnan(std::get<HostArray>(results.back()).DoubleAt(0))) return results;
  GP_ASSIGN_OR_RETURN(program, ProgramOf(pass, /*guarded=*/true));
  return program->Run(arguments, nullptr, Guard::kGuarded);
}

absl::StatusOr<Expansion> Marginal::Expand(const Call& call, Vector at) const {
  GP_ASSIGN_OR_RETURN(std::vector<Result> results, Run(kExpand, call, {&at}));
  return Expansion{std::move(at), std::get<HostArray>(results[0]).DoubleAt(0),
                   std::move(results[1]), std::move(results[2])};
}

absl::StatusOr<Mode> Marginal::Search(const Call& call, absl::Span<const double> start,
                                      std::shared_ptr<const cholesky::Factor> factor,
                                      bool hasty) const {
  const Timer timer(*this, searches_);
  const int64_t size = pattern().size();
  GP_ASSIGN_OR_RETURN(Vector at, start.empty() ? solver_->Put(Numbers(size)) : solver_->Put(start));
  const auto expand = [&](Vector point) { return Expand(call, std::move(point)); };
  GP_ASSIGN_OR_RETURN(Mode mode, FindMode({*solver_, size, quadratic_, hasty, expand},
                                          std::move(at), std::move(factor)));
  const std::lock_guard lock(counting_);
  factorisations_ += mode.factorisations;
  return mode;
}

std::string Marginal::FailureOf(const Mode& mode) const {
  if (mode.outcome == Mode::Outcome::kOutside)
    return "the target is not finite at zero, where the search for the modes starts";
  int64_t element = mode.culprit;
  const cholesky::Pattern::Part& part = pattern().PartOf(element);
  const Shape& shape = problem_.effects[&part - pattern().parts.data()].shape();
  const std::string where =
      shape.empty() ? "" : absl::StrCat(" at element ", ToString(Coordinates(element, shape)));
  return absl::StrCat(
      "`", part.name, "` cannot be integrated out: ",
      mode.outcome == Mode::Outcome::kIndefinite
          ? absl::StrCat("the target's Hessian is not negative definite", where,
                         ", as when an effect has neither a distribution nor data to determine it")
          : absl::StrCat("the search for its mode does not settle", where,
                         ", as when the mode is infinite or at a kink"));
}

absl::StatusOr<Marginal::Solution> Marginal::Solve(const Call& call, absl::Span<const double> start,
                                                   std::shared_ptr<const cholesky::Factor> factor,
                                                   bool hasty) const {
  GP_RETURN_IF_ERROR(Analyze());
  hasty = hasty && !correction_ && HasVariables();
  GP_ASSIGN_OR_RETURN(Mode mode,
                      Search(call, start, solver_->costly() ? std::move(factor) : nullptr, hasty));
  if (mode.outcome != Mode::Outcome::kFound && !start.empty()) {
    mode.factor = nullptr;
    GP_ASSIGN_OR_RETURN(mode, Search(call, {}, nullptr, hasty));
  }
  if (mode.outcome != Mode::Outcome::kFound)
    return Solution{FailureOf(mode), mode.outcome == Mode::Outcome::kOutside};

  const double constant = static_cast<double>(pattern().size()) * std::log(2 * std::numbers::pi);
  Solution solution = {.value = mode.value + (constant - mode.factor->log_determinant) / 2,
                       .hasty = hasty};
  if (correction_) {
    GP_ASSIGN_OR_RETURN(const std::vector<Result> results, Run(kQuadrature, call, {&mode.at}));
    solution.value += std::get<HostArray>(results[0]).DoubleAt(0);
    if (std::isnan(solution.value))
      return Solution{"the target is nan at a node of the quadrature"};
  }
  GP_ASSIGN_OR_RETURN(solution.modes, solver_->Get(mode.at));
  solution.mode = std::move(mode);
  return solution;
}

absl::StatusOr<Marginal::Numbers> Marginal::Gradient(const Call& call, Solution& solution) const {
  if (!HasVariables()) return Numbers();
  const Mode& mode = solution.mode;
  const auto invert = [&] {
    const Timer timer(*this, inversions_);
    return mode.factor->Invert();
  };
  GP_ASSIGN_OR_RETURN(const cholesky::Factor::Inverse inverse, invert());
  std::vector<const Vector*> more = {&mode.at, &inverse.at_terms};
  cholesky::Factor::Solution moved;
  if (!quadratic_) {
    GP_ASSIGN_OR_RETURN(const std::vector<Result> slopes, Run(kByEffects, call, more));
    GP_ASSIGN_OR_RETURN(moved, mode.factor->Solve(slopes[0]));
    more.push_back(&moved.x);
    if (std::exchange(solution.hasty, false)) {
      // The determinant is from before the last step, H^-1 f_u, along which it changes by s_u.
      GP_ASSIGN_OR_RETURN(const double change, solver_->Dot(moved.x, mode.gradient));
      solution.value += change;
    }
  }
  GP_ASSIGN_OR_RETURN(const std::vector<Result> results, Run(kGradient, call, more));
  const auto gradient = std::get<HostArray>(results[0]).elements<double>();
  return Numbers(gradient.begin(), gradient.end());
}

absl::StatusOr<Marginal::Numbers> Marginal::Along(const Call& call, const Solution& solution,
                                                  absl::Span<const double> direction) const {
  if (direction.empty()) return Numbers(solution.modes.size());
  const Vector along =
      HostArray::FromDoubles({DType::kFloat64, {std::ssize(direction)}}, direction);
  GP_ASSIGN_OR_RETURN(const auto results, Run(kCross, call, {&solution.mode.at, &along}));
  GP_ASSIGN_OR_RETURN(const auto moved, solution.mode.factor->Solve(results[0]));
  return solver_->Get(moved.x);
}

absl::StatusOr<Explanation> Marginal::Explain(absl::Span<const Pass> passes) const {
  GP_RETURN_IF_ERROR(Analyze());
  Explanation whole;
  whole.notes.push_back(absl::StrCat("the Hessian of the ", pattern().size(),
                                     " integrated elements ", solver_->Describe()));
  whole.notes.emplace_back(
      quadratic_    ? "the target is quadratic in them, so Laplace's approximation is exact"
      : correction_ ? absl::StrCat("each is integrated by adaptive Gauss-Hermite quadrature, with ",
                                   problem_.quadrature, " nodes")
                    : "they are integrated by Laplace's approximation, after some Newton steps");
  for (const Pass pass : passes) {
    if (!Has(pass)) continue;
    GP_ASSIGN_OR_RETURN(const Executable* program, ProgramOf(pass, /*guarded=*/false));
    whole.Append(program->explanation(), kPassNames[pass]);
  }

  const std::lock_guard lock(counting_);
  if (searches_.count == 0) return whole;
  std::vector<std::string> done;
  const auto add = [&](const char* name, const Work& work) {
    if (work.count == 0) return;
    done.push_back(absl::StrFormat("%s %d (%.3f + %.3f s)", name, work.count, work.first_seconds,
                                   work.seconds));
  };
  add("analysis", analysis_);
  add("search", searches_);
  done.push_back(absl::StrCat("factorisation ", factorisations_));
  add("inversion", inversions_);
  for (int pass = 0; pass < kPasses; ++pass) add(kPassNames[pass], passes_[pass]);
  whole.notes.push_back(absl::StrCat("work so far (the first, which compiles, + the others): ",
                                     absl::StrJoin(done, ", ")));
  return whole;
}

}  // namespace gradport::laplace
