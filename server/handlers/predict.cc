#include "server/handlers/handlers.h"

namespace gradport {

absl::Status Handle(Tenant&, const v1::PredictRequest&,
                    absl::FunctionRef<bool(const v1::PredictResponse&)>) {
  return absl::UnimplementedError("this server lacks Predict");
}

}  // namespace gradport
