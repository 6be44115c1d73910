// Cox's partial likelihood. The host orders the times once, as the model is built.

#include <algorithm>
#include <cmath>
#include <tuple>
#include <vector>

#include "core/graph/error.h"
#include "core/graph/linear_algebra.h"
#include "core/library/arrays.h"
#include "core/library/function.h"

namespace gradport {
namespace {

struct Subject {
  long double stratum = 0;
  double time = 0;
  bool died = false;
  int64_t row = 0;
};

// Each stratum in turn, from its latest time back.
std::vector<Subject> OrderedSubjects(const Call& call) {
  const Shape rows = {call[0].elements()};
  const auto contents = [&](absl::string_view name) -> const HostArray* {
    if (!call.Has(name)) return nullptr;
    if (call.Array(name).shape() != rows) Refuse(name, " must be a vector with one number a row");
    return &call.context().Contents(call.Array(name), name);
  };
  const HostArray *time = contents("time"), *event = contents("event");
  const HostArray *strata = contents("strata"), *weights = contents("weights");
  if (time == nullptr || event == nullptr) Refuse("time and event cannot be None");

  std::vector<Subject> subjects(rows[0]);
  for (int64_t i = 0; i < rows[0]; ++i) {
    const double died = event->DoubleAt(i), weight = weights ? weights->DoubleAt(i) : 1;
    if (died != 0 && died != 1) Refuse("event must be 0 or 1, but element ", i, " is ", died);
    if (!(weight >= 0)) Refuse("weights must be at least 0, but element ", i, " is ", weight);
    subjects[i] = {strata ? strata->ExactAt(i) : 0, time->DoubleAt(i), died * weight > 0, i};
    if (std::isnan(subjects[i].time) || std::isnan(subjects[i].stratum))
      Refuse("a time or a stratum cannot be missing, but element ", i, " is NaN");
  }
  std::ranges::sort(subjects, {},
                    [](const Subject& s) { return std::tuple(s.stratum, -s.time, s.row); });
  return subjects;
}

// Going back in time, rows join the risk set in steps. A step ends at a time with events, or at
// its stratum's start.
struct RiskSets {
  std::vector<int64_t> of_row;
  std::vector<double> died;     // For each row.
  std::vector<double> share;    // For each row: k / d for the k-th of d tied events, from 0.
  std::vector<double> carries;  // For each step: 0 if a stratum begins there, and otherwise 1.
  std::vector<double> ties;     // For each step, and at least 1.
};

RiskSets RiskSetsOf(const std::vector<Subject>& subjects) {
  const size_t rows = subjects.size();
  RiskSets steps = {std::vector<int64_t>(rows), std::vector<double>(rows),
                    std::vector<double>(rows)};
  int64_t events = 0;
  for (auto first = subjects.begin(); first != subjects.end();) {
    const bool carries = first != subjects.begin() && first[-1].stratum == first->stratum;
    if (!carries || events > 0) {
      steps.carries.push_back(carries);
      steps.ties.push_back(1);
    }
    const auto end = std::find_if(first, subjects.end(), [&](const Subject& other) {
      return other.stratum != first->stratum || other.time != first->time;
    });
    events = std::count_if(first, end, [](const Subject& subject) { return subject.died; });
    steps.ties.back() = std::max<double>(events, 1);
    for (double earlier = 0; first != end; ++first) {
      steps.of_row[first->row] = std::ssize(steps.ties) - 1;
      steps.died[first->row] = first->died;
      if (first->died) steps.share[first->row] = earlier++ / steps.ties.back();
    }
  }
  return steps;
}

Value CoxPartial(const Call& call) {
  const RiskSets steps = RiskSetsOf(OrderedSubjects(call));
  const Shape rows = {std::ssize(steps.of_row)};
  const int64_t count = std::ssize(steps.ties);
  Value eta = BroadcastTo(AsFloat(call.Array("eta")), rows);
  if (count == 0) return eta;
  const auto literal = [&](const std::vector<double>& numbers) {
    return Literal(call.graph(),
                   HostArray::FromDoubles({eta.dtype(), {std::ssize(numbers)}}, numbers));
  };
  const Value step = Literal(call.graph(), HostArray::FromIntegers(rows, steps.of_row));
  const auto total = [&](Value of_rows) { return ScatterAdd(of_rows, {step}, {count}); };
  const auto spread = [&](Value of_steps) { return Gather(of_steps, {step}); };
  const Value died = NotEqual(literal(steps.died), 0), share = literal(steps.share);
  const Value ties = literal(steps.ties);
  const Value weight =
      call.Has("weights") ? Cast(call.Array("weights"), eta.dtype()) : FullLike(eta, 1);

  // Efron: each of the tied events meets a risk set that has lost its share of them all.
  eta = eta - Shift(eta, {0});
  const Value risk = weight * Exp(eta);
  const Value at_risk = spread(Scan(literal(steps.carries), total(risk)));
  const Value met = Where(died, at_risk - share * spread(total(Where(died, risk, 0.0))), 1.0);
  const Value own = Where(died, weight * (eta - spread(total(Log(met)) / ties)), 0.0);

  // Each row's events less those expected of it add up to 0. With them, a row's slope is its
  // whole part in the score, which robust errors need.
  const Value mean_weight = spread(total(Where(died, weight, 0.0)) / ties);
  const Value hazard = Where(died, mean_weight / met, 0.0);
  std::vector<double> carries_back = {0};
  carries_back.insert(carries_back.end(), steps.carries.rbegin(), steps.carries.rend() - 1);
  const Value so_far = Reversed(Scan(literal(carries_back), Reversed(total(hazard), 0)), 0);
  const Value escaped = Where(died, spread(total(share * hazard)), 0.0);
  return own + (Where(died, weight, 0.0) - risk * (spread(so_far) - escaped));
}

}  // namespace

FunctionGroup SurvivalFunctions() {
  return {"Survival",
          {{"cox_partial", "time, event, eta, *, strata?, weights?",
            "Terms, one for each row, whose sum is Cox's log partial likelihood for the log "
            "hazards eta, with Efron's rule for ties. Their slopes are the score residuals.",
            CoxPartial}}};
}

}  // namespace gradport
