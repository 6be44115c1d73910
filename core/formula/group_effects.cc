// Group effects are standard normal parameters, scaled and mixed. Unlike the effects themselves,
// those have a smooth density where a deviation is 0, which suits Laplace's method and samplers.

#include <utility>

#include "absl/strings/str_join.h"
#include "core/formula/draft.h"

namespace gradport::formula {
namespace {

// One of the effects that each group has.
struct Effect {
  std::string name;
  std::string column;  // What it multiplies; nothing for the intercept.
  double scale = 1;    // A likely size.
  double center = 0;   // Of the column, where an intercept allows it to be taken away.
};

std::vector<Effect> EffectsOf(const std::vector<Block>& blocks, double unit, int64_t rows) {
  std::vector<Effect> effects;
  for (const Block& block : blocks) {
    const Moments moments = MomentsOf(block, rows);
    const bool centers = blocks[0].parts.empty() && !block.parts.empty() && !block.has_levels();
    const double scale = unit / moments.spread;
    for (int64_t column = 0; column < block.size(); ++column) {
      effects.push_back({block.NameOf(column), block.TextOf(column), Rounded(scale, scale),
                         centers ? RoundedMean(moments, column) : 0});
    }
  }
  return effects;
}

// The matrix from effects of centred and scaled columns to those of the columns as they are.
std::string ToOwnUnits(const std::vector<Effect>& effects) {
  std::vector<std::string> rows;
  for (size_t i = 0; i < effects.size(); ++i) {
    std::vector<double> row(effects.size());
    for (size_t j = 1; i == 0 && j < effects.size(); ++j)
      row[j] = Rounded(-effects[j].center * effects[j].scale, effects[0].scale);
    row[i] = effects[i].scale;
    rows.push_back(Listed(row));
  }
  return "[" + absl::StrJoin(rows, ", ") + "]";
}

class EffectsWriter {
 public:
  EffectsWriter(const Design::Effects& design, const Purpose& purpose, Draft& draft)
      : draft_(draft),
        script_(draft.script),
        groups_(*design.groups),
        group_(purpose.prefix + design.group),
        effects_(EffectsOf(design.blocks, purpose.scale, draft.rows)),
        // With (x || g), a slope stands alone beside the intercept of the same group.
        stem_(alone() && !effects_[0].column.empty() ? group_ + " " + effects_[0].name : group_),
        sd_(NewName("sd")),
        z_(NewName("z")),
        u_(NewName("u")) {}

  std::vector<std::string> Run() {
    const auto name = [](std::string* out, const Effect& effect) { *out += effect.name; };
    script_.Heading("Effects for each " + group_ + ": " + absl::StrJoin(effects_, ", ", name));
    Report report = {"group_sd", sd_};
    std::vector<std::string> terms;
    for (const Effect& effect : effects_) {
      report.names.push_back(draft_.Shown(report.section, group_ + ":" + effect.name));
      terms.push_back(absl::StrCat(u_, "[", groups_.name,
                                   alone() ? "" : absl::StrCat(", ", terms.size()),
                                   effect.column.empty() ? "]" : "] * ", effect.column));
    }
    draft_.written.reports.push_back(std::move(report));
    if (!draft_.request.priors) draft_.written.integrate.push_back(z_);
    alone() ? WriteAlone() : WriteCorrelated();
    return terms;
  }

 private:
  bool alone() const { return effects_.size() == 1; }
  std::string NewName(const std::string& role) { return script_.NewName(role + " " + stem_); }

  void WriteAlone() {
    const double scale = 2.5 * effects_[0].scale;
    script_.Line("param ", sd_, " <lower=0>, ", z_, "[", groups_.Count(), "]");
    draft_.Prior(sd_, "student_t(3, 0, " + Spelled(Rounded(scale, scale)).text + ")",
                 "the standard deviation of " + group_ + ":" + effects_[0].name);
    script_.Line(z_, " ~ std_normal()");
    script_.Line("output ", u_, " = ", sd_, " * ", z_);
  }

  // In the columns' own units, a fit may stop at a deviation of 0 or a correlation of 1 although
  // there are better values.
  void WriteCorrelated() {
    const size_t count = effects_.size();
    const std::string size = absl::StrCat(count), tau = NewName("tau"), factor = NewName("L");
    const std::string root = NewName("root"), correlation = NewName("correlation");
    script_.Line("# ", tau, " and ", factor, " are for centred and scaled columns.");
    script_.Line("param ", tau, "[", size, "] <lower=0>, ", factor, "[", size, ", ", size,
                 "] <cholesky_corr>, ", z_, "[", groups_.Count(), ", ", size, "]");
    draft_.Prior(tau, "student_t(3, 0, 2.5)",
                 "standard deviations, with centred and scaled columns, for " + group_);
    draft_.Prior(factor, "lkj_corr_cholesky(1)", "correlations for " + group_);
    script_.Line(z_, " ~ std_normal()");
    script_.Line(root, " = ", ToOwnUnits(effects_), " @ diag(", tau, ") @ ", factor);
    script_.Line("output ", u_, " = ", z_, " @ ", root, ".T");
    script_.Line("output ", sd_, " = norm(", root, ", axis=1)");
    script_.Line("output ", correlation, " = ", root, " @ ", root, ".T / outer(", sd_, ", ", sd_,
                 ")");

    Report report = {"group_correlation", correlation, std::vector<std::string>(count * count)};
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < i; ++j) {
        report.names[i * count + j] =
            draft_.Shown(report.section, group_ + ":" + effects_[j].name + "," + effects_[i].name);
      }
    }
    draft_.written.reports.push_back(std::move(report));
  }

  Draft& draft_;
  Script& script_;
  const Variable& groups_;
  const std::string group_;
  const std::vector<Effect> effects_;
  const std::string stem_;  // Of the names in the model.
  const std::string sd_, z_, u_;
};

}  // namespace

std::vector<std::string> WriteEffects(const Design::Effects& effects, const Purpose& purpose,
                                      Draft& draft) {
  return EffectsWriter(effects, purpose, draft).Run();
}

}  // namespace gradport::formula
