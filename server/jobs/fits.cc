// The jobs that fit: from several starts, or under several weights.

#include <algorithm>
#include <cmath>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/language/analysis.h"
#include "server/handlers.h"
#include "server/jobs/draws.h"
#include "server/jobs/work.h"
#include "server/wire_array.h"

namespace gradport::jobs {
namespace {

template <typename T>
std::string BytesOf(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

v1::Array ToArray(const std::vector<double>& numbers) {
  v1::Array array;
  WriteType({DType::kFloat64, {std::ssize(numbers)}}, array);
  array.set_data(BytesOf(numbers));
  return array;
}

// Appends `size` numbers, which are NaN if the array is absent.
void Append(const v1::Array* array, int64_t size, std::vector<double>& row) {
  if (array == nullptr || array->data().empty()) return row.resize(row.size() + size, NAN);
  const HostArray host = {*ReadType(*array), array->data()};
  for (int64_t k = 0; k < size; ++k) row.push_back(host.DoubleAt(k));
}

int64_t SizeOf(const v1::ModelInfo::Parameter& parameter) {
  return Elements(Shape(parameter.shape().begin(), parameter.shape().end()));
}

class Fits final : public Work {
 public:
  Fits(const v1::JobRequest& request, ArrayFiles& files, const Tenant& owner)
      : Work(request, files, owner) {}

  absl::StatusOr<Chunk> Run(int64_t item, int64_t /*count*/, int64_t /*chunk_size*/) final {
    GP_ASSIGN_OR_RETURN(const std::string model, CompileFor(item));
    const absl::Cleanup release = [&] { tenant_.models.Release(model); };
    v1::FitRequest request = fits().options();
    request.set_model(model);

    v1::FitResult result;
    result.set_outcome(v1::FitResult::OUTCOME_BAD_START);
    result.set_value(NAN);
    const auto keep = [&](const v1::FitResponse& event) {
      if (event.has_result()) result = event.result();
    };
    absl::Status status = ChooseStart(item, request);
    if (status.ok()) status = HandleFit(tenant_, request, keep);
    // One bad start or resample must not cost the other fits.
    if (!absl::IsInvalidArgument(status) || outline_.all_items() == 1) GP_RETURN_IF_ERROR(status);

    Chunk chunk = ChunkOf(result);
    if (!result.converged())
      chunk.failures[item] = status.ok() ? result.message() : std::string(status.message());
    if (fits().has_folds()) {
      GP_ASSIGN_OR_RETURN(const double whole, result.has_flat() ? TargetAt(result.flat()) : NAN);
      chunk.rows["held_out"] = BytesOf<double>({whole - result.value()});
    }
    return chunk;
  }

 private:
  const v1::JobRequest::Fits& fits() const { return request_.fits(); }
  bool resamples() const { return fits().has_bootstraps() || fits().has_folds(); }

  absl::Status Prepare() final {
    v1::FitRequest& options = *request_.mutable_fits()->mutable_options();
    if (!options.model().empty() || options.outputs_size() > 0 || options.has_format()) {
      return Invalid("the options of a job's fits have no model, outputs or format");
    }
    for (auto& [name, array] : *options.mutable_start()) array = files_.Read(array);
    for (auto& [name, array] : *options.mutable_inputs()) array = files_.Read(array);
    if (resamples() == fits().weights().empty()) {
      return Invalid(
          "bootstraps and folds need the name of the weights, and nothing else takes it");
    }
    if (resamples()) GP_RETURN_IF_ERROR(SetWeightsToOne());
    GP_RETURN_IF_ERROR(Compile());
    GP_ASSIGN_OR_RETURN(const int64_t items, CountItems());
    v1::FitRequest first = options;
    first.set_model(model_.handle());
    GP_RETURN_IF_ERROR(CheckFit(tenant_, first));

    outline_.set_kind(fits().has_folds() ? "folds" : resamples() ? "bootstrap" : "fit");
    outline_.set_all_items(items);
    outline_.set_chunk_size(1);
    int64_t natural = 0;
    for (const auto& parameter : model_.parameters()) natural += SizeOf(parameter);
    AddResult("values", {DType::kFloat64, {}});
    AddResult("outcomes", {DType::kInt64, {}});
    AddResult("flat", {DType::kFloat64, {model_.flat_size()}});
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
    WireArrays& data = *request_.mutable_definition()->mutable_data();
    if (data.contains(name) && data.at(name).shape_size() != 1) {
      return Invalid("the weights `", name, "` must be a vector");
    }
    for (const auto& [other, array] : data) {
      if (array.shape_size() > 0 && (other == name || !data.contains(name)))
        rows_ = std::max(rows_, array.shape(0));
    }
    data[name] = ToArray(std::vector<double>(rows_, 1));
    GP_ASSIGN_OR_RETURN(const auto model, CreateModel(tenant_, request_.definition()));
    if (!model->data().arrays.contains(name))
      return Invalid("the model has no data `", name, "` to hold the weights");
    if (TargetUses(model->source(), name)) return absl::OkStatus();
    return Invalid("the target does not use `", name, "`, so every refit would be the same. ",
                   "Multiply each row's term by it");
  }

  // A new reference to the item's model.
  absl::StatusOr<std::string> CompileFor(int64_t item) {
    v1::ModelDefinition definition = request_.definition();
    const uint64_t seed = fits().options().seed();
    if (resamples()) {
      (*definition.mutable_data())[fits().weights()] =
          ToArray(fits().has_folds() ? FoldWeights(seed, item, fits().folds(), rows_)
                                     : BootstrapWeights(seed, item, rows_));
    }
    v1::ModelInfo model;
    GP_RETURN_IF_ERROR(Handle(tenant_, definition, model));
    return model.handle();
  }

  absl::Status ChooseStart(int64_t item, v1::FitRequest& request) {
    v1::ConstrainRequest start;
    start.set_model(request.model());
    if (fits().has_starts()) {
      *start.mutable_flat() = files_.ReadRows(fits().starts(), item, 1);
      start.mutable_flat()->mutable_shape()->erase(start.flat().shape().begin());
    } else if (fits().has_random_starts() && item > 0) {
      *start.mutable_flat() = ToArray(RandomStart(request.seed(), item, model_.flat_size()));
    } else {
      return absl::OkStatus();
    }
    v1::ConstrainResponse natural;
    GP_RETURN_IF_ERROR(Handle(tenant_, start, natural));
    *request.mutable_start() = natural.parameters();
    return absl::OkStatus();
  }

  // With all weights 1.
  absl::StatusOr<double> TargetAt(const v1::Array& flat) {
    v1::EvaluateRequest call;
    call.set_model(model_.handle());
    *call.mutable_flat() = flat;
    *call.mutable_inputs() = fits().options().inputs();
    v1::EvaluateResponse reply;
    GP_RETURN_IF_ERROR(Handle(tenant_, call, reply));
    return HostArray{*ReadType(reply.value()), reply.value().data()}.DoubleAt(0);
  }

  Chunk ChunkOf(const v1::FitResult& result) const {
    const auto joined = [&](const WireArrays& arrays) {
      std::vector<double> row;
      for (const auto& parameter : model_.parameters()) {
        const auto found = arrays.find(parameter.name());
        Append(found == arrays.end() ? nullptr : &found->second, SizeOf(parameter), row);
      }
      return BytesOf(row);
    };
    std::vector<double> flat;
    Append(&result.flat(), model_.flat_size(), flat);
    return {{{"values", BytesOf<double>({result.value()})},
             {"outcomes", BytesOf<int64_t>({result.outcome()})},
             {"flat", BytesOf(flat)},
             {"estimates", joined(result.estimate())},
             {"std_errors", joined(result.std_error())}}};
  }

  int64_t rows_ = 0;  // Of the weights.
};

}  // namespace

std::unique_ptr<Work> MakeFits(const v1::JobRequest& request, ArrayFiles& files,
                               const Tenant& owner) {
  return std::make_unique<Fits>(request, files, owner);
}

}  // namespace gradport::jobs
