// Each term has one parameter: a table with an axis for each of its factors and matrices. The axes
// are in reverse, so that the table's elements are in the order of R's coefficients.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "core/formula/draft.h"

namespace gradport::formula {
namespace {

using Positions = std::vector<int64_t>;

std::string InBrackets(const auto& items) { return "[" + absl::StrJoin(items, ", ") + "]"; }

// For each block, which of its columns earlier ones determine.
std::vector<std::vector<bool>> AliasedColumns(const Design& design, const Purpose& purpose,
                                              Draft& draft) {
  std::vector<Block> blocks = design.fixed;
  if (purpose.strata != nullptr) blocks[0] = {{{purpose.strata}}};
  std::vector<int32_t> starts = {0};
  for (const Block& block : blocks) starts.push_back(starts.back() + block.size());
  const auto read = [&](int64_t row, std::vector<Entry>& entries) {
    if (!draft.idle.empty() && draft.idle[row]) return;
    for (size_t k = 0; k < blocks.size(); ++k) blocks[k].Read(row, starts[k], entries);
  };
  const auto [aliased, complete] = FindAliased(draft.rows, starts.back(), read);
  if (!complete) {
    draft.written.warnings.emplace_back(
        "the search for aliased coefficients would take too long, so only those whose columns "
        "are all zero were left out");
  }
  std::vector<std::vector<bool>> of_blocks;
  of_blocks.reserve(blocks.size());
  for (size_t k = 0; k < blocks.size(); ++k)
    of_blocks.emplace_back(aliased.begin() + starts[k], aliased.begin() + starts[k + 1]);
  return of_blocks;
}

std::vector<Part> AxesOf(const Block& block) {
  std::vector<Part> axes(block.parts.rbegin(), block.parts.rend());
  std::erase_if(axes, [](const Part& part) { return !part.has_axis(); });
  return axes;
}

std::string SizesOf(const std::vector<Part>& axes) {
  std::vector<std::string> sizes;
  sizes.reserve(axes.size());
  for (const Part& part : axes) {
    sizes.push_back(part.variable->kind == Translation::Kind::kFactor
                        ? part.variable->Count() + (part.has_reference ? " - 1" : "")
                        : absl::StrCat(part.size()));
  }
  return axes.empty() ? "" : InBrackets(sizes);
}

// Each row's part of the table, times its numbers.
std::string TermOf(const Block& block, std::string table) {
  const std::vector<Part> axes = AxesOf(block);
  Positions references, order;
  std::vector<std::string> indices, matrices;
  for (int k = 0; k < std::ssize(axes); ++k) {
    const Variable& variable = *axes[k].variable;
    if (axes[k].has_reference) references.push_back(k);
    order.insert(variable.has_levels() ? order.begin() + std::ssize(indices) : order.end(), k);
    if (variable.has_levels()) indices.push_back(variable.Index());
    if (!variable.has_levels()) matrices.push_back(variable.name);
  }
  if (!references.empty()) {
    const bool all = references.size() == axes.size();
    table =
        absl::StrCat("with_reference(", table, all ? "" : ", axis=" + InBrackets(references), ")");
  }
  if (!std::ranges::is_sorted(order)) table = "transpose(" + table + ", " + InBrackets(order) + ")";
  if (!indices.empty()) table += InBrackets(indices);

  if (matrices.size() == 1) {
    table = indices.empty() ? matrices[0] + " @ " + table
                            : "sum(" + table + " * " + matrices[0] + ", axis=1)";
  } else if (!matrices.empty()) {
    Positions summed;
    for (size_t k = 0; k < matrices.size(); ++k) {
      std::vector<absl::string_view> subscripts(matrices.size() + 1, "None");
      subscripts[0] = subscripts[summed.emplace_back(k + 1)] = ":";
      table += " * " + matrices[k] + InBrackets(subscripts);
    }
    table = "sum(" + table + ", axis=" + InBrackets(summed) + ")";
  }
  for (const Part& part : block.parts) {
    if (!part.has_axis()) table += " * " + part.variable->name;
  }
  return table;
}

class PredictorWriter {
 public:
  PredictorWriter(const Purpose& purpose, Draft& draft)
      : purpose_(purpose), draft_(draft), script_(draft.script) {}

  LinearPredictor Run(const Design& design) {
    const std::vector<std::vector<bool>> aliased = AliasedColumns(design, purpose_, draft_);
    const bool has_intercept = !design.fixed.empty() && design.fixed[0].parts.empty();
    // Without an intercept, the other coefficients have the whole way to go.
    scale_ = has_intercept ? purpose_.scale : std::hypot(purpose_.scale, purpose_.center);
    if (has_intercept && !purpose_.hides_intercept) {
      intercept_ = script_.NewName(purpose_.prefix + "Intercept");
      terms_.push_back(intercept_);
      Announce(intercept_, {draft_.Shown("coefficients", purpose_.prefix + "(Intercept)")});
      if (!draft_.request.priors) {
        const std::string start = " <offset=" + Center() + ">";
        script_.Line("param ", intercept_, purpose_.needs_start ? start : "");
      }
    }
    for (size_t k = has_intercept; k < design.fixed.size(); ++k) Add(design.fixed[k], aliased[k]);
    const std::string at_means = has_intercept && draft_.request.priors ? CenterIntercept() : "";
    for (const Variable* offset : design.offsets) terms_.push_back(offset->name);
    for (const Design::Effects& effects : design.effects)
      std::ranges::move(WriteEffects(effects, purpose_, draft_), std::back_inserter(terms_));
    for (const std::string& group : design.aliased_intercepts) {
      draft_.written.warnings.push_back(
          absl::StrCat("a separate intercept for each ", Brief(purpose_.prefix + group),
                       " is left out, as that group's other effects include it"));
    }
    for (const std::string& group : design.shared_intercepts) {
      const std::string name = Brief(purpose_.prefix + group);
      draft_.written.warnings.push_back(absl::StrCat(
          "two sets of effects for each ", name,
          " both include an intercept, as all the levels of a factor do. The data cannot divide "
          "its variance between them, so their standard deviations and correlations are "
          "arbitrary. Put them in one term, as in (a + b | ",
          Brief(group), ")"));
    }

    const std::string line = terms_.empty() ? "0.0" : absl::StrJoin(terms_, " + ");
    return {line.size() <= 80 ? line : "(" + absl::StrJoin(terms_, "\n  + ") + ")", at_means};
  }

 private:
  std::string Center() const { return Spelled(Rounded(purpose_.center, purpose_.scale)).text; }

  static std::string PriorScale(double scale) {
    return Spelled(Rounded(2.5 * scale, 2.5 * scale)).text;
  }

  // A sampler starts within a few units of 0.
  static std::string Multiplier(double scale) {
    return scale > 0.1 && scale < 10 ? "" : "multiplier=" + Spelled(Rounded(scale, scale)).text;
  }

  void Announce(const std::string& parameter, std::vector<std::string> names) {
    draft_.written.reports.push_back({"coefficients", parameter, std::move(names)});
    if (purpose_.is_integrated) draft_.written.integrate.push_back(parameter);
  }

  void Add(const Block& block, const std::vector<bool>& aliased) {
    Positions kept, skipped;
    std::vector<std::string> names;
    for (int64_t column = 0; column < block.size(); ++column) {
      (aliased[column] ? skipped : kept).push_back(column);
      (aliased[column] ? draft_.written.aliased : names)
          .push_back(draft_.Shown("coefficients", purpose_.prefix + block.NameOf(column)));
    }
    if (kept.empty()) return script_.Line("# Aliased, and left out: ", Brief(block.Label()));

    std::string wanted = purpose_.prefix + "b";
    for (const Part& part : block.parts)
      wanted += " " + absl::StrReplaceAll(part.variable->name, {{"factor_", ""}});
    const std::string parameter = script_.NewName(wanted), sizes = SizesOf(AxesOf(block));
    Announce(parameter, std::move(names));
    const Moments moments = draft_.request.priors ? MomentsOf(block, draft_.rows) : Moments();
    const std::string multiplier = draft_.request.priors ? Multiplier(scale_ / moments.spread) : "";
    script_.Line("param ", parameter, skipped.empty() ? sizes : absl::StrCat("[", kept.size(), "]"),
                 multiplier.empty() ? "" : " <" + multiplier + ">");
    draft_.Prior(parameter, "normal(0, " + PriorScale(scale_ / moments.spread) + ")",
                 purpose_.prefix + block.Label());
    if (draft_.request.priors) AddAtMeans(block, parameter, kept, moments);

    if (skipped.empty()) return terms_.push_back(TermOf(block, parameter));
    const std::string table = script_.NewName("all_" + parameter);
    script_.Line(
        table, " = place(", parameter, ", ", sizes,
        kept.size() < skipped.size() ? ", at=" + InBrackets(kept) : ", skip=" + InBrackets(skipped),
        ")  # The aliased ones are 0.");
    terms_.push_back(TermOf(block, table));
  }

  void AddAtMeans(const Block& block, const std::string& parameter, const Positions& kept,
                  const Moments& moments) {
    if (block.has_levels()) return;
    std::vector<double> means(kept.size());
    for (size_t k = 0; k < kept.size(); ++k) means[k] = RoundedMean(moments, kept[k]);
    if (std::ranges::count(means, 0) == std::ssize(means)) return;
    at_means_.push_back(AxesOf(block).empty()
                            ? parameter + " * " + Spelled(means[0]).text
                            : "dot(ravel(" + parameter + "), " + Listed(means) + ")");
  }

  // The prior is of the predictor at the means, and that is what the sampler moves too.
  std::string CenterIntercept() {
    const std::string at_means =
        at_means_.empty() ? "" : script_.NewName(purpose_.prefix + "at_means");
    if (!at_means.empty()) script_.Line(at_means, " = ", absl::StrJoin(at_means_, " + "));
    if (intercept_.empty()) return at_means;
    const std::string multiplier = Multiplier(scale_);
    script_.Line("param ", intercept_, " <offset=", Center(),
                 at_means.empty() ? "" : " - " + at_means,
                 multiplier.empty() ? "" : ", " + multiplier, ">");
    draft_.Prior(
        at_means.empty() ? intercept_ : intercept_ + " + " + at_means,
        "normal(" + Center() + ", " + PriorScale(scale_) + ")",
        purpose_.prefix + (at_means.empty() ? "(Intercept)" : "(Intercept), at the means"));
    return at_means;
  }

  const Purpose& purpose_;
  Draft& draft_;
  Script& script_;
  double scale_ = 1;
  std::string intercept_;
  std::vector<std::string> terms_;
  std::vector<std::string> at_means_;
};

}  // namespace

LinearPredictor WritePredictor(const Design& design, const Purpose& purpose, Draft& draft) {
  return PredictorWriter(purpose, draft).Run(design);
}

}  // namespace gradport::formula
