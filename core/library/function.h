// The table of what users can call. A new function is one entry in one of the groups below.
#pragma once

#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/graph/builder.h"
#include "core/library/call.h"

namespace gradport {

// A function of one to four arrays.
template <typename Result>
class ArrayFunction {
 public:
  ArrayFunction() = default;
  template <typename Plain>
  ArrayFunction(Plain plain) : plain_(+plain) {}  // NOLINT(google-explicit-constructor)

  explicit operator bool() const { return plain_.index() != 0; }

  Result operator()(absl::Span<const Value> x) const {
    if (x.size() == 1) return std::get<1>(plain_)(x[0]);
    if (x.size() == 2) return std::get<2>(plain_)(x[0], x[1]);
    if (x.size() == 3) return std::get<3>(plain_)(x[0], x[1], x[2]);
    return std::get<4>(plain_)(x[0], x[1], x[2], x[3]);
  }

 private:
  std::variant<std::monostate, Result (*)(Value), Result (*)(Value, Value),
               Result (*)(Value, Value, Value), Result (*)(Value, Value, Value, Value)>
      plain_;
};

// The code behind a function. It takes its arguments as Values if all of them are plain arrays, and
// otherwise reads them from a Call.
class Definition {
 public:
  template <typename Define>
  Definition(Define define) {  // NOLINT(google-explicit-constructor)
    if constexpr (std::is_invocable_v<Define, const Call&>) {
      general_ = std::move(define);
    } else {
      formula_ = define;
    }
  }

  Value operator()(const Call& call) const {
    return formula_ ? formula_(call.Positional()) : general_(call);
  }

 private:
  ArrayFunction<Value> formula_;
  std::function<Value(const Call&)> general_;
};

struct Function {
  // The name, then any aliases: "sigmoid, expit, inv_logit".
  std::string names;
  // As in Python, with ? for a default: "x, *, axis?, keepdims?". A longer form may follow " | ".
  std::string parameters;
  std::string doc;
  Definition define;
  // Of a log density: how many last axes of each argument belong to one observation.
  std::vector<int> event_ranks;
};

struct FunctionGroup {
  std::string title;
  std::vector<Function> functions;
};

FunctionGroup Operators();
FunctionGroup ElementaryFunctions();
FunctionGroup SpecialFunctions();
FunctionGroup IncompleteFunctions();
FunctionGroup BesselFunctions();
FunctionGroup Reductions();
FunctionGroup Summaries();
FunctionGroup RunningTotals();
FunctionGroup ShapeFunctions();
FunctionGroup GroupFunctions();
FunctionGroup OrderingFunctions();
FunctionGroup CoefficientFunctions();
FunctionGroup CurveFunctions();
FunctionGroup SurvivalFunctions();
FunctionGroup MatrixFunctions();
FunctionGroup ComplexFunctions();
FunctionGroup LocationScaleDistributions();
FunctionGroup PositiveDistributions();
FunctionGroup DiscreteDistributions();
FunctionGroup MultivariateDistributions();
FunctionGroup Covariances();
FunctionGroup TimeSeriesFunctions();

const std::vector<FunctionGroup>& Library();
std::vector<std::string> FunctionNames();

// Null for an unknown name.
const Function* FindFunction(absl::string_view name);
// What `y ~ name(...)` calls: name_lpdf or name_lpmf.
const Function* FindDensity(absl::string_view name);

// The names of a function's parameters, after checking that a call with so many positional
// arguments and these keywords fits them. Throws GraphError.
std::vector<std::string> MatchParameters(const Function& function, size_t positional,
                                         absl::Span<const std::string> keywords);

// The definition of a function that is an entry of core/graph/scalar_ops.h.
Definition Primitive(absl::string_view op);
// A definition that first casts its arguments to one floating type.
Definition OfFloats(ArrayFunction<Value> formula);

}  // namespace gradport
