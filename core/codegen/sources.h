// The OpenCL C that is written by hand: the .cl files of this folder.
#pragma once

#include <string>

#include "absl/strings/string_view.h"

namespace gradport {

// `path` is relative to core/codegen, and must exist.
absl::string_view OpenClFile(absl::string_view path);

// Definitions of the device functions that `code` calls, each after those that it calls.
// gp_NAME is the scalar form, and gp_NAME_8 the form for vectors.
std::string DeviceFunctionsFor(absl::string_view code);

// `code`, with each call of a device function turned into a call of its vector form.
std::string WithVectorCalls(absl::string_view code);

}  // namespace gradport
