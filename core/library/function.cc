#include "core/library/function.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/graph/error.h"

namespace gradport {
namespace {

const absl::flat_hash_map<std::string, const Function*>& FunctionsByName() {
  static const auto* const by_name = [] {
    auto* table = new absl::flat_hash_map<std::string, const Function*>;
    for (const FunctionGroup& group : Library()) {
      for (const Function& function : group.functions) {
        for (absl::string_view name : absl::StrSplit(function.names, ", "))
          table->emplace(name, &function);
      }
    }
    return table;
  }();
  return *by_name;
}

}  // namespace

const std::vector<FunctionGroup>& Library() {
  static const auto* const groups = new std::vector<FunctionGroup>{
      Operators(),
      ElementaryFunctions(),
      SpecialFunctions(),
      IncompleteFunctions(),
      BesselFunctions(),
      Reductions(),
      Summaries(),
      RunningTotals(),
      ShapeFunctions(),
      GroupFunctions(),
      OrderingFunctions(),
      CoefficientFunctions(),
      CurveFunctions(),
      SurvivalFunctions(),
      MatrixFunctions(),
      ComplexFunctions(),
      LocationScaleDistributions(),
      PositiveDistributions(),
      DiscreteDistributions(),
      MultivariateDistributions(),
      Covariances(),
      TimeSeriesFunctions(),
  };
  return *groups;
}

std::vector<std::string> FunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, function] : FunctionsByName()) names.push_back(name);
  return names;
}

const Function* FindFunction(absl::string_view name) {
  const auto found = FunctionsByName().find(name);
  return found == FunctionsByName().end() ? nullptr : found->second;
}

const Function* FindDensity(absl::string_view name) {
  const Function* density = FindFunction(absl::StrCat(name, "_lpdf"));
  return density != nullptr ? density : FindFunction(absl::StrCat(name, "_lpmf"));
}

std::vector<std::string> MatchParameters(const Function& function, size_t positional,
                                         absl::Span<const std::string> keywords) {
  const auto refuse = [&](const auto&... problem) {
    Refuse(problem..., "; the parameters are (", function.parameters, ")");
  };
  const std::vector<absl::string_view> forms = absl::StrSplit(function.parameters, " | ");
  const bool longer = positional + keywords.size() > std::ranges::count(forms[0], ',') + 1;
  std::vector<std::string> names;
  for (absl::string_view name :
       absl::StrSplit(longer ? forms.back() : forms[0], ", ", absl::SkipEmpty())) {
    if (name == "*") {
      if (positional > names.size()) refuse("too many arguments: those after * need their name");
      continue;
    }
    const bool optional = absl::ConsumeSuffix(&name, "?");
    const bool by_position = names.size() < positional;
    const bool by_keyword = std::ranges::count(keywords, name) > 0;
    if (by_position && by_keyword) refuse(name, " is given twice");
    if (!by_position && !by_keyword && !optional) refuse(name, " is missing");
    names.emplace_back(name);
  }
  if (positional > names.size()) refuse("too many arguments");
  for (const std::string& keyword : keywords) {
    if (std::ranges::count(names, keyword) == 0) refuse("there is no parameter ", keyword);
  }
  return names;
}

Definition Primitive(absl::string_view op) {
  return [op](const Call& call) { return Map(op, call.Positional()); };
}

Definition OfFloats(ArrayFunction<Value> formula) {
  return [formula](const Call& call) {
    std::vector<Value> arguments = call.Positional();
    const DType dtype = FloatType(arguments);
    for (Value& argument : arguments) argument = Cast(argument, dtype);
    return formula(arguments);
  };
}

}  // namespace gradport
