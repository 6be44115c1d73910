// The job that evaluates many points.

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/status.h"
#include "server/jobs/work.h"

namespace gradport::jobs {
namespace {

class Evaluations final : public Work {
 public:
  Evaluations(const v1::JobRequest& request, ArrayFiles& files, const Tenant& owner)
      : Work(request, files, owner) {}

  absl::StatusOr<Chunk> Run(int64_t first, int64_t count, int64_t chunk_size) final {
    GP_ASSIGN_OR_RETURN(HostArray flat, ReadRows(points(), first, count));
    // Another width would be another program, which adds in another order.
    const std::string last = flat.bytes.substr(flat.bytes.size() / count * (count - 1));
    for (int64_t row = count; row < chunk_size; ++row) flat.bytes += last;
    flat.type.shape[0] = chunk_size;

    GP_ASSIGN_OR_RETURN(const inference::FlatCall call, CallFor(flat.type));
    GP_ASSIGN_OR_RETURN(Evaluation evaluation, call.Run(flat.view()));
    Chunk chunk = {.repeatable = evaluation.repeatable};
    for (size_t k = 0; k < evaluation.results.size(); ++k) {
      std::string& bytes = std::get<HostArray>(evaluation.results[k]).bytes;
      bytes.resize(bytes.size() / chunk_size * count);
      const bool gradient = call.captions()[k].quantity == Caption::Quantity::kGradient;
      chunk.rows[gradient ? "gradients" : "values"] = std::move(bytes);
    }
    if (!chunk.rows.contains("gradients"))
      return Invalid("the model has no target to differentiate");
    for (auto& [point, message] : evaluation.failures) {
      if (point < count) chunk.failures[first + point] = std::move(message);
    }
    return chunk;
  }

 private:
  const v1::Array& points() const { return request_.evaluations().points(); }

  absl::Status Prepare() final {
    GP_RETURN_IF_ERROR(Compile());
    GP_RETURN_IF_ERROR(CheckPoints(points(), "points"));
    const int64_t widest = owner_.limits.message_bytes.most / 16 / (model_->flat_size() + 1);
    if (request_.chunk_size() > widest) return Invalid("chunk_size must be at most ", widest);
    outline_.set_kind("evaluate");
    outline_.set_all_items(points().shape(0));
    outline_.set_chunk_size(request_.chunk_size() > 0 ? request_.chunk_size() : UsualChunkSize());
    AddResult("values", {model_->data().default_float, {}});
    AddResult("gradients", {model_->data().default_float, {model_->flat_size()}});

    // Planning a chunk shows whether the model can be evaluated at that width.
    GP_ASSIGN_OR_RETURN(inputs_, LoadNamed(request_.evaluations().inputs()));
    GP_ASSIGN_OR_RETURN(const inference::FlatCall call,
                        CallFor({DType::kFloat64, {outline_.chunk_size(), model_->flat_size()}}));
    return call.evaluator().Explain().status();
  }

  absl::StatusOr<inference::FlatCall> CallFor(const ArrayType& chunk) const {
    GP_RETURN_IF_ERROR(owner_.limits.CheckBatch(chunk.shape[0]));
    const Query query = {
        .log_jacobian = request_.evaluations().log_jacobian(), .value = true, .gradient = true};
    return inference::FlatCall::Prepare(*model_, query, chunk, inputs_);
  }

  // From the job alone, never the device, so that every shard chooses alike. Wide chunks are
  // fastest, but a batch may store an array of rows by points, and shards need chunks to share.
  int64_t UsualChunkSize() const {
    constexpr int64_t kMaxRowsByPoints = int64_t{1} << 27;
    constexpr int64_t kMaxNumbers = 1 << 21;
    constexpr int64_t kFewChunks = 64;
    int64_t rows = 1;
    for (const auto& [name, array] : request_.definition().data()) {
      // A sparse matrix's entries are rows too.
      for (const v1::Array* part : {&array, &array.csr().values()}) {
        if (part->shape_size() > 0) rows = std::max(rows, part->shape(0));
      }
    }
    const int64_t all = points().shape(0);
    const int64_t most =
        std::min({kMaxRowsByPoints / rows, kMaxNumbers / model_->flat_size(),
                  std::max(all / kFewChunks, std::min<int64_t>(all, 16)), int64_t{4096}});
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(most, 1)));
  }

  inference::NamedArguments inputs_;
};

}  // namespace

std::unique_ptr<Work> MakeEvaluations(const v1::JobRequest& request, ArrayFiles& files,
                                      const Tenant& owner) {
  return std::make_unique<Evaluations>(request, files, owner);
}

}  // namespace gradport::jobs
