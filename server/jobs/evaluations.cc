// The job that evaluates many points.

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/status.h"
#include "server/handlers.h"
#include "server/jobs/work.h"
#include "server/wire_array.h"

namespace gradport::jobs {
namespace {

class Evaluations final : public Work {
 public:
  Evaluations(const v1::JobRequest& request, ArrayFiles& files, const Tenant& owner)
      : Work(request, files, owner) {}

  absl::StatusOr<Chunk> Run(int64_t first, int64_t count, int64_t chunk_size) final {
    v1::Array& flat = *call_.mutable_flat() = files_.ReadRows(points(), first, count);
    // Another width would be another program, which adds in another order.
    const std::string last = flat.data().substr(flat.data().size() / count * (count - 1));
    for (int64_t row = count; row < chunk_size; ++row) *flat.mutable_data() += last;
    flat.set_shape(0, chunk_size);

    v1::EvaluateResponse reply;
    GP_RETURN_IF_ERROR(Handle(tenant_, call_, reply));
    if (!reply.has_flat_gradient()) return Invalid("the model has no target to differentiate");
    const auto rows_of = [&](v1::Array& array) {
      array.mutable_data()->resize(array.data().size() / chunk_size * count);
      return std::move(*array.mutable_data());
    };
    Chunk chunk = {.repeatable = reply.repeatable()};
    chunk.rows["values"] = rows_of(*reply.mutable_value());
    chunk.rows["gradients"] = rows_of(*reply.mutable_flat_gradient());
    for (const auto& failure : reply.failures()) {
      if (failure.point() < count) chunk.failures[first + failure.point()] = failure.message();
    }
    return chunk;
  }

 private:
  const v1::Array& points() const { return request_.evaluations().points(); }

  absl::Status Prepare() final {
    GP_RETURN_IF_ERROR(Compile());
    GP_RETURN_IF_ERROR(CheckPoints(points(), "points"));
    const int64_t widest = tenant_.limits.message_bytes.most / 16 / (model_.flat_size() + 1);
    if (request_.chunk_size() > widest) return Invalid("chunk_size must be at most ", widest);
    outline_.set_kind("evaluate");
    outline_.set_all_items(points().shape(0));
    outline_.set_chunk_size(request_.chunk_size() > 0 ? request_.chunk_size() : UsualChunkSize());
    GP_ASSIGN_OR_RETURN(const DType dtype, ReadDType(request_.definition().dtype()));
    AddResult("values", {dtype, {}});
    AddResult("gradients", {dtype, {model_.flat_size()}});

    call_.set_model(model_.handle());
    call_.set_gradient(true);
    call_.set_log_jacobian(request_.evaluations().log_jacobian());
    for (const auto& [name, array] : request_.evaluations().inputs()) {
      (*call_.mutable_inputs())[name] = files_.Read(array);
    }
    v1::ExplainRequest rehearsal;
    *rehearsal.mutable_call() = call_;
    WriteType({DType::kFloat64, {outline_.chunk_size(), model_.flat_size()}},
              *rehearsal.mutable_call()->mutable_flat());
    v1::Explanation plan;
    return Handle(tenant_, rehearsal, plan);
  }

  // From the job alone, never the device, so that every shard chooses alike. Wide chunks are
  // fastest, but a batch may store an array of rows by points, and shards need chunks to share.
  int64_t UsualChunkSize() const {
    constexpr int64_t kMaxRowsByPoints = int64_t{1} << 27;
    constexpr int64_t kMaxNumbers = 1 << 21;
    constexpr int64_t kFewChunks = 64;
    int64_t rows = 1;
    for (const auto& [name, array] : request_.definition().data()) {
      if (array.shape_size() > 0) rows = std::max(rows, array.shape(0));
    }
    const int64_t all = points().shape(0);
    const int64_t most =
        std::min({kMaxRowsByPoints / rows, kMaxNumbers / model_.flat_size(),
                  std::max(all / kFewChunks, std::min<int64_t>(all, 16)), int64_t{4096}});
    return static_cast<int64_t>(std::bit_floor<uint64_t>(std::max<int64_t>(most, 1)));
  }

  v1::EvaluateRequest call_;
};

}  // namespace

std::unique_ptr<Work> MakeEvaluations(const v1::JobRequest& request, ArrayFiles& files,
                                      const Tenant& owner) {
  return std::make_unique<Evaluations>(request, files, owner);
}

}  // namespace gradport::jobs
