// A request to evaluate a model, in the core's terms.
#pragma once

#include <memory>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "gradport/v1/service.pb.h"
#include "server/tenants/tenant.h"
#include "server/wire/array.h"

namespace gradport {

// Holds views of the request's arrays, so the request must outlive it.
class ModelCall {
 public:
  explicit ModelCall(Tenant& tenant, SharedMemory* shared = nullptr)
      : tenant_(tenant), shared_(shared) {}

  // Call one of these, once.
  absl::Status Read(const v1::EvaluateRequest& request);
  absl::Status Read(const v1::ExplainRequest& request);  // Such a call cannot Run.
  absl::Status Read(const v1::ConstrainRequest& request);
  absl::Status Read(const v1::UnconstrainRequest& request);

  absl::StatusOr<std::shared_ptr<const Evaluator>> Prepare() const;
  // For these two, `evaluator` is from Prepare.
  absl::StatusOr<Evaluation> Run(const Evaluator& evaluator, RunTimes* times = nullptr) const;
  absl::StatusOr<Explanation> Explain(const Evaluator& evaluator) const;

  // Copies the call's point into a new tape.
  absl::StatusOr<std::shared_ptr<const Tape>> MakeTape() const;

 private:
  absl::Status ReadPoint(const v1::EvaluateRequest& request);
  absl::Status ReadTape(const v1::EvaluateRequest& request);
  absl::Status ReadFormat(const v1::ResultFormat& format);
  absl::Status AddFlat(const v1::Array& array);
  absl::Status AddNamed(Slot::Use use, const WireArrays& arrays);
  absl::Status Add(Slot::Use use, const std::string& name, const v1::Array& array);
  absl::StatusOr<Argument> ReadArgument(const v1::Array& array);

  Tenant& tenant_;
  SharedMemory* const shared_;
  bool types_only_ = false;
  bool merge_ = false;
  std::shared_ptr<Model> model_;
  Query query_;
  absl::InlinedVector<Argument, 4> arguments_;  // One for each slot.
  // These two own the memory that some of `arguments_` point into.
  Scratch scratch_;
  std::shared_ptr<const Tape> tape_;
};

}  // namespace gradport
