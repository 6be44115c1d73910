#include "core/device/survey.h"

#include <map>

#include "core/base/status.h"

namespace gradport {

Survey::Survey(const ArrayType& type)
    : type_(type),
      by_column_(type.shape.size() == 2 && type.shape[1] <= kMostColumnsWithOwnForms),
      findings_(TileKernels::kRangeWords + (by_column_ ? type.shape[1] : 1)) {}

absl::StatusOr<Survey> Survey::Create(Device& device, const ArrayType& type) {
  Survey survey(type);
  GP_ASSIGN_OR_RETURN(survey.on_device_,
                      device.Allocate(survey.findings_.size() * sizeof(uint32_t)));
  return survey;
}

absl::Status Survey::Add(TileKernels& kernels, const Tile& tile) const {
  return kernels.Survey(tile, *on_device_, by_column_);
}

absl::Status Survey::Update(TileKernels& kernels) {
  return kernels.Read(*on_device_, 0, on_device_->bytes, findings_.data());
}

bool Survey::Fits(Form form, int64_t slot) const {
  const uint32_t misfits = findings_[TileKernels::kRangeWords + slot];
  return (misfits >> static_cast<int>(EncodingOf(form, type_.dtype)) & 1) == 0;
}

Form Survey::NarrowestForm(int64_t slot) const {
  using enum Form;
  for (const Form form : {kBit, kUint8, kInt8, kInt16, kInt32, kFloat32}) {
    if (form == kBit && type_.shape.size() != 2) continue;
    if (BitsOf(form, type_.dtype) < BitsOf(kPlain, type_.dtype) && Fits(form, slot)) return form;
  }
  return kPlain;
}

std::vector<FormGroup> Survey::Groups(Interval columns) const {
  if (!by_column_) return {{.form = NarrowestForm(0), .count = columns.count}};
  std::map<Form, std::vector<int64_t>> by_form;
  for (int64_t column = columns.first; column < columns.end(); ++column) {
    by_form[NarrowestForm(column)].push_back(column);
  }
  std::vector<FormGroup> groups;
  groups.reserve(by_form.size());
  for (const auto& [form, members] : by_form)
    groups.push_back({form, members, std::ssize(members)});
  if (groups.size() == 1) groups[0].columns.clear();
  return groups;
}

std::optional<WholeRange> Survey::range() const {
  if (type_.shape.size() != 1 || !Fits(Form::kInt32, 0)) return std::nullopt;
  return WholeRange{INT32_MAX - int64_t{findings_[0]}, INT32_MIN + int64_t{findings_[1]}};
}

}  // namespace gradport
