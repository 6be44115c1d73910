#include "gradport/labels.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace gradport::client {

const ModelInfo::Parameter* FindArray(const ModelInfo& model, const std::string& name) {
  for (const auto* arrays : {&model.parameters, &model.integrated, &model.output_axes}) {
    const auto found = std::ranges::find(*arrays, name, &ModelInfo::Parameter::name);
    if (found != arrays->end()) return &*found;
  }
  return nullptr;
}

std::string LabelledName(const ModelInfo& model, const std::string& name, const Shape& shape,
                         int64_t position) {
  if (shape.empty()) return name;
  const ModelInfo::Parameter* array = FindArray(model, name);
  const bool known = array != nullptr && array->axes.size() == shape.size();
  std::vector<std::string> labels(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    const int64_t index = position % shape[axis];
    const bool named = known && std::ssize(array->axes[axis].names) == shape[axis];
    labels[axis] = named ? array->axes[axis].names[index] : absl::StrCat(index);
  }
  return absl::StrCat(name, "[", absl::StrJoin(labels, ", "), "]");
}

}  // namespace gradport::client
