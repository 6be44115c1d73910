// Predicts, and streams the rows.

#include "core/inference/results/predict.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "server/handlers/handlers.h"
#include "server/wire/array.h"
#include "server/wire/fit.h"

namespace gradport {
namespace {

absl::StatusOr<inference::NamedHostArrays> ReadHostArrays(const WireArrays& arrays,
                                                          absl::string_view field, Tenant& tenant) {
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(const auto arguments, ReadNamed(arrays, field, tenant, scratch));
  // A handle may stand for more than the host can hold, so the check comes before any copy.
  double bytes = 0;
  for (const auto& [name, argument] : arguments)
    bytes += static_cast<double>(TypeOf(argument).bytes());
  GP_RETURN_IF_ERROR(tenant.limits.message_bytes.Check(bytes, absl::StrCat("bytes of ", field)));

  inference::NamedHostArrays read;
  for (const auto& [name, array] : arrays) {
    GP_ASSIGN_OR_RETURN(read[name], ReadHostArray(array, tenant));
  }
  return read;
}

// A scalar counts as one row.
HostArray RowsOf(const HostArray& array, int64_t first, int64_t most) {
  ArrayType type = array.type;
  if (type.shape.empty() || type.shape[0] == 0) return array;
  const int64_t row_bytes = type.bytes() / type.shape[0];
  type.shape[0] = std::min(most, type.shape[0] - first);
  return {type, array.bytes.substr(first * row_bytes, type.bytes())};
}

}  // namespace

absl::Status Handle(Tenant& tenant, const v1::PredictRequest& request,
                    absl::FunctionRef<bool(const v1::PredictResponse&)> write) {
  constexpr int64_t kElementsInAMessage = 1 << 15;
  GP_ASSIGN_OR_RETURN(const std::shared_ptr<Model> model, tenant.models.Find(request.model()));
  inference::PredictOptions options = {
      .integrated = {request.integrated().begin(), request.integrated().end()},
      .outputs = {request.outputs().begin(), request.outputs().end()},
      .population = request.population(),
      .level = request.level(),
      .result_bytes = tenant.limits.message_bytes};
  Scratch scratch;
  GP_ASSIGN_OR_RETURN(options.inputs, ReadNamed(request.inputs(), "input", tenant, scratch));
  GP_ASSIGN_OR_RETURN(options.estimate, ReadHostArrays(request.estimate(), "estimate", tenant));
  GP_ASSIGN_OR_RETURN(options.uncertainty,
                      ReadHostArrays(request.uncertainty(), "uncertainty", tenant));
  GP_ASSIGN_OR_RETURN(const inference::Prediction prediction, inference::Predict(*model, options));

  v1::ResultFormat format;
  if (request.numbers()) format.set_encoding(v1::ResultFormat::ENCODING_NUMBERS);
  v1::PredictResponse reply;
  reply.mutable_warnings()->Add(prediction.warnings.begin(), prediction.warnings.end());
  for (const inference::Estimate& output : prediction.outputs) {
    const Shape& shape = output.value.type.shape;
    const int64_t rows = shape.empty() ? 1 : std::max<int64_t>(shape[0], 1);
    const int64_t step = CeilDiv(kElementsInAMessage, std::max<int64_t>(Elements(shape) / rows, 1));
    for (int64_t first = 0; first < rows; first += step, reply.Clear()) {
      reply.set_output(output.name);
      reply.set_first_row(first);
      WriteArray(RowsOf(output.value, first, step), format, tenant, *reply.mutable_value());
      if (output.std_error) {
        WriteArray(RowsOf(*output.std_error, first, step), format, tenant,
                   *reply.mutable_std_error());
        WriteArray(RowsOf(*output.lower, first, step), format, tenant, *reply.mutable_lower());
        WriteArray(RowsOf(*output.upper, first, step), format, tenant, *reply.mutable_upper());
      }
      if (!write(reply)) return absl::CancelledError("the client has gone");
    }
  }
  return absl::OkStatus();
}

}  // namespace gradport
