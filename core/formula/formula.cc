#include "core/formula/formula.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "core/formula/draft.h"
#include "core/formula/response.h"
#include "core/language/quoting.h"

namespace gradport::formula {
namespace {

int64_t RowsOf(const Table& table, const std::vector<std::string>& columns) {
  if (columns.empty()) Refuse("the formula uses no column");
  int64_t rows = -1;
  for (const std::string& name : columns) {
    const auto found = table.columns.find(name);
    if (found == table.columns.end()) Refuse("the table has no column ", QuoteName(name));
    const auto& [dtype, shape] = found->second.type;
    const bool is_matrix =
        shape.size() == 2 && shape[1] > 0 &&
        std::ranges::all_of(found->second.legend.columns,
                            [](const auto& column) { return column.labels.empty(); });
    if (IsComplex(dtype) || (shape.size() != 1 && !is_matrix)) {
      Refuse("the column ", QuoteName(name), " is ", ToString(found->second.type),
             ", but must be a real vector, or a matrix with no text");
    }
    if (rows >= 0 && shape[0] != rows) {
      Refuse("the column ", QuoteName(name), " has ", shape[0], " rows, but ",
             QuoteName(columns[0]), " has ", rows);
    }
    rows = shape[0];
  }
  if (rows == 0) Refuse("the table has no rows");
  if (rows > std::numeric_limits<int32_t>::max() / 2) Refuse("the table has too many rows");
  return rows;
}

// `pattern` with $0, $1 and $2 replaced.
std::string Filled(absl::string_view pattern, absl::string_view first,
                   absl::string_view second = "", absl::string_view third = "") {
  return absl::Substitute(pattern, first, second, third);
}

class ModelWriter {
 public:
  ModelWriter(const Request& request, const Specification& specification, const Table& table,
              const ModelLimits& limits)
      : specification_(specification),
        family_(*specification.family),
        draft_{request, RowsOf(table, specification.ColumnsInUse().all), Script(table, limits)},
        script_(draft_.script),
        variables_(table, script_),
        link_(script_.NewName("link")),
        expected_(script_.NewName("response")) {}

  Written Run() {
    response_ = ResponseOf(specification_, variables_);
    const auto design_of = [&](const std::optional<Predictor>& predictor) {
      return predictor ? std::optional(DesignOf(*predictor, variables_)) : std::nullopt;
    };
    const Design mean = DesignOf(specification_.mean, variables_);
    const std::optional<Design> zeros = design_of(specification_.zero_inflation);
    const std::optional<Design> dispersion = design_of(specification_.dispersion);
    variables_.Load();
    summary_ = SummaryOf(response_, specification_, draft_.rows);
    draft_.idle = summary_.idle;

    script_.Heading("Coefficients");
    const LinearPredictor predictor = WritePredictor(mean, PurposeOfMean(mean), draft_);
    script_.Line("\noutput ", link_, " = ", predictor.text);
    if (specification_.is_cox()) {
      WriteCox();
    } else if (specification_.hides_intercept()) {
      WriteOrdinal(predictor.at_means);
    } else {
      WriteRegression(zeros, dispersion);
    }
    return Finish();
  }

 private:
  Purpose PurposeOfMean(const Design& design) const {
    Purpose purpose = {.is_integrated = draft_.request.reml,
                       .hides_intercept = specification_.hides_intercept(),
                       .strata = response_.strata};
    if (purpose.hides_intercept) return purpose;
    const Link& link = *specification_.link;
    if (const double center = link.of(summary_.mean); std::isfinite(center))
      purpose.center = center;
    if (link.name == "identity") {
      purpose.scale = summary_.spread;
    } else if (!link.is_relative && purpose.center != 0) {
      purpose.scale = std::abs(purpose.center);
    }
    for (const Variable* offset : design.offsets)
      purpose.center -= offset->has_levels() ? 0 : MomentsOf({{{offset}}}, draft_.rows).means[0];
    purpose.needs_start = link.name != family_.links[0];
    return purpose;
  }

  // Each row's log likelihood, for a density that is written as after ~.
  std::string LogDensity(absl::string_view density) const {
    const size_t open = density.find('(');
    return absl::StrCat(density.substr(0, open), family_.suffix, "(", response_.y->name, ", ",
                        density.substr(open + 1));
  }

  void AddToTarget(absl::string_view term) {
    script_.Line("target += ", response_.weights ? response_.weights->name + " * " : "", term);
  }

  void Observe(absl::string_view density) {
    if (response_.weights != nullptr) return AddToTarget(LogDensity(density));
    script_.Line(response_.y->name, " ~ ", density);
  }

  void WriteCox() {
    script_.Line("output ", expected_, " = exp(", link_, ")  # The relative hazard.");
    script_.Heading("Likelihood");
    script_.Line("target += cox_partial(", response_.y->name, ", ", response_.second->name, ", ",
                 link_, response_.strata ? ", strata=" + response_.strata->name : "",
                 response_.weights ? ", weights=" + response_.weights->name : "", ")");
  }

  void WriteOrdinal(const std::string& at_means) {
    const std::vector<std::string>& labels = response_.y->labels;
    Report report = {"coefficients", script_.NewName("thresholds")};
    for (size_t k = 1; k < labels.size(); ++k)
      report.names.push_back(draft_.Shown(report.section, labels[k - 1] + "|" + labels[k]));
    if (response_.y->literals[0].starts_with('"') &&
        response_.y->expr->kind == Expr::Kind::kColumn && std::ranges::is_sorted(labels)) {
      draft_.written.warnings.push_back(absl::StrCat(
          "the response's labels are in alphabetical order, ", Brief(absl::StrJoin(labels, " < ")),
          "; for another, write factor(y, levels = c(...)) on the left side"));
    }

    script_.Heading("Likelihood");
    script_.Line("param ", report.array, "[", labels.size() - 1, "] <ordered>");
    draft_.Prior(at_means.empty() ? report.array : report.array + " - " + at_means,
                 "student_t(3, 0, 2.5)",
                 at_means.empty() ? "thresholds" : "thresholds, at the means");
    const absl::string_view density =
        specification_.link->name == "logit" ? "ordered_logistic" : "ordered_probit";
    Observe(absl::StrCat(density, "(", link_, ", ", report.array, ")"));
    script_.Line("output ", expected_, " = exp(", density, "_lpmf(arange(", labels.size(), "), ",
                 link_, "[..., None], ", report.array, "))  # Of each category.");
    draft_.written.reports.push_back(std::move(report));
  }

  // Returns its name.
  std::string WriteExtra(const Extra& extra) {
    if (extra.name.empty()) return "";
    std::string name = script_.NewName(extra.name);
    script_.Line("param ", name, " <lower=0>");
    const double rate = 1 / summary_.spread;
    draft_.Prior(name, Filled(extra.prior, Spelled(Rounded(rate, rate)).text), extra.name);
    Report report = {std::string(extra.name), name};
    // R users know the gamma distribution by its coefficient of variation.
    if (extra.name == "shape") {
      report = {"sigma", script_.NewName("sigma")};
      script_.Line("output ", report.array, " = 1 / sqrt(", name, ")");
    }
    draft_.written.reports.push_back(std::move(report));
    return name;
  }

  std::string WriteDispersion(const Design& design) {
    script_.Heading(absl::StrCat("Coefficients of log(", family_.dispersion.name, ")"));
    const double center = family_.dispersion.name == "sigma" ? std::log(summary_.spread) : 0;
    const LinearPredictor predictor = WritePredictor(design, {"disp~", center}, draft_);
    std::string name = script_.NewName(family_.dispersion.name);
    script_.Line(name, " = exp(", predictor.text, ")");
    return name;
  }

  std::string WriteZeroInflation(const Design& design) {
    script_.Heading("Coefficients of the log odds of an extra zero");
    const LinearPredictor predictor = WritePredictor(design, {"zi~"}, draft_);
    std::string name = script_.NewName("zi_link");
    script_.Line(name, " = ", predictor.text);
    return name;
  }

  void WriteRegression(const std::optional<Design>& zeros,
                       const std::optional<Design>& dispersion) {
    const std::string mean = zeros ? script_.NewName("mean") : expected_;
    script_.Line(zeros ? "" : "output ", mean, " = ", Filled(specification_.link->inverse, link_));
    const std::string zero_odds = zeros ? WriteZeroInflation(*zeros) : "";
    if (zeros) script_.Line("output ", expected_, " = sigmoid(-", zero_odds, ") * ", mean);
    std::string spread = dispersion ? WriteDispersion(*dispersion) : "";

    script_.Heading("Likelihood");
    if (!dispersion) spread = WriteExtra(family_.dispersion);
    const std::string other = WriteExtra(family_.other);
    const bool linked = !family_.linked.empty() && specification_.link->name == family_.links[0];
    std::string density =
        Filled(linked ? family_.linked : family_.density, linked ? link_ : mean, spread, other);
    const std::string& y = response_.y->name;
    if (response_.second != nullptr) {
      density = absl::StrCat(linked ? "binomial_logit(" : "binomial(", y, " + ",
                             response_.second->name, ", ", linked ? link_ : mean, ")");
    }
    if (!zeros) return Observe(density);

    const std::string extra = "log_sigmoid(" + zero_odds + ")", usual = script_.NewName("usual");
    script_.Line(usual, " = log_sigmoid(-", zero_odds, ") + ", LogDensity(density));
    const bool by_chance = family_.zeros == Family::Zeros::kAlsoByChance;
    AddToTarget(absl::StrCat("where(", y, " == 0, ",
                             by_chance ? "logaddexp(" + extra + ", " + usual + ")" : extra, ", ",
                             usual, ")"));
  }

  Written Finish() {
    Written& written = draft_.written;
    written.link_output = link_;
    written.response_output = expected_;
    written.text = Comment(draft_.request.formula) +
                   Comment(absl::StrCat("Family ", family_.name, ", with the ",
                                        specification_.link->name, " link."));
    if (!written.integrate.empty())
      written.text += Comment("Fit it with --integrate " + absl::StrJoin(written.integrate, ","));
    written.text += script_.text();
    return std::move(written);
  }

  const Specification& specification_;
  const Family& family_;
  Draft draft_;
  Script& script_;
  Variables variables_;
  const std::string link_;  // The names of the two outputs.
  const std::string expected_;
  Response response_;
  ResponseSummary summary_;
};

}  // namespace

absl::StatusOr<Columns> ColumnsInUse(const Request& request, const ModelLimits& limits) {
  return Catching([&] { return Specification(request, limits).ColumnsInUse(); });
}

absl::StatusOr<Written> Write(const Request& request, const Table& table,
                              const ModelLimits& limits) {
  return Catching([&] {
    const Specification specification(request, limits);
    return ModelWriter(request, specification, table, limits).Run();
  });
}

}  // namespace gradport::formula
