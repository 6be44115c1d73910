#include "core/formula/design.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "core/base/interrupt.h"
#include "core/language/quoting.h"

namespace gradport::formula {
namespace {

constexpr int64_t kMaxColumns = 1 << 21;
constexpr int64_t kMaxEffectsInGroup = 100;

// R's rule of marginality: a factor can spare a level where the term without it is empty, or is
// part of an earlier one.
bool IsCovered(const ExprPtr& factor, const Term& term, absl::Span<const Term> earlier) {
  const auto covers = [&](const Term& other) {
    return std::ranges::all_of(term, [&](const ExprPtr& variable) {
      return variable == factor || std::ranges::count(other, variable) > 0;
    });
  };
  return term.size() == 1 || std::ranges::any_of(earlier, covers);
}

std::vector<Block> BlocksOf(const Terms& terms, int64_t most_columns, Variables& variables) {
  std::vector<Block> blocks(terms.intercept ? 1 : 0);
  bool has_constant = terms.intercept;
  double columns = terms.intercept;
  for (size_t k = 0; k < terms.terms.size(); ++k) {
    ThrowIfError(InterruptScope::Check());
    const Term& term = terms.terms[k];
    Block& block = blocks.emplace_back();
    double size = 1;
    for (const ExprPtr& expr : term) {
      Part& part = block.parts.emplace_back(Part{&variables.Of(expr)});
      if (part.variable->has_levels()) {
        if (part.variable->labels.size() < 2) {
          RefuseIn(*expr, "a factor needs two levels, but every row in use has ",
                   QuoteBriefly(part.variable->labels[0]));
        }
        // With no intercept, the first factor keeps all its levels.
        part.has_reference = std::exchange(has_constant, true) &&
                             IsCovered(expr, term, absl::MakeSpan(terms.terms).first(k));
      }
      size *= static_cast<double>(part.size());
    }
    columns += size;
    if (columns > static_cast<double>(most_columns)) {
      Refuse("with ", Brief(block.Label()), " there are ", columns, " coefficients",
             most_columns == kMaxColumns ? "" : " for each group", ", and the most is ",
             most_columns);
    }
  }
  return blocks;
}

// Whether the columns add up to 1 in each row, as the intercept's does, or a whole factor's.
bool AddsToOne(const Block& block) {
  return std::ranges::all_of(block.parts, [](const Part& part) {
    return part.variable->has_levels() && !part.has_reference;
  });
}

// The covariance of effects that can add the same to each row takes in an intercept's variance.
void LeaveOutAliasedIntercepts(Design& design) {
  std::vector<Design::Effects>& all = design.effects;
  for (size_t k = all.size(); k-- > 0;) {
    const Design::Effects& lone = all[k];
    const auto covers = [&](const Design::Effects& other) {
      return &other != &lone && other.groups == lone.groups &&
             std::ranges::any_of(other.blocks, AddsToOne);
    };
    if (lone.blocks.size() > 1 || !lone.blocks[0].parts.empty()) continue;
    if (std::ranges::none_of(all, covers)) continue;
    design.aliased_intercepts.push_back(lone.group);
    all.erase(all.begin() + static_cast<int64_t>(k));
  }
}

void FindSharedIntercepts(Design& design) {
  absl::flat_hash_map<const Variable*, int> intercepts;
  for (const Design::Effects& effects : design.effects) {
    if (std::ranges::any_of(effects.blocks, AddsToOne) && ++intercepts[effects.groups] == 2)
      design.shared_intercepts.push_back(effects.group);
  }
}

}  // namespace

int64_t Block::size() const {
  int64_t size = 1;
  for (const Part& part : parts) size *= part.size();
  return size;
}

bool Block::has_levels() const {
  return std::ranges::any_of(parts, [](const Part& part) { return part.variable->has_levels(); });
}

std::string Block::Label() const {
  const auto label = [](std::string* out, const Part& part) { *out += part.variable->label; };
  return parts.empty() ? "(Intercept)" : absl::StrJoin(parts, ":", label);
}

std::string Block::NameOf(int64_t column) const {
  std::string name;
  for (const Part& part : parts) {
    const Variable& variable = *part.variable;
    absl::StrAppend(&name, name.empty() ? "" : ":", variable.label);
    if (variable.labels.size() > 1)
      name += variable.labels[column % part.size() + part.has_reference];
    column /= part.size();
  }
  return parts.empty() ? Label() : name;
}

std::string Block::TextOf(int64_t column) const {
  std::vector<std::string> factors;
  for (const Part& part : parts) {
    const Variable& variable = *part.variable;
    const int64_t position = column % part.size() + part.has_reference;
    column /= part.size();
    if (variable.kind == Translation::Kind::kFactor) {
      const bool is_text = !variable.column.empty();
      factors.push_back(absl::StrCat(
          "(", variable.name,
          " == ", is_text ? variable.literals[position] : absl::StrCat(position), ")"));
    } else if (variable.kind == Translation::Kind::kMatrix) {
      factors.push_back(absl::StrCat(variable.name, "[:, ", position, "]"));
    } else {
      factors.push_back((variable.has_levels() && position == 0 ? "~" : "") + variable.name);
    }
  }
  return absl::StrJoin(factors, " * ");
}

void Block::Read(int64_t row, int32_t first, std::vector<Entry>& entries) const {
  const size_t start = entries.size();
  entries.push_back({first, 1});
  int32_t stride = 1;
  for (const Part& part : parts) {
    const Variable& variable = *part.variable;
    const int32_t width = part.size();
    const size_t end = entries.size();
    if (variable.has_levels()) {
      const int32_t position = variable.codes[row] - part.has_reference;
      if (position < 0) return entries.resize(start);
      for (size_t k = start; k < end; ++k) entries[k].column += position * stride;
    } else {
      for (size_t k = start; k < end; ++k) {
        const auto [column, value] = entries[k];
        entries[k].value *= variable.numbers.DoubleAt(row * width);
        for (int32_t j = 1; j < width; ++j)
          entries.push_back(
              {column + j * stride, value * variable.numbers.DoubleAt(row * width + j)});
      }
    }
    stride *= width;
  }
}

Moments MomentsOf(const Block& block, int64_t rows) {
  constexpr int64_t kSampleSize = 100'000;
  Block numbers = block;
  std::erase_if(numbers.parts, [](const Part& part) { return part.variable->has_levels(); });
  Moments moments = {.means = std::vector<double>(numbers.size())};
  std::vector<double> squares(numbers.size());
  std::vector<Entry> entries;
  double count = 0;
  for (int64_t row = 0; row < rows; row += (rows / kSampleSize) | 1) {
    if (static_cast<int64_t>(count++) % 1024 == 0) ThrowIfError(InterruptScope::Check());
    entries.clear();
    numbers.Read(row, 0, entries);
    for (const auto& [column, value] : entries) {
      const double gap = value - moments.means[column];
      moments.means[column] += gap / count;
      squares[column] += gap * (value - moments.means[column]);
    }
  }
  std::erase_if(squares, [](double sum) { return !std::isnormal(sum); });
  if (!squares.empty()) moments.spread = std::sqrt(std::ranges::min(squares) / (count - 1));
  return moments;
}

Design DesignOf(const Predictor& predictor, Variables& variables) {
  Design design = {.fixed = BlocksOf(predictor.fixed, kMaxColumns, variables)};
  for (const auto& [group, factors, effects] : predictor.groups) {
    const Variable& groups = variables.Factor(factors);
    if (groups.labels.size() < 2)
      Refuse(Brief(group), ": group effects need two groups, but the rows in use have one");
    design.effects.push_back({group, &groups, BlocksOf(effects, kMaxEffectsInGroup, variables)});
  }
  LeaveOutAliasedIntercepts(design);
  FindSharedIntercepts(design);
  for (const ExprPtr& offset : predictor.offsets)
    design.offsets.push_back(&variables.Numbers(offset));
  return design;
}

}  // namespace gradport::formula
