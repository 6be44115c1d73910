#include "server/handlers/handlers.h"

namespace gradport {

absl::Status Handle(Tenant&, const v1::FormulaRequest&, v1::FormulaResponse&) {
  return absl::UnimplementedError("this server lacks Formula");
}

}  // namespace gradport
