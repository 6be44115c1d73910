// What a job computes. It calls the same functions of the core as the handlers do.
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
  // It has no rows yet, but the work has got on. Run the same items again.
  bool paused = false;
};

// What the stored request leaves out, because only the outline depends on it.
struct Annotations {
  Legends legends;  // Of the data.
  std::vector<Slot> inputs;
};

// `request` is as the client sent it.
absl::StatusOr<Annotations> ReadAnnotations(const v1::JobRequest& request, Tenant& tenant);

class Work {
 public:
  // The arrays of `request` are on file. Reports the faults that show without running it. `files`
  // and `owner` must outlive the work.
  static absl::StatusOr<std::unique_ptr<Work>> Create(const v1::JobRequest& request,
                                                      ArrayFiles& files, const Tenant& owner,
                                                      const Annotations& annotations = {});
  virtual ~Work() = default;

  // Its kind, all_items, chunk_size, results, parameters and warnings.
  const v1::Job& outline() const { return outline_; }

  // Items from `first` on. `count` is below `chunk_size` only in the last chunk.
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
  // Views of arrays on file, which last as long as this does.
  absl::StatusOr<inference::NamedArguments> LoadNamed(const WireArrays& on_file);
  // Of the one array that has a row for each item.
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
