#include "core/device/array_builder.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"

namespace gradport {

absl::StatusOr<ArrayBuilder> ArrayBuilder::Create(Device& device, const ArrayType& type,
                                                  Order order, bool narrow) {
  ArrayBuilder builder(device, type, order);
  // What would not fit even in its narrowest form is refused before its bytes come.
  const int64_t least_bytes = Elements(type.shape) / (type.shape.size() == 2 ? 8 : 1);
  if (narrow && least_bytes <= std::min(device.budget_bytes(), device.info().max_buffer_bytes)) {
    GP_ASSIGN_OR_RETURN(builder.survey_, Survey::Create(device, type));
  } else {
    GP_ASSIGN_OR_RETURN(builder.plain_, AllocateArray(device, type));
  }
  return builder;
}

absl::Status ArrayBuilder::Add(TileKernels& kernels, const Tile& tile) {
  if (survey_) GP_RETURN_IF_ERROR(survey_->Add(kernels, tile));
  if (plain_ == nullptr) {
    GP_RETURN_IF_ERROR(survey_->Update(kernels));
    columns_seen_ = std::max(columns_seen_, tile.region.columns.end());
    if (Halves(columns_seen_)) return KeepAsPart(kernels, tile);
    const absl::Status moved = MoveToPlain(kernels);
    // The columns still to come may be narrow enough for the room that there is.
    if (absl::IsResourceExhausted(moved) && Halves(WholeOf(type_.shape).columns.count)) {
      return KeepAsPart(kernels, tile);
    }
    GP_RETURN_IF_ERROR(moved);
    if (!IsWorthNarrowing() && !survey_->range()) survey_.reset();
  }
  if (tile.memory == plain_->memory) return absl::OkStatus();
  return kernels.Copy({tile}, TilesOf(*plain_, order_));
}

absl::StatusOr<DeviceArrayPtr> ArrayBuilder::Finish(TileKernels& kernels) {
  if (!survey_) return plain_;
  GP_RETURN_IF_ERROR(survey_->Update(kernels));
  // Parts are left only if the array is worth narrowing.
  absl::StatusOr<DeviceArray> array = IsWorthNarrowing() ? Narrowed(kernels) : *plain_;
  if (absl::IsResourceExhausted(array.status()) && plain_ != nullptr) array = *plain_;
  GP_RETURN_IF_ERROR(array.status());
  array->range = survey_->range();
  plain_ = std::make_shared<const DeviceArray>(*std::move(array));
  parts_.clear();
  survey_.reset();
  return plain_;
}

std::vector<FormGroup> ArrayBuilder::Groups() const {
  return survey_->Groups(WholeOf(type_.shape).columns);
}

Layout ArrayBuilder::LayoutOf(Form form) const {
  return {.panel = LayoutFor(type_, device_->info().gpu).panel,
          .form = form,
          .packed = type_.shape.size() == 2 && form != Form::kPlain &&
                    BitsOf(form, type_.dtype) < kPackedWordBits};
}

bool ArrayBuilder::Halves(int64_t columns) const {
  int64_t bits = 0;
  for (const FormGroup& group : survey_->Groups({0, columns})) {
    bits += group.count * BitsOf(group.form, type_.dtype);
  }
  return bits <= columns * (BitsOf(Form::kPlain, type_.dtype) / 2) && IsWorthNarrowing();
}

bool ArrayBuilder::IsWorthNarrowing() const {
  int64_t bytes = 0;
  for (const FormGroup& group : Groups()) {
    bytes += StoredBytes({type_.dtype, {type_.shape[0], group.count}}, LayoutOf(group.form));
  }
  return 4 * bytes <= 3 * StoredBytes(type_, LayoutOf(Form::kPlain));
}

// A part lies column by column with nothing between its rows, so even one column of bits is small.
absl::Status ArrayBuilder::KeepAsPart(TileKernels& kernels, const Tile& tile) {
  for (FormGroup& group : survey_->Groups(tile.region.columns)) {
    const int64_t bits = BitsOf(group.form, type_.dtype);
    const int64_t column_bytes = CeilDiv(tile.region.rows.count * bits, 8);
    GP_ASSIGN_OR_RETURN(auto memory, device_->Allocate(group.count * column_bytes));
    parts_.push_back({.memory = std::move(memory),
                      .encoding = EncodingOf(group.form, type_.dtype),
                      .region = tile.region,
                      .columns = std::move(group.columns),
                      .row_steps = {bits},
                      .column_steps = {8 * column_bytes}});
    GP_RETURN_IF_ERROR(kernels.Copy({tile}, {&parts_.back(), 1}));
  }
  return absl::OkStatus();
}

absl::Status ArrayBuilder::MoveToPlain(TileKernels& kernels) {
  GP_ASSIGN_OR_RETURN(DeviceArrayPtr plain, AllocateArray(*device_, type_));
  GP_RETURN_IF_ERROR(kernels.Copy(parts_, TilesOf(*plain, order_)));
  parts_.clear();
  plain_ = std::move(plain);
  return absl::OkStatus();
}

absl::StatusOr<DeviceArray> ArrayBuilder::Narrowed(TileKernels& kernels) const {
  DeviceArray array{.type = type_, .layout = LayoutOf(Form::kPlain)};
  for (FormGroup& group : Groups()) {
    if (group.columns.empty()) {
      GP_ASSIGN_OR_RETURN(array, AllocateInLayout(*device_, type_, LayoutOf(group.form)));
    } else {
      const ArrayType type = {type_.dtype, {type_.shape[0], group.count}};
      GP_ASSIGN_OR_RETURN(DeviceArray block,
                          AllocateInLayout(*device_, type, LayoutOf(group.form)));
      array.blocks.push_back(
          {std::move(group.columns), std::make_shared<const DeviceArray>(std::move(block))});
    }
  }
  const std::vector<Tile> targets = TilesOf(array, order_);
  GP_RETURN_IF_ERROR(plain_ != nullptr ? kernels.Copy(TilesOf(*plain_, order_), targets)
                                       : kernels.Copy(parts_, targets));
  return array;
}

}  // namespace gradport
