#include "client/cli/stan_csv.h"

#include <array>
#include <charconv>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "client/cli/files/atomic_file.h"
#include "client/cli/print.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

// The columns of one array. Stan counts from 1, and its first index changes fastest.
struct StanColumns {
  Array draws;                     // Of float64.
  std::vector<int64_t> positions;  // Row-major, within one draw.
};

class StanTable {
 public:
  absl::Status Add(const std::string& name, const Array& draws) {
    StanColumns& columns = arrays_.emplace_back();
    GP_ASSIGN_OR_RETURN(columns.draws, draws.As(DType::kFloat64));
    const Shape shape(draws.shape().begin() + 2, draws.shape().end());
    const int64_t size = draws.size() / (draws.shape()[0] * draws.shape()[1]);
    for (int64_t k = 0; k < size; ++k) {
      absl::StrAppend(&header_, header_.empty() ? "" : ",", name);
      int64_t position = 0;
      int64_t rest = k;
      for (const int64_t length : shape) {
        absl::StrAppend(&header_, ".", rest % length + 1);
        position = position * length + rest % length;
        rest /= length;
      }
      columns.positions.push_back(position);
    }
    return absl::OkStatus();
  }

  // Readers split a name at commas and points, and take one that ends in __ for a statistic.
  std::string FreeName(std::string name) {
    for (char& letter : name) {
      if (static_cast<unsigned char>(letter) < 0x80 && !absl::ascii_isalnum(letter)) letter = '_';
    }
    std::string free = name;
    for (int copy = 2; free.ends_with("__") || !names_.insert(free).second; ++copy)
      free = absl::StrCat(name, "_", copy);
    return free;
  }

  const std::string& header() const { return header_; }

  // `draw` counts through all chains.
  std::string Row(int64_t draw) const {
    std::string row;
    std::array<char, 32> text = {};
    for (const auto& [draws, positions] : arrays_) {
      for (const int64_t position : positions) {
        const double value = draws.elements<double>()[draw * std::ssize(positions) + position];
        row.append(text.data(), std::to_chars(text.begin(), text.end(), value).ptr) += ',';
      }
    }
    row.back() = '\n';
    return row;
  }

 private:
  std::vector<StanColumns> arrays_;
  std::string header_;
  Names names_;
};

absl::StatusOr<StanTable> StanTableOf(const SampleResult& found) {
  const Draws& draws = found.draws;
  StanTable table;
  for (const auto& [theirs, ours] :
       {std::pair("lp__", "lp"), std::pair("accept_stat__", "acceptance_rate"),
        std::pair("stepsize__", "step_size"), std::pair("treedepth__", "tree_depth"),
        std::pair("n_leapfrog__", "n_steps"), std::pair("divergent__", "diverging"),
        std::pair("energy__", "energy")}) {
    GP_RETURN_IF_ERROR(table.Add(theirs, draws.stats.at(ours)));
  }
  for (const SampleSummary::Variable& variable : found.summary.variables) {
    const std::string& name = variable.name;
    const NamedArrays& group = draws.parameters.contains(name) ? draws.parameters : draws.outputs;
    GP_RETURN_IF_ERROR(table.Add(table.FreeName(name), group.at(name)));
  }
  for (const auto& [name, array] : draws.log_likelihood) {
    // Readers look for the name log_lik by themselves.
    const std::string suffix = draws.log_likelihood.size() == 1 ? "" : "_" + name;
    GP_RETURN_IF_ERROR(table.Add(table.FreeName("log_lik" + suffix), array));
  }
  for (const auto& [name, array] : draws.predictive)
    GP_RETURN_IF_ERROR(table.Add(table.FreeName(name + "_rep"), array));
  return table;
}

}  // namespace

absl::Status WriteStanCsv(const SampleResult& found, const SampleRequest& request,
                          const std::filesystem::path& folder) {
  GP_ASSIGN_OR_RETURN(const StanTable table, StanTableOf(found));
  const Array& step_sizes = found.draws.stats.at("step_size");
  const int64_t chains = step_sizes.shape()[0];
  const int64_t length = step_sizes.shape()[1];
  const int64_t thin = std::max<int64_t>(request.thin, 1);
  const auto path = [&](int64_t chain) {
    return folder / absl::StrCat("chain_", chain + 1, ".csv");
  };

  for (int64_t chain = 0; chain < chains; ++chain) {
    AtomicFile file(path(chain));
    file.Append(absl::StrFormat(
        "# stan_version_major = 2\n"  // Readers choose their parser by these three.
        "# stan_version_minor = 36\n"
        "# stan_version_patch = 0\n"
        "# gradport_version = %s\n"
        "# model = gradport\n"
        "# method = sample\n"
        "#   sample\n"
        "#     num_samples = %d\n"
        "#     num_warmup = %d\n"
        "#     save_warmup = 0\n"
        "#     thin = %d\n"
        "#     algorithm = hmc\n"
        "#       hmc\n"
        "#         engine = nuts\n"
        "#           nuts\n"
        "#             max_depth = %d\n"
        "#         metric = diag_e\n"
        "# id = %d\n"
        "# random\n"
        "#   seed = %d\n"
        "%s\n"
        "# Adaptation terminated\n"
        "# Step size = %.17g\n"
        "# Diagonal elements of inverse mass matrix:\n"
        "# nan\n",  // The server does not report it, but readers need the line.
        GRADPORT_VERSION, length * thin, request.warmup.value_or(1000), thin,
        request.max_tree_depth > 0 ? request.max_tree_depth : 10, chain + 1, request.seed,
        table.header(), step_sizes.elements<double>().at(chain * length)));
    for (int64_t draw = 0; draw < length; ++draw) file.Append(table.Row(chain * length + draw));
    file.Append(
        absl::StrFormat("#\n#  Elapsed Time: %.3f seconds (Total)\n#\n", found.summary.seconds));
    GP_RETURN_IF_ERROR(file.Commit());
  }
  if (Exists(path(chains))) {
    Warn(absl::StrCat(Printable(path(chains).string()),
                      " and any files after it are from an earlier run, with more chains"));
  }
  return absl::OkStatus();
}

}  // namespace gradport::client
