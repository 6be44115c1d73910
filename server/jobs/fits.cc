// The jobs that fit: from several starts, or under several weights.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/base/status.h"
#include "core/inference/fit.h"
#include "core/inference/resampling.h"
#include "core/inference/start.h"
#include "core/language/analysis.h"
#include "server/jobs/work.h"
#include "server/wire/fit.h"

namespace gradport::jobs {
namespace {

using inference::FitResult;

template <typename T>
std::string BytesOf(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

void Append(const HostArray& array, std::vector<double>& row) {
  for (int64_t k = 0; k < Elements(array.type.shape); ++k) row.push_back(array.DoubleAt(k));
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
  uint64_t seed() const { return options_.search.seed; }

  absl::Status Prepare() final {
    const v1::FitRequest& options = fits().options();
    if (!options.model().empty() || options.outputs_size() > 0 || options.has_format()) {
      return Invalid("the options of a job's fits have no model, outputs or format");
    }
    if (resamples() == fits().weights().empty()) {
      return Invalid(
          "bootstraps and folds need the name of the weights, and nothing else takes it");
    }
    if (resamples()) GP_RETURN_IF_ERROR(SetWeightsToOne());
    GP_RETURN_IF_ERROR(Compile());
    GP_ASSIGN_OR_RETURN(const int64_t items, CountItems());
    GP_ASSIGN_OR_RETURN(options_, ReadFitOptions(options, owner_.limits));
    GP_ASSIGN_OR_RETURN(options_.start, LoadNamed(options.start()));
    GP_ASSIGN_OR_RETURN(options_.inputs, LoadNamed(options.inputs()));
    GP_RETURN_IF_ERROR(inference::CheckFit(model_, options_));

    outline_.set_kind(fits().has_folds() ? "folds" : resamples() ? "bootstrap" : "fit");
    outline_.set_all_items(items);
    outline_.set_chunk_size(1);
    int64_t natural = 0;
    for (const auto& parameter : model_->parameters()) natural += Elements(parameter.type.shape);
    AddResult("values", {DType::kFloat64, {}});
    AddResult("outcomes", {DType::kInt64, {}});
    AddResult("flat", {DType::kFloat64, {model_->flat_size()}});
    AddResult("estimates", {DType::kFloat64, {natural}});
    AddResult("std_errors", {DType::kFloat64, {natural}});
    if (fits().has_folds()) AddResult("held_out", {DType::kFloat64, {}});
    return absl::OkStatus();
  }

  absl::StatusOr<int64_t> CountItems() const {
    constexpr int64_t kMostFits = 1'000'000'000;
    if (fits().many_case() == v1::JobRequest::Fits::MANY_NOT_SET) return 1;
    if (fits().has_starts()) {
      GP_RETURN_IF_ERROR(CheckPoints(fits().starts(), "starts"));
      return fits().starts().shape(0);
    }
    if (fits().has_folds() && (fits().folds() < 2 || fits().folds() > rows_)) {
      return Invalid("there must be from 2 to ", rows_, " folds, not ", fits().folds());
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

  absl::Status SetWeights(const std::vector<double>& weights, BoundData& data) const {
    GP_ASSIGN_OR_RETURN(data.arrays[fits().weights()],
                        Upload(owner_.device, inference::ViewOf(weights)));
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<Model>> ModelFor(int64_t item) const {
    if (!resamples()) return model_;
    const std::vector<double> weights =
        fits().has_folds() ? inference::FoldWeights(seed(), item, fits().folds(), rows_)
                           : inference::BootstrapWeights(seed(), item, rows_);
    BoundData data = definition_.data;
    GP_RETURN_IF_ERROR(SetWeights(weights, data));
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
    GP_ASSIGN_OR_RETURN(const auto natural, inference::NaturalStart(*model, flat->view()));
    inference::FitOptions options = options_;
    for (const auto& [name, array] : natural) options.start[name] = array.view();
    return inference::Fit(model, options);
  }

  absl::StatusOr<Chunk> ChunkOf(int64_t item, const FitResult& result) const {
    std::vector<double> estimates;
    std::vector<double> errors;
    for (const auto& [name, value, std_error] : result.estimates.parameters) {
      Append(value, estimates);
      if (std_error) Append(*std_error, errors);
    }
    errors.resize(estimates.size(), NAN);
    const HostView flat = inference::ViewOf(result.flat);
    Chunk chunk = {{{"values", BytesOf<double>({result.value})},
                    {"outcomes", BytesOf<int64_t>({WireOutcome(result.outcome)})},
                    {"flat", std::string(flat.bytes)},
                    {"estimates", BytesOf(estimates)},
                    {"std_errors", BytesOf(errors)}}};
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
  int64_t rows_ = 0;  // Of the weights.
};

}  // namespace

std::unique_ptr<Work> MakeFits(const v1::JobRequest& request, ArrayFiles& files,
                               const Tenant& owner) {
  return std::make_unique<Fits>(request, files, owner);
}

}  // namespace gradport::jobs
