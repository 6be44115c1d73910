// Converts between the types of gradport/sampling.h and protobuf messages.
#pragma once

#include "client/cpp/wire.h"
#include "gradport/sampling.h"

namespace gradport::client {

// Fills in all but the handles of models.
absl::Status PutSampleRequest(const SampleRequest& request, Encoder& encoder,
                              v1::SampleRequest& message);
void PutQuantities(const Quantities& quantities, v1::Quantities& message);

// These move the bytes out of the message. The draws gain a leading axis for their one chain.
Draws Decode(v1::Draws& message, Remote& remote);
SampleSummary Decode(v1::SampleSummary& message, Remote& remote);

SampleProgress Decode(const v1::SampleProgress& message);

}  // namespace gradport::client
