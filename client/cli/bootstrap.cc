#include "client/cli/bootstrap.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "client/cli/coefficients.h"
#include "client/cli/files/npy.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

// Between the two nearest of the `sorted` numbers, as R and NumPy do by default.
double Quantile(const std::vector<double>& sorted, double probability) {
  const double position = probability * static_cast<double>(sorted.size() - 1);
  const double below = std::floor(position);
  return std::lerp(sorted[std::lround(below)], sorted[std::lround(std::ceil(position))],
                   position - below);
}

Json SummaryOf(std::vector<double> draws, double level) {
  Coefficient found;
  if (draws.size() > 1 && std::ranges::none_of(draws, [](double x) { return std::isnan(x); })) {
    std::ranges::sort(draws);
    const auto count = static_cast<double>(draws.size());
    found.estimate = std::accumulate(draws.begin(), draws.end(), 0.0) / count;
    double squares = 0;
    for (const double draw : draws) squares += (draw - found.estimate) * (draw - found.estimate);
    found.std_error = std::sqrt(squares / (count - 1));
    found.lower = Quantile(draws, (1 - level) / 2);
    found.upper = Quantile(draws, (1 + level) / 2);
  }
  return {{"mean", ToJson(found.estimate)},
          {"std_error", ToJson(found.std_error)},
          {"lower", ToJson(found.lower)},
          {"upper", ToJson(found.upper)}};
}

absl::StatusOr<Array> ReadResult(const std::filesystem::path& file, const Shape& shape) {
  const absl::StatusOr<Array> array = ReadNpy(file);
  GP_RETURN_IF_ERROR(At(array.status(), Printable(file.string())));
  if (array->shape() != shape) return Invalid(Printable(file.string()), " has been changed");
  return array->As(DType::kFloat64);
}

}  // namespace

absl::Status AddBootstrapSummary(const std::filesystem::path& folder, Json& report) {
  if (report.at("kind") != "bootstrap" || report.at("items") != report.at("all_items"))
    return absl::OkStatus();
  const auto fits = report.at("finished_items").get<int64_t>();
  GP_ASSIGN_OR_RETURN(const Array outcomes, ReadResult(folder / "outcomes.npy", {fits}));
  const double level = report.value("level", 0.95);
  Json summary = Json::object();
  for (const auto& [key, file] :
       {std::pair("names", "estimates.npy"), std::pair("output_names", "outputs.npy")}) {
    if (!report.contains(key)) continue;
    const auto names = report.at(key).get<std::vector<std::string>>();
    const int64_t columns = std::ssize(names);
    GP_ASSIGN_OR_RETURN(const Array result, ReadResult(folder / file, {fits, columns}));
    for (int64_t column = 0; column < columns; ++column) {
      std::vector<double> draws;
      for (int64_t fit = 0; fit < fits; ++fit) {
        if (outcomes.elements<double>()[fit] == static_cast<int>(FitResult::Outcome::kConverged))
          draws.push_back(result.elements<double>()[fit * columns + column]);
      }
      AppendMember(names[column], SummaryOf(std::move(draws), level), summary);
    }
  }
  report["level"] = level;
  report["summary"] = std::move(summary);
  return absl::OkStatus();
}

std::string TabulateBootstrap(const Json& report) {
  using enum NumberTable::Column;
  if (!report.contains("summary")) return "";
  NumberTable table({""}, {kEstimate, kStdError, kLower, kUpper}, report.at("level"), "mean");
  int64_t count = 0;
  for (const auto& [name, row] : report.at("summary").items()) {
    const auto number = [](const Json& json) {
      return json.is_number() ? json.get<double>() : NAN;
    };
    if (++count > kMaxParameterRows) continue;
    table.Add({name, number(row.at("mean")), number(row.at("std_error")), number(row.at("lower")),
               number(row.at("upper"))});
  }
  table.AddRest(count - kMaxParameterRows);
  return table.Format() + "\n";
}

}  // namespace gradport::client
