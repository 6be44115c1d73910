// Between the types of gradport/sampling.h and protobuf messages.
#pragma once

#include "client/cpp/wire.h"
#include "gradport/sampling.h"

namespace gradport::client {

// All but the handles of models.
absl::Status PutSampleRequest(const SampleRequest& request, Encoder& encoder,
                              v1::SampleRequest& message);
void PutQuantities(const Quantities& quantities, v1::Quantities& message);

// These take the bytes out of the message. The draws gain an axis for their one chain.
Draws Decode(v1::Draws& message, Remote& remote);
SampleSummary Decode(v1::SampleSummary& message, Remote& remote);

SampleProgress Decode(const v1::SampleProgress& message);

}  // namespace gradport::client
