// The job that samples a posterior. An item is one kept draw of every chain.

#include <algorithm>
#include <bit>
#include <utility>

#include "absl/algorithm/container.h"
#include "core/base/status.h"
#include "server/jobs/columns.h"
#include "server/jobs/results.h"
#include "server/jobs/work.h"
#include "server/wire/sample.h"

namespace gradport::jobs {
namespace {

using sampling::Draws;
using sampling::Layout;

// The results that hold several arrays side by side.
struct DrawnResult {
  const char* name;
  std::vector<sampling::Variable> Layout::*variables;
  sampling::Arrays Draws::*arrays;
};
constexpr DrawnResult kDrawnResults[] = {
    {"draws", &Layout::parameters, &Draws::parameters},
    {"outputs", &Layout::outputs, &Draws::outputs},
    {"log_likelihood", &Layout::log_likelihood, &Draws::log_likelihood},
    {"predictive", &Layout::predictive, &Draws::predictive}};

v1::DType WireDType(const ArrayType& type) {
  v1::Array message;
  WriteType(type, message);
  return message.dtype();
}

class Samples final : public Work {
 public:
  Samples(const v1::JobRequest& request, ArrayFiles& files, const Tenant& owner)
      : Work(request, files, owner) {}

  absl::StatusOr<Chunk> Run(int64_t first, int64_t count, int64_t /*chunk_size*/) final {
    sampling::Chains& chains = sampler_->chains();
    if (!started_ || chains[0].kept().first > first) GP_RETURN_IF_ERROR(sampler_->Start());
    started_ = true;
    // Thinning may drop the last draws, but their divergences still count.
    const bool is_last = first + count == outline_.all_items();
    // A pause comes only after the slowest chain has ended an iteration, so that a job gains from
    // every turn, however long its trajectories are.
    for (const int64_t slowest = chains.slowest();
         !Holds(first, count) || (is_last && !chains.finished());) {
      if (chains.slowest() > slowest) return Chunk{.paused = true};
      GP_RETURN_IF_ERROR(chains.Tick());
    }

    Chunk chunk = {.repeatable = sampler_->target().repeatable()};
    for (const auto& [name, row] : outline_.results())
      chunk.rows[name].resize(count * RowBytes(row));
    for (int chain = 0; chain < options_.settings.chains; ++chain) {
      GP_RETURN_IF_ERROR(sampler_->Take(chain, count, [&](const Draws& draws) {
        Place(draws, first, chunk);
        return absl::OkStatus();
      }));
    }
    return chunk;
  }

  std::string Checkpoint() final { return sampler_->chains().Checkpoint(); }
  void Resume(absl::string_view checkpoint) final {
    started_ = sampler_->chains().Resume(checkpoint);
  }
  double checkpoint_bytes() const final {
    const sampling::Target& target = sampler_->target();
    return sampling::Chains::Bytes(options_.settings, target.size(), target.modes_size());
  }

  void Annotate(v1::Job& job) final {
    const sampling::Chains& chains = sampler_->chains();
    v1::Job::Sampling& noted = *job.mutable_sampling();
    for (const std::string& warning : chains.warnings()) {
      if (!absl::c_linear_search(noted.warnings(), warning)) noted.add_warnings(warning);
    }
    if (!chains.finished()) return;
    noted.set_divergences(chains.total().divergences);
    noted.set_at_max_tree_depth(chains.total().at_max_tree_depth);
  }

 private:
  const Layout& layout() const { return sampler_->generator().layout(); }

  absl::Status Prepare() final {
    const v1::SampleRequest& request = request_.sample();
    if (!request.model().empty() || !request.quantities().new_rows().empty() || request.numbers()) {
      return Invalid("a job that samples has no model handle, new_rows or numbers");
    }
    if (request_.shards() > 1) {
      return Invalid("a job that samples has no shards. For more chains, run one for each seed");
    }
    GP_ASSIGN_OR_RETURN(options_, ReadSampleOptions(request, owner_.limits));
    GP_RETURN_IF_ERROR(Compile());
    ApplyReports(request.reports(), model_->source(), options_);
    AddReports(request.reports(), outline_);
    GP_ASSIGN_OR_RETURN(options_.start, LoadNamed(request.start()));
    GP_ASSIGN_OR_RETURN(options_.inputs, LoadNamed(request.inputs()));
    if (request.has_chain_starts()) {
      GP_ASSIGN_OR_RETURN(options_.chain_starts, files_.Read(request.chain_starts(), owner_));
    }
    GP_ASSIGN_OR_RETURN(sampler_, sampling::Sampler::Create(model_, options_));
    GP_RETURN_IF_ERROR(sampler_->GivenStarts().status());

    constexpr double kBytesInChunk = 16 << 20;
    const double item_bytes =
        sizeof(double) * (sampler_->generator().elements() + 1) * options_.settings.chains;
    GP_RETURN_IF_ERROR(options_.limits.memory.Check(item_bytes, "bytes in one draw of all chains"));
    for (const std::string& warning : sampler_->Warnings()) outline_.add_warnings(warning);
    outline_.set_kind("sample");
    outline_.set_all_items(options_.settings.kept());
    outline_.set_chunk_size(std::bit_floor(static_cast<uint64_t>(
        std::clamp<double>(kBytesInChunk / item_bytes, 1, sampling::Chains::kLeastBacklog))));
    DescribeResults();
    return absl::OkStatus();
  }

  void DescribeResults() {
    const int64_t chains = options_.settings.chains;
    for (const DrawnResult& result : kDrawnResults) {
      const auto columns = static_cast<int64_t>(CountElements(layout().*result.variables));
      if (columns > 0) AddResult(result.name, {DType::kFloat64, {chains, columns}});
    }
    for (const auto& [name, none] : sampling::StatsOf({})) {
      AddResult(name, {none.type.dtype, {chains}});
    }
    if (options_.flat) AddResult("flat", {DType::kFloat64, {chains, model_->flat_size()}});

    auto& parameters = *outline_.mutable_parameters();
    const auto is_dropped = [&](const v1::ModelInfo::Parameter& parameter) {
      return std::ranges::count(layout().parameters, parameter.name(), &sampling::Variable::name) ==
             0;
    };
    parameters.erase(std::remove_if(parameters.begin(), parameters.end(), is_dropped),
                     parameters.end());

    v1::Job::Sampling& noted = *outline_.mutable_sampling();
    noted.set_seed(options_.settings.seed);
    v1::ModelInfo info;
    if (!layout().outputs.empty()) WriteArrays(*model_, owner_, info);
    for (const auto& [name, type] : layout().outputs) {
      AddColumns(name, type.shape, info, *outline_.mutable_outputs());
      noted.add_output_dtypes(WireDType(type));
    }
    const bool predictive = options_.quantities.predictive;
    for (const auto& [name, type] : predictive ? layout().predictive : layout().log_likelihood) {
      AddColumns(name, type.shape, {}, *outline_.mutable_observations());
      if (predictive) noted.add_predictive_dtypes(WireDType(type));
    }
  }

  // Whether every chain holds these draws. It drops earlier ones, which were made again because
  // the checkpoint was older than the results.
  bool Holds(int64_t first, int64_t count) {
    bool all = true;
    for (int number = 0; number < options_.settings.chains; ++number) {
      sampling::Chain& chain = sampler_->chains()[number];
      const sampling::Kept& kept = chain.kept();
      if (kept.first < first) chain.Take(std::min(first - kept.first, kept.count()));
      all = all && kept.first + kept.count() >= first + count;
    }
    return all;
  }

  // `chunk` has its full size, and begins with item `first`.
  void Place(const Draws& draws, int64_t first, Chunk& chunk) const {
    std::vector<double> row;
    for (int64_t draw = 0; draw < draws.count; ++draw) {
      const int64_t place = (draws.first + draw - first) * options_.settings.chains + draws.chain;
      const auto put = [&](const std::string& name, absl::string_view bytes) {
        if (!bytes.empty()) bytes.copy(&chunk.rows.at(name)[place * bytes.size()], bytes.size());
      };
      const auto own_part = [&](const HostArray& array) {
        const size_t size = array.bytes.size() / draws.count;
        return absl::string_view(array.bytes).substr(draw * size, size);
      };
      for (const DrawnResult& result : kDrawnResults) {
        row.clear();
        AppendDraw(layout().*result.variables, draws.*result.arrays, draw, row);
        put(result.name, inference::ViewOf(row).bytes);
      }
      for (const auto& [name, array] : draws.stats) put(name, own_part(array));
      if (draws.flat) put("flat", own_part(*draws.flat));
    }
  }

  sampling::SampleOptions options_;
  std::unique_ptr<sampling::Sampler> sampler_;
  bool started_ = false;
};

}  // namespace

std::unique_ptr<Work> MakeSamples(const v1::JobRequest& request, ArrayFiles& files,
                                  const Tenant& owner) {
  return std::make_unique<Samples>(request, files, owner);
}

}  // namespace gradport::jobs
