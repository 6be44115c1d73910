// Loads the elements of an array that is stored in a narrow form. See core/base/layout.h.
#pragma once

#include "core/plan/plan.h"

namespace gradport {

// The element type and shape with which a kernel reads a buffer of this layout. Every narrow
// integer form is read as int32.
ArrayType TypeOfWords(const ArrayType& type, Layout layout);

// Element `at` of the node that `buffer` holds, whatever its form.
Expr LoadElement(Plan& plan, int buffer, Indices at);

}  // namespace gradport
