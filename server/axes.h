#pragma once

#include "core/model/model.h"
#include "gradport/v1/service.pb.h"

namespace gradport {

// Says what the axes of `info`'s parameters stand for, so that clients can label estimates.
void DescribeAxes(Model& model, v1::ModelInfo& info);

}  // namespace gradport
