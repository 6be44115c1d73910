#include "core/laplace/structure.h"

#include <algorithm>
#include <set>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "core/autodiff/autodiff.h"
#include "core/base/interrupt.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/graph/scalar_ops.h"
#include "core/graph/traverse.h"
#include "core/laplace/cells.h"
#include "core/laplace/dependence.h"
#include "core/laplace/row_hessian.h"

namespace gradport::laplace {
namespace {

using Values = std::vector<Value>;

const std::string& NameOf(Value effect) { return effect->as<InputInfo>().name; }

// "`u`, `v`"
std::string NamesUnder(Value node, absl::Span<const Value> effects) {
  std::vector<std::string> names;
  for (const Value below : TopologicalOrder({node})) {
    if (absl::c_linear_search(effects, below)) names.push_back(NameOf(below));
  }
  return absl::StrCat("`", absl::StrJoin(names, "`, `"), "`");
}

std::string LineOf(Value node) {
  return node->line > 0 ? absl::StrCat("line ", node->line, ": ") : "";
}

class Assembler {
 public:
  Assembler(absl::Span<const Value> effects, Tables& tables, int64_t most_terms)
      : effects_(effects), tables_(tables), most_terms_(most_terms) {
    for (const Value effect : effects) {
      offsets_[effect] = static_cast<int32_t>(out_.pattern.size());
      const int64_t groups = effect.rank() == 0 ? 1 : std::ranges::max(effect.shape());
      out_.pattern.parts.push_back(
          {NameOf(effect), effect.elements(),
           std::max<int64_t>(effect.elements() / std::max<int64_t>(groups, 1), 1)});
    }
  }

  Structure Run(Value target, Value outside) && {
    Graph& graph = target.graph();
    const Values terms = CurvedTerms(target, Dependence({target}, effects_));
    Values inputs = terms;
    inputs.insert(inputs.end(), effects_.begin(), effects_.end());
    const Values weights = Vjp({target}, {Scalar(graph, 1)}, inputs);
    for (size_t k = 0; k < effects_.size(); ++k)
      out_.shares.push_back(Chain(weights[terms.size() + k], effects_[k]));

    for (size_t k = 0; k < terms.size(); ++k) {
      ThrowIfError(InterruptScope::Check());
      const OnBehalfOf origin(terms[k]);
      Add(terms[k], weights[k]);
    }
    out_.target = Replace({target}, before_, after_)[0];
    if (outside) out_.outside = Replace({outside}, before_, after_)[0];
    for (const Value effect : effects_) {
      if (effect.elements() == 0 || curved_.contains(NameOf(effect))) continue;
      Refuse("`", NameOf(effect), "` cannot be integrated out: the target has no curvature in it, ",
             "so its Hessian is not definite");
    }
    return std::move(out_);
  }

 private:
  void Add(Value original, Value weight) {
    const TappedTerm term = WithTaps(original, weight, effects_, tables_);
    CellFinder cells(term, tables_);
    Values inputs, values;
    for (size_t k = 0; k < term.taps.size(); ++k) {
      inputs.push_back(term.taps[k].input);
      values.push_back(cells.ReadingOf(k).value);
    }
    Values found = {term.value};
    for (const RowBlock& block : RowHessian(term)) {
      found.push_back(AddBlock(term, block, cells, original));
    }
    found = Replace(found, inputs, values);
    out_.blocks.insert(out_.blocks.end(), found.begin() + 1, found.end());

    if (inputs.size() != 1 || term.WidthOf(inputs[0]) != 1) out_.shares.clear();
    if (!out_.shares.empty()) {
      // The transpose of reading an element is adding to it.
      const Value rows = Reshape(Chain(term.weight, found[0]), values[0].shape());
      const Values shares = Vjp(values, {rows}, effects_);
      for (size_t k = 0; k < shares.size(); ++k) out_.shares[k] = out_.shares[k] + shares[k];
    }
    if (term.rows.empty()) return;
    before_.push_back(original);
    after_.push_back(Reshape(found[0], original.shape()));
    std::ranges::copy(term.before, std::back_inserter(before_));
    std::ranges::copy(Replace(term.after, inputs, values), std::back_inserter(after_));
  }

  Value AddBlock(const TappedTerm& term, const RowBlock& block, CellFinder& cells, Value original) {
    const Reading &a = cells.ReadingOf(block.first), &b = cells.ReadingOf(block.second);
    const Tap &first = term.taps[block.first], &second = term.taps[block.second];
    const Grid grid = cells.Common(a.grid, b.grid);
    const int64_t height = term.WidthOf(first.input), width = term.WidthOf(second.input);
    Shape shape = term.rows;
    for (const int64_t size : {height, width}) {
      if (size > 1) shape.push_back(size);
    }
    const Value sums = SumInCells(Reshape(block.value, shape), grid);

    auto& [parts, rows, columns] = out_.pattern;
    if (sums.elements() > most_terms_ - std::ssize(rows)) {
      throw GraphError{absl::ResourceExhaustedError(absl::StrCat(
          LineOf(original), "the Hessian in ", NamesUnder(original, effects_), " has more than ",
          most_terms_, " entries, which is too many to integrate out",
          term.rows.empty() ? "; this term ties every element to every other" : ""))};
    }
    const std::vector<int64_t> in_a = CellsIn(a, grid), in_b = CellsIn(b, grid);
    const int32_t row_offset = offsets_.at(first.effect),
                  column_offset = offsets_.at(second.effect);
    for (size_t cell = 0; cell < in_a.size(); ++cell) {
      for (int64_t i = 0; i < height; ++i) {
        for (int64_t j = 0; j < width; ++j) {
          rows.push_back(row_offset + a.positions[in_a[cell] * height + i]);
          columns.push_back(column_offset + b.positions[in_b[cell] * width + j]);
        }
      }
    }
    curved_.insert({NameOf(first.effect), NameOf(second.effect)});
    // A block off the diagonal stands for its transpose too.
    return sums * (block.first == block.second ? -1.0 : -2.0);
  }

  const absl::Span<const Value> effects_;
  Tables& tables_;
  const int64_t most_terms_;
  absl::flat_hash_map<Value, int32_t> offsets_;
  std::set<std::string> curved_;
  Values before_, after_;  // Nodes of the target, and what stands for them.
  Structure out_;
};

}  // namespace

Structure StructureOf(Value target, Value outside, absl::Span<const Value> effects, Tables& tables,
                      int64_t most_terms) {
  return Assembler(effects, tables, most_terms).Run(target, outside);
}

std::vector<std::string> CheckSmooth(Value target, absl::Span<const Value> effects) {
  const Dependence dependence({target}, effects);
  // Pieces that a `where` joins may well join smoothly, as the library's own do.
  const auto is_one_piece = [&](Value node) {
    return !IsMap(node, "stop_gradient") &&
           (!IsMap(node, "where") || !dependence.Varies(node->operands[0]));
  };
  std::set<std::string> warnings;
  for (const Value node : dependence.Reaching(target, is_one_piece)) {
    if (!IsMap(node, "abs") && !IsMap(node, "maximum") && !IsMap(node, "minimum")) continue;
    if (std::ranges::none_of(node->operands, [&](Value x) { return dependence.IsAffine(x); }))
      continue;
    const std::string names = NamesUnder(node, effects);
    if (IsMap(node, "abs")) {
      Refuse(LineOf(node), names, " cannot be integrated out: the target has a kink there, as ",
             "abs and double_exponential do, and the approximation needs it smooth");
    }
    warnings.insert(absl::StrCat(LineOf(node), "the target has a kink in ", names,
                                 ", so the approximation holds only if the modes are far from it"));
  }
  return {warnings.begin(), warnings.end()};
}

}  // namespace gradport::laplace
