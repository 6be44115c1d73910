// The computation of each kind of job. It calls the same functions of the core as the handlers do.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/inference/flat_call.h"
#include "gradport/v1/jobs.pb.h"
#include "server/jobs/array_files.h"
#include "server/tenants/tenant.h"
#include "server/wire/array.h"
#include "server/wire/model.h"

namespace gradport::jobs {

struct Chunk {
  std::map<std::string, std::string> rows;  // The bytes that it adds to each result.
  bool repeatable = true;
  std::map<int64_t, std::string> failures;  // By item.
  // The work has made progress, but has no rows yet. The caller should run the same items again.
  bool paused = false;
};

// The parts of a request that are not stored with it, because only the job's labels and warnings
// depend on them.
struct Annotations {
  Legends legends;  // Of the data.
  std::vector<Slot> inputs;
};

// `request` is as the client sent it.
absl::StatusOr<Annotations> ReadAnnotations(const v1::JobRequest& request, Tenant& tenant);

class Work {
 public:
  // Reports the errors that show without running the job. The arrays of `request` must be in
  // `files`. `files` and `owner` must outlive the work.
  static absl::StatusOr<std::unique_ptr<Work>> Create(const v1::JobRequest& request,
                                                      ArrayFiles& files, const Tenant& owner,
                                                      const Annotations& annotations = {});
  virtual ~Work() = default;

  // The fields of the job's record that follow from its request: kind, all_items, chunk_size,
  // results, parameters and warnings.
  const v1::Job& outline() const { return outline_; }

  // Computes `count` items from `first` on. `count` is below `chunk_size` only in the last chunk.
  virtual absl::StatusOr<Chunk> Run(int64_t first, int64_t count, int64_t chunk_size) = 0;

  // Work whose items follow from one another can go on from a checkpoint, which is taken after a
  // Run. Without one, or with one that it cannot use, it starts again and gives the same rows.
  virtual std::string Checkpoint() { return ""; }
  virtual void Resume(absl::string_view /*checkpoint*/) {}
  virtual double checkpoint_bytes() const { return 0; }
  // Adds to the job's record what the runs so far have shown, beside their rows.
  virtual void Annotate(v1::Job& /*job*/) {}

 protected:
  Work(v1::JobRequest request, ArrayFiles& files, const Tenant& owner);

  // Readies the model, and fills in the outline.
  virtual absl::Status Prepare() = 0;

  // Creates `model_` from `definition_`.
  absl::Status Compile();
  // Loads stored arrays. The views that it returns last as long as this object.
  absl::StatusOr<inference::NamedArguments> LoadNamed(const WireArrays& on_file);
  // Reads rows of the job's points or starts. Every call must name the same array.
  absl::StatusOr<HostArray> ReadRows(const v1::Array& on_file, int64_t first, int64_t count);
  absl::Status CheckPoints(const v1::Array& points, absl::string_view what) const;
  void AddResult(const std::string& name, const ArrayType& row);

  const v1::JobRequest request_;
  ArrayFiles& files_;
  const Tenant& owner_;
  ModelParts definition_;
  std::shared_ptr<Model> model_;  // It has no handle, so no client can release or evict it.
  v1::Job outline_;

 private:
  Scratch loaded_;
  std::optional<RowReader> row_reader_;
};

std::unique_ptr<Work> MakeEvaluations(const v1::JobRequest& request, ArrayFiles& files,
                                      const Tenant& owner);
std::unique_ptr<Work> MakeFits(const v1::JobRequest& request, ArrayFiles& files,
                               const Tenant& owner);
std::unique_ptr<Work> MakeSamples(const v1::JobRequest& request, ArrayFiles& files,
                                  const Tenant& owner);

}  // namespace gradport::jobs
