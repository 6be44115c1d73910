#include "core/inference/sampling/summary.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/interrupt.h"
#include "core/base/status.h"

namespace gradport::sampling {
namespace {

// The file's first columns. The parameters' elements follow, and then the outputs'.
enum StatColumn : uint8_t { kLp, kEnergy, kDiverging, kTreeDepth };
constexpr std::array kStoredStats = {"lp", "energy", "diverging", "tree_depth"};

double ScalarsOf(const Layout& layout) {
  return CountElements(layout.parameters) + CountElements(layout.outputs);
}

double FileBytes(const Layout& layout, int chains, double length) {
  return sizeof(double) * (kStoredStats.size() + ScalarsOf(layout)) * chains * length;
}

absl::Status CheckRoom(const Layout& layout, int chains, double length,
                       const SampleLimits& limits) {
  GP_RETURN_IF_ERROR(limits.message_bytes.Check(
      sizeof(Statistics) * ScalarsOf(layout),
      "bytes in the summary (keep fewer parameters, or ask for fewer outputs)"));
  GP_RETURN_IF_ERROR(limits.disk.Check(FileBytes(layout, chains, length),
                                       "bytes of draws (thin them, or keep fewer parameters)"));
  return limits.memory.Check(length * chains * Diagnostics::kBytesPerDraw,
                             "bytes of memory for the summary (thin the draws)");
}

absl::Status CheckShape(const std::string& name, const HostArray& array, int64_t count,
                        const Shape& shape) {
  const Shape needed = Joined({count}, shape);
  if (array.type.shape == needed && !IsComplex(array.type.dtype)) return absl::OkStatus();
  return Invalid("the draws of `", name, "` are ", ToString(array.type),
                 ", but must be real, with shape ", ToString(needed));
}

absl::Status CheckArrays(const Arrays& arrays, const std::vector<Variable>& variables,
                         int64_t count) {
  for (const auto& [name, type] : variables) {
    if (!arrays.contains(name)) return Invalid("some draws lack `", name, "`");
    GP_RETURN_IF_ERROR(CheckShape(name, arrays.at(name), count, type.shape));
  }
  if (arrays.size() == variables.size()) return absl::OkStatus();
  return Invalid("some draws have more arrays than the first");
}

// `column` has one chain after another.
void MarkMoved(absl::Span<const double> column, std::vector<bool>& moved) {
  const size_t length = column.size() / moved.size();
  for (size_t chain = 0; chain < moved.size(); ++chain) {
    const absl::Span<const double> own = column.subspan(chain * length, length);
    const auto differs = [&](double value) { return std::abs(value - own[0]) > 0; };
    moved[chain] = moved[chain] || std::ranges::any_of(own, differs);
  }
}

}  // namespace

absl::StatusOr<Summarizer> Summarizer::Create(Layout layout, const Settings& settings,
                                              const SampleLimits& limits, int64_t expected_length) {
  const auto length = static_cast<double>(expected_length);
  GP_RETURN_IF_ERROR(CheckRoom(layout, settings.chains, length, limits));
  const int64_t columns = std::ssize(kStoredStats) + static_cast<int64_t>(ScalarsOf(layout));
  GP_ASSIGN_OR_RETURN(DrawFile file, DrawFile::Create(settings.chains, columns,
                                                      FileBytes(layout, settings.chains, length)));
  return Summarizer(std::move(layout), settings, limits, std::move(file));
}

absl::Status Summarizer::Check(const Draws& draws) const {
  if (draws.chain < 0 || draws.chain >= settings_.chains) {
    return Invalid("there is no chain ", draws.chain, " of ", settings_.chains,
                   "; they count from 0");
  }
  if (draws.count < 0) return Invalid("the count of draws must not be negative");
  if (draws.first != lengths_[draws.chain]) {
    return Invalid("the next draw of chain ", draws.chain, " is ", lengths_[draws.chain], ", not ",
                   draws.first);
  }
  GP_RETURN_IF_ERROR(CheckArrays(draws.parameters, layout_.parameters, draws.count));
  GP_RETURN_IF_ERROR(CheckArrays(draws.outputs, layout_.outputs, draws.count));
  for (const auto& [name, array] : draws.stats) {
    GP_RETURN_IF_ERROR(CheckShape(name, array, draws.count, {}));
  }
  return CheckRoom(layout_, settings_.chains,
                   static_cast<double>(draws.first) + static_cast<double>(draws.count), limits_);
}

absl::Status Summarizer::Add(const Draws& draws) {
  GP_RETURN_IF_ERROR(Check(draws));
  std::vector<double> row;
  for (int64_t draw = 0; draw < draws.count; ++draw) {
    GP_RETURN_IF_ERROR(InterruptScope::Check());
    row.clear();
    for (const char* name : kStoredStats) {
      const auto stat = draws.stats.find(name);
      row.push_back(stat == draws.stats.end() ? NAN : stat->second.DoubleAt(draw));
    }
    AppendDraw(layout_.parameters, draws.parameters, draw, row);
    AppendDraw(layout_.outputs, draws.outputs, draw, row);
    GP_RETURN_IF_ERROR(file_.Write(draws.chain, lengths_[draws.chain]++, row));
  }
  return absl::OkStatus();
}

absl::Status Summarizer::SummarizeStats(Summary& summary, std::vector<bool>& moved) const {
  GP_ASSIGN_OR_RETURN(const std::vector<double> table,
                      file_.Read(0, kStoredStats.size(), summary.length));
  const auto column = [&](StatColumn stat) {
    return absl::MakeConstSpan(table).subspan(stat * summary.transitions, summary.transitions);
  };
  MarkMoved(column(kLp), moved);
  for (int chain = 0; chain < settings_.chains; ++chain) {
    summary.e_bfmi.push_back(
        EnergyBfmi(column(kEnergy).subspan(chain * summary.length, summary.length)));
  }
  summary.divergences = std::ranges::count(column(kDiverging), 1.0);
  summary.at_max_tree_depth = std::ranges::count_if(
      column(kTreeDepth), [&](double depth) { return depth >= settings_.max_tree_depth; });
  return absl::OkStatus();
}

absl::StatusOr<Summary> Summarizer::Finish() const {
  constexpr int64_t kNumbersAtOnce = 1 << 20;
  constexpr int64_t kLongEnoughToBeStuck = 10;
  const int64_t length = std::ranges::min(lengths_);
  const int64_t draws = length * settings_.chains;
  Summary summary = {.length = length, .transitions = draws};
  std::vector<bool> moved(settings_.chains);
  GP_RETURN_IF_ERROR(SummarizeStats(summary, moved));

  const Diagnostics diagnostics(settings_.chains, length);
  const int64_t step = CeilDiv(kNumbersAtOnce, draws + 1);
  int64_t first_column = kStoredStats.size();
  for (const auto* variables : {&layout_.parameters, &layout_.outputs}) {
    for (const auto& [name, type] : *variables) {
      Summary::Entry entry = {name, type.shape, variables == &layout_.parameters};
      for (int64_t left = Elements(type.shape); left > 0; left -= step) {
        const int64_t columns = std::min(left, step);
        GP_ASSIGN_OR_RETURN(const auto table, file_.Read(first_column, columns, length));
        first_column += columns;
        for (int64_t k = 0; k < columns; ++k) {
          GP_RETURN_IF_ERROR(InterruptScope::Check());
          const auto column = absl::MakeConstSpan(table).subspan(k * draws, draws);
          entry.elements.push_back(diagnostics.Of(column));
          MarkMoved(column, moved);
        }
      }
      summary.entries.push_back(std::move(entry));
    }
  }
  for (int chain = 0; chain < settings_.chains && length >= kLongEnoughToBeStuck; ++chain) {
    if (!moved[chain]) summary.stuck_chains.push_back(chain);
  }
  return summary;
}

}  // namespace gradport::sampling
