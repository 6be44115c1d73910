#include "server/handlers/handlers.h"

namespace gradport {

absl::Status Handle(Tenant&, const v1::SampleRequest&,
                    absl::FunctionRef<bool(const v1::SampleResponse&)>) {
  return absl::UnimplementedError("this server lacks Sample");
}

absl::Status Handle(Tenant&, const v1::GenerateRequest&,
                    absl::FunctionRef<bool(const v1::Draws&)>) {
  return absl::UnimplementedError("this server lacks Generate");
}

absl::Status HandleSummarize(Tenant&, absl::FunctionRef<bool(v1::SummarizeRequest&)>,
                             v1::SampleSummary&) {
  return absl::UnimplementedError("this server lacks Summarize");
}

}  // namespace gradport
