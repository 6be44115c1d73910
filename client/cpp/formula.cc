#include <utf8.h>

#include "client/cpp/connection.h"
#include "core/base/status.h"
#include "gradport/client.h"

namespace gradport::client {

absl::StatusOr<FormulaReply> Client::Formula(const FormulaRequest& request) const {
  // Otherwise the server cannot even parse the request, and its error would not say why.
  const auto is_utf8 = [](const std::string& text) {
    return utf8::is_valid(text.begin(), text.end());
  };
  const auto flags = {request.formula,      request.family,         request.link,
                      request.case_weights, request.zero_inflation, request.dispersion};
  if (!std::ranges::all_of(flags, is_utf8) || !std::ranges::all_of(request.header, is_utf8))
    return Invalid("the formula, one of its options or a column's name is not UTF-8");

  v1::FormulaRequest message;
  message.set_formula(request.formula);
  message.set_family(request.family);
  message.set_link(request.link);
  message.set_case_weights(request.case_weights);
  message.set_zero_inflation(request.zero_inflation);
  message.set_dispersion(request.dispersion);
  message.set_reml(request.reml);
  message.set_priors(request.priors);
  message.mutable_header()->Assign(request.header.begin(), request.header.end());
  Encoder encoder(*connection_);
  GP_RETURN_IF_ERROR(encoder.Put(request.data, *message.mutable_data()));
  GP_ASSIGN_OR_RETURN(const auto response, connection_->Call(&Connection::Stub::Formula, message));

  const auto list = [](const auto& texts) {
    return std::vector<std::string>(texts.begin(), texts.end());
  };
  return FormulaReply{.columns = list(response.columns()),
                      .predictors = list(response.predictors()),
                      .text = response.text(),
                      .integrate = list(response.integrate()),
                      .reports = Decode(response.reports()),
                      .link_output = response.link_output(),
                      .response_output = response.response_output(),
                      .aliased = list(response.aliased()),
                      .priors = list(response.priors()),
                      .warnings = list(response.warnings())};
}

}  // namespace gradport::client
