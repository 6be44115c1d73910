#include "core/inference/element_names.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace gradport::inference {

ElementNames::ElementNames(Model& model, Labelled labelled) {
  for (auto& [name, axes] : DescribeAxes(model.joint())) {
    for (Axis& axis : axes) {
      if (labelled == Labelled::kGroups && axis.codes_of.empty()) axis.names.clear();
      AddAxis(name, std::move(axis));
    }
  }
}

void ElementNames::AddOutputs(Model& model) {
  for (OutputAxes& output : DescribeOutputs(model.joint()))
    axes_.try_emplace(output.name, std::move(output.axes));
}

void ElementNames::AddAxis(const std::string& array, Axis axis) {
  axes_[array].push_back(std::make_shared<const Axis>(std::move(axis)));
}

std::string ElementNames::Of(const std::string& array, const Shape& shape, int64_t position) const {
  const auto given = given_.find(array);
  if (given != given_.end() && position < std::ssize(given->second) &&
      !given->second[position].empty())
    return given->second[position];
  if (shape.empty()) return array;
  const auto known = axes_.find(array);
  const bool has_axes = known != axes_.end() && known->second.size() == shape.size();
  const Shape coordinates = Coordinates(position, shape);
  std::vector<std::string> labels;
  for (size_t k = 0; k < shape.size(); ++k) {
    const Axis* axis = has_axes ? known->second[k].get() : nullptr;
    const bool labelled = axis != nullptr && std::ssize(axis->names) == shape[k];
    labels.push_back(labelled ? axis->names[coordinates[k]] : absl::StrCat(coordinates[k]));
  }
  return absl::StrCat(array, "[", absl::StrJoin(labels, ", "), "]");
}

std::string ElementNames::OfFlat(const ParameterLayout& parameter, int64_t position) const {
  if (parameter.flat_size != Elements(parameter.type.shape)) return parameter.name;
  return Of(parameter.name, parameter.type.shape, position - parameter.flat_offset);
}

const ParameterLayout& ParameterAt(const Model& model, int64_t position) {
  return *std::ranges::find_if(model.parameters(), [&](const ParameterLayout& parameter) {
    return position < parameter.flat_offset + parameter.flat_size;
  });
}

}  // namespace gradport::inference
