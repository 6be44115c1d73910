// Sparse matrices, as lists of entries. A product is a gather and a scatter-add, so the graph
// never has a sparse type, and every derivative follows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/library/call.h"
#include "core/library/function.h"

namespace gradport {

// The result of a call that can take a sparse argument and has one; nothing for any other call.
// `names` and `arguments` are as for a Call. Throws GraphError.
std::optional<Meaning> CallIfSparse(Context& context, const Function& function,
                                    const std::vector<std::string>& names,
                                    const std::vector<const Meaning*>& arguments);

}  // namespace gradport
