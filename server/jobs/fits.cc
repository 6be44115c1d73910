// The jobs that fit: from several starts, or under several weights.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/inference/resampling.h"
#include "core/inference/results/effect_roles.h"
#include "core/inference/results/fit.h"
#include "core/inference/results/row_terms.h"
#include "core/inference/start.h"
#include "core/language/analysis.h"
#include "server/jobs/columns.h"
#include "server/jobs/work.h"
#include "server/wire/fit.h"

namespace gradport::jobs {
namespace {

using inference::FitResult;

template <typename T>
std::string BytesOf(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

// Adds to the rows of two results. An error that a fit lacks is NaN.
void Append(const std::vector<inference::Estimate>& estimates, std::string& values,
            std::string& errors) {
  for (const inference::Estimate& estimate : estimates) {
    const inference::Vector value = inference::ToVector(estimate.value);
    inference::Vector error = inference::Vector::Constant(value.size(), NAN);
    if (estimate.std_error) error = inference::ToVector(*estimate.std_error);
    absl::StrAppend(&values, inference::ViewOf(value).bytes);
    absl::StrAppend(&errors, inference::ViewOf(error).bytes);
  }
}

class Fits final : public Work {
 public:
  Fits(const v1::JobRequest& request, ArrayFiles& files, const Tenant& owner)
      : Work(request, files, owner) {}

  absl::StatusOr<Chunk> Run(int64_t item, int64_t /*count*/, int64_t /*chunk_size*/) final {
    GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, ModelFor(item));
    const absl::StatusOr<FitResult> result = FitItem(model, item);
    if (result.ok()) return ChunkOf(item, *result);
    // One bad start or resample must not cost the other fits.
    if (!absl::IsInvalidArgument(result.status()) || outline_.all_items() == 1)
      return result.status();
    return BadStart(item, result.status());
  }

 private:
  const v1::JobRequest::Fits& fits() const { return request_.fits(); }
  bool resamples() const { return fits().has_bootstraps() || fits().has_folds(); }
  // Whether the job adds the weights to the model itself, as it must for a formula's.
  bool weighs_rows() const {
    return fits().weigh_rows() ||
           (resamples() && fits().weights().empty() && !fits().options().reports().empty());
  }
  std::string weights() const { return weighs_rows() ? "weight of each row" : fits().weights(); }
  // What resampling draws: rows, or clusters of them.
  int64_t units() const { return clusters_ ? clusters_->count : rows_; }
  uint64_t seed() const { return options_.search.seed; }

  absl::Status Prepare() final {
    const v1::FitRequest& options = fits().options();
    if (!options.model().empty() || options.has_format()) {
      return Invalid("the options of a job's fits have no model or format");
    }
    if (resamples() == weights().empty() || (weighs_rows() && !fits().weights().empty())) {
      return Invalid(
          "bootstraps and folds need the name of the weights, and nothing else takes it");
    }
    GP_ASSIGN_OR_RETURN(options_, ReadFitOptions(options, owner_.limits));
    ApplyReports(options.reports(), definition_.source, options_);
    AddReports(options.reports(), outline_);
    options_.level.reset();
    options_.max_uncertainty_size = 0;
    GP_ASSIGN_OR_RETURN(options_.start, LoadNamed(options.start()));
    GP_ASSIGN_OR_RETURN(options_.inputs, LoadNamed(options.inputs()));
    if (resamples()) GP_RETURN_IF_ERROR(weighs_rows() ? WeighRows() : SetWeightsToOne());
    if (options.has_clusters()) GP_RETURN_IF_ERROR(ReadClusters());
    GP_RETURN_IF_ERROR(Compile());
    GP_ASSIGN_OR_RETURN(const int64_t items, CountItems());
    GP_ASSIGN_OR_RETURN(const auto outputs, inference::CheckFit(model_, options_));
    DescribeArrays(outputs);
    if (fits().has_bootstraps() &&
        !inference::GroupEffects(model_->source(), IntegratedNames()).empty()) {
      outline_.add_warnings(
          "resampling repeats rows within their groups, which makes the groups seem to differ more "
          "than they do");
    }

    outline_.set_kind(fits().has_folds() ? "folds" : resamples() ? "bootstrap" : "fit");
    outline_.set_all_items(items);
    outline_.set_chunk_size(1);
    int64_t natural = 0;
    for (const auto& parameter : model_->joint().parameters())
      natural += Elements(parameter.type.shape);
    AddResult("values", {DType::kFloat64, {}});
    AddResult("outcomes", {DType::kInt64, {}});
    AddResult("flat", {DType::kFloat64, {model_->flat_size()}});
    AddResult("estimates", {DType::kFloat64, {natural}});
    AddResult("std_errors", {DType::kFloat64, {natural}});
    if (fits().has_folds()) AddResult("held_out", {DType::kFloat64, {}});
    if (outputs.empty()) return absl::OkStatus();
    for (const inference::Quantities::Array& output : outputs) output_size_ += output.size();
    AddResult("outputs", {DType::kFloat64, {output_size_}});
    AddResult("output_std_errors", {DType::kFloat64, {output_size_}});
    return absl::OkStatus();
  }

  std::vector<std::string> IntegratedNames() const {
    return {request_.definition().integrate().begin(), request_.definition().integrate().end()};
  }

  // The integrated parameters follow the others.
  void DescribeArrays(const std::vector<inference::Quantities::Array>& outputs) {
    if (outputs.empty() && model_->integrated().empty()) return;
    v1::ModelInfo info;
    WriteArrays(*model_, owner_, info);
    for (const auto& effect : info.integrated()) AddColumns(effect, *outline_.mutable_parameters());
    for (const inference::Quantities::Array& output : outputs)
      AddColumns(output.name, output.shape, info, *outline_.mutable_outputs());
  }

  // Resampling takes whole clusters. Other fits get robust errors from them.
  absl::Status ReadClusters() {
    GP_ASSIGN_OR_RETURN(const HostArray ids, files_.Read(fits().options().clusters(), owner_));
    std::optional<inference::Clusters>& clusters = resamples() ? clusters_ : options_.clusters;
    GP_ASSIGN_OR_RETURN(clusters, inference::Clusters::Of(ids));
    if (!clusters_ || std::ssize(clusters_->codes) == rows_) return absl::OkStatus();
    return Invalid("there are clusters for ", clusters_->codes.size(), " rows, but weights for ",
                   rows_);
  }

  absl::Status WeighRows() {
    GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> plain,
                        Model::Create(definition_.source, definition_.data, definition_.fitted));
    absl::StatusOr<FlatGraph> weighted =
        inference::WithRowWeights(plain->joint(), options_.inputs, weights());
    GP_RETURN_IF_ERROR(At(weighted.status(), "cannot weigh the rows"));
    definition_.source = *std::move(weighted);
    rows_ = inference::CountRows(*plain);
    return SetWeights(std::vector<double>(rows_, 1), definition_.data);
  }

  absl::StatusOr<int64_t> CountItems() const {
    constexpr int64_t kMostFits = 1'000'000'000;
    if (fits().many_case() == v1::JobRequest::Fits::MANY_NOT_SET) return 1;
    if (fits().has_starts()) {
      GP_RETURN_IF_ERROR(CheckPoints(fits().starts(), "starts"));
      return fits().starts().shape(0);
    }
    if (fits().has_folds() && (fits().folds() < 2 || fits().folds() > units())) {
      return Invalid("there must be from 2 to ", units(), " folds, not ", fits().folds());
    }
    const int64_t count = fits().random_starts() + fits().bootstraps() + fits().folds();
    if (count < 1 || count > kMostFits) {
      return Invalid("there must be from 1 to ", kMostFits, " fits, not ", count);
    }
    return count;
  }

  absl::Status SetWeightsToOne() {
    const std::string& name = fits().weights();
    std::map<std::string, Shape> shapes = definition_.data.sparse;
    for (const auto& [other, array] : request_.definition().data()) {
      if (!array.has_csr()) shapes[other] = ReadType(array)->shape;
    }
    if (shapes.contains(name) && shapes.at(name).size() != 1) {
      return Invalid("the weights `", name, "` must be a vector");
    }
    if (std::ranges::count(NamesOf(definition_.source), name, &DeclaredName::name) == 0) {
      return Invalid("the model has no data `", name, "` to hold the weights");
    }
    if (!TargetUses(definition_.source, name)) {
      return Invalid("the target does not use `", name, "`, so every refit would be the same. ",
                     "Multiply each row's term by it");
    }
    rows_ = inference::RowsToResample(shapes, name);
    return SetWeights(std::vector<double>(rows_, 1), definition_.data);
  }

  absl::Status SetWeights(const std::vector<double>& of_rows, BoundData& data) const {
    GP_ASSIGN_OR_RETURN(data.arrays[weights()], Upload(owner_.device, inference::ViewOf(of_rows)));
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<Model>> ModelFor(int64_t item) const {
    if (!resamples()) return model_;
    const std::vector<double> of_units =
        fits().has_folds() ? inference::FoldWeights(seed(), item, fits().folds(), units())
                           : inference::BootstrapWeights(seed(), item, units());
    std::vector<double> of_rows(rows_);
    for (int64_t row = 0; row < rows_; ++row)
      of_rows[row] = of_units[clusters_ ? clusters_->codes[row] : row];
    BoundData data = definition_.data;
    GP_RETURN_IF_ERROR(SetWeights(of_rows, data));
    return Model::Create(definition_.source, std::move(data), definition_.fitted);
  }

  // The flat vector that an item starts from, unless it starts as the options say.
  absl::StatusOr<std::optional<HostArray>> StartOf(int64_t item) {
    if (fits().has_starts()) {
      GP_ASSIGN_OR_RETURN(HostArray row, ReadRows(fits().starts(), item, 1));
      row.type.shape = {model_->flat_size()};
      return row;
    }
    if (!fits().has_random_starts() || item == 0) return std::nullopt;
    return HostArray::FromDoubles(inference::FlatType(*model_),
                                  inference::RandomStart(seed(), item, model_->flat_size()));
  }

  absl::StatusOr<FitResult> FitItem(const std::shared_ptr<Model>& model, int64_t item) {
    GP_ASSIGN_OR_RETURN(const std::optional<HostArray> flat, StartOf(item));
    if (!flat) return inference::Fit(model, options_);
    GP_ASSIGN_OR_RETURN(const auto natural,
                        inference::NaturalStart(*model, flat->view(), options_.inputs));
    inference::FitOptions options = options_;
    for (const auto& [name, array] : natural) options.start[name] = array.view();
    return inference::Fit(model, options);
  }

  absl::StatusOr<Chunk> ChunkOf(int64_t item, const FitResult& result) const {
    const HostView flat = inference::ViewOf(result.flat);
    Chunk chunk = {{{"values", BytesOf<double>({result.value})},
                    {"outcomes", BytesOf<int64_t>({WireOutcome(result.outcome)})},
                    {"flat", std::string(flat.bytes)}}};
    for (const auto* estimates : {&result.parameters, &result.integrated})
      Append(*estimates, chunk.rows["estimates"], chunk.rows["std_errors"]);
    if (!result.outputs.empty()) {
      Append(result.outputs, chunk.rows["outputs"], chunk.rows["output_std_errors"]);
    } else if (!options_.outputs.empty()) {  // They fail at this estimate.
      chunk.rows["outputs"] = BytesOf(std::vector<double>(output_size_, NAN));
      chunk.rows["output_std_errors"] = chunk.rows["outputs"];
    }
    if (result.outcome != inference::Outcome::kConverged) chunk.failures[item] = result.message;
    if (!fits().has_folds()) return chunk;

    // The job's own model has all weights 1.
    GP_ASSIGN_OR_RETURN(const Evaluation whole,
                        inference::RunFlat(*model_, {.value = true}, flat, options_.inputs));
    const double target = std::get<HostArray>(whole.results[0]).DoubleAt(0);
    chunk.rows["held_out"] = BytesOf<double>({target - result.value});
    return chunk;
  }

  Chunk BadStart(int64_t item, const absl::Status& reason) const {
    Chunk chunk = {.failures = {{item, std::string(reason.message())}}};
    for (const auto& [name, row] : outline_.results()) {
      chunk.rows[name] = BytesOf(std::vector<double>(Elements(ReadType(row)->shape), NAN));
    }
    chunk.rows["outcomes"] = BytesOf<int64_t>({v1::FitResult::OUTCOME_BAD_START});
    return chunk;
  }

  inference::FitOptions options_;
  int64_t rows_ = 0;                             // Of the weights.
  std::optional<inference::Clusters> clusters_;  // For resampling.
  int64_t output_size_ = 0;
};

}  // namespace

std::unique_ptr<Work> MakeFits(const v1::JobRequest& request, ArrayFiles& files,
                               const Tenant& owner) {
  return std::make_unique<Fits>(request, files, owner);
}

}  // namespace gradport::jobs
