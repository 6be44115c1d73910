// Group effects are standard normal parameters, scaled and mixed. Unlike the effects themselves,
// those have a smooth density where a deviation is 0, which suits Laplace's method and samplers.

#include <utility>

#include "absl/strings/str_join.h"
#include "core/formula/draft.h"

namespace gradport::formula {

std::vector<std::string> WriteEffects(const Design::Effects& effects, const Purpose& purpose,
                                      Draft& draft) {
  std::vector<std::string> names, columns;
  std::vector<double> scales;
  for (const Block& block : effects.blocks) {
    const double spread = draft.request.priors ? MomentsOf(block, draft.rows).spread : 1;
    const double scale = 2.5 * purpose.scale / spread;
    for (int64_t column = 0; column < block.size(); ++column) {
      names.push_back(block.NameOf(column));
      columns.push_back(block.TextOf(column));
      scales.push_back(Rounded(scale, scale));
    }
  }
  const size_t count = names.size();
  const std::string group = purpose.prefix + effects.group;
  // With (x || g), a slope stands alone beside the intercept of the same group.
  const std::string stem = count == 1 && !columns[0].empty() ? group + " " + names[0] : group;

  Script& script = draft.script;
  const std::string sd = script.NewName("sd " + stem), z = script.NewName("z " + stem);
  const std::string u = script.NewName("u " + stem), groups = effects.groups->Count();
  script.Heading(absl::StrCat("Effects for each ", group, ": ", absl::StrJoin(names, ", ")));
  draft.written.reports.push_back({"group_sd", sd});
  for (const std::string& name : names)
    draft.written.reports.back().names.push_back(draft.Shown("group_sd", group + ":" + name));
  if (!draft.request.priors) draft.written.integrate.push_back(z);

  const std::string size = absl::StrCat(count),
                    factor = count > 1 ? script.NewName("L " + stem) : "";
  if (count == 1) {
    script.Line("param ", sd, " <lower=0>, ", z, "[", groups, "]");
  } else {
    script.Line("param ", sd, "[", size, "] <lower=0>, ", z, "[", groups, ", ", size, "]");
    script.Line("param ", factor, "[", size, ", ", size, "] <cholesky_corr>");
    draft.Prior(factor, "lkj_corr_cholesky(1)", "correlations for " + group);
  }
  draft.Prior(sd,
              "student_t(3, 0, " + (count == 1 ? Spelled(scales[0]).text : Listed(scales)) + ")",
              "standard deviations for " + group);
  script.Line(z, " ~ std_normal()");
  script.Line("output ", u, " = ", sd, " * ", count == 1 ? z : "(" + z + " @ " + factor + ".T)");

  if (count > 1) {
    Report report = {"group_correlation", script.NewName("correlation " + stem)};
    script.Line("output ", report.array, " = ", factor, " @ ", factor, ".T");
    report.names.resize(count * count);
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < i; ++j) {
        report.names[i * count + j] =
            draft.Shown(report.section, group + ":" + names[j] + "," + names[i]);
      }
    }
    draft.written.reports.push_back(std::move(report));
  }

  std::vector<std::string> terms(count);
  for (size_t k = 0; k < count; ++k) {
    terms[k] = absl::StrCat(u, "[", effects.groups->name, count == 1 ? "" : absl::StrCat(", ", k),
                            columns[k].empty() ? "]" : "] * ", columns[k]);
  }
  return terms;
}

}  // namespace gradport::formula
