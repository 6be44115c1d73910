#include "core/inference/results/stored_spread.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "core/base/status.h"
#include "core/inference/results/partial_errors.h"

namespace gradport::inference {
namespace {

constexpr std::pair<const char*, Matrix Uncertainty::*> kStoredParts[] = {
    {"root ", &Uncertainty::root}, {"loose ", &Uncertainty::loose}};

absl::Status Unsuited(const std::string& key) {
  return Invalid("uncertainty `", key,
                 "` does not suit this model: it is from another, or was edited");
}

// Null unless there is such an array of real numbers and of that rank.
const HostArray* FindStored(const NamedHostArrays& stored, const std::string& key, size_t rank) {
  const auto found = stored.find(key);
  const bool fits = found != stored.end() && found->second.type.shape.size() == rank &&
                    !IsComplex(found->second.type.dtype);
  return fits ? &found->second : nullptr;
}

absl::Status LoadColumns(const NamedHostArrays& stored, const std::string& key, const Piece& piece,
                         Matrix& columns) {
  if (!stored.contains(key)) return absl::OkStatus();
  const HostArray* array = FindStored(stored, key, 2);
  if (array == nullptr || piece.size() == 0 || array->type.shape[1] != piece.size())
    return Unsuited(key);
  const int64_t count = array->type.shape[0];
  if (columns.cols() == 0 && count <= columns.rows() + 1) columns.setZero(columns.rows(), count);
  if (columns.cols() != count) return Unsuited(key);
  columns.middleRows(piece.offset, piece.size()) = ToVector(*array).reshaped(piece.size(), count);
  return absl::OkStatus();
}

absl::StatusOr<Effects> LoadEffects(const NamedHostArrays& stored,
                                    const std::vector<Piece>& pieces) {
  Effects effects;
  std::map<double, const Piece*> by_place;
  for (const Piece& piece : pieces) {
    const HostArray* place = FindStored(stored, "place " + piece.name, 0);
    if (place == nullptr || !IsInteger(place->type.dtype) || piece.size() == 0) continue;
    by_place[place->DoubleAt(0)] = &piece;
    effects.names.insert(piece.name);
  }
  if (effects.names.empty()) return effects;

  const HostArray* values = FindStored(stored, "precision values", 1);
  if (values == nullptr) return Unsuited("precision values");
  LowerTriangle precision;
  for (const auto& [key, positions] : {std::pair("precision rows", &precision.rows),
                                       std::pair("precision columns", &precision.columns)}) {
    const HostArray* places = FindStored(stored, key, 1);
    if (places == nullptr || places->type.shape != values->type.shape) return Unsuited(key);
    for (const double place : ToVector(*places)) {
      const auto after = by_place.upper_bound(place);
      if (after == by_place.begin()) return Unsuited(key);
      const auto& [first, piece] = *std::prev(after);
      if (!(place - first < static_cast<double>(piece->size()))) return Unsuited(key);
      positions->push_back(piece->offset + static_cast<int64_t>(place - first));
    }
  }
  for (const double value : ToVector(*values)) precision.values.push_back(value);
  effects.precision = [precision = std::move(precision)] { return precision; };
  return effects;
}

}  // namespace

void StoreShared(const Estimate& parameter, NamedHostArrays& stored) {
  for (const auto& [prefix, part] : kStoredParts) {
    const Matrix& columns = parameter.shared.*part;
    if (columns.size() == 0) continue;
    stored[prefix + parameter.name] =
        HostArray::FromDoubles({DType::kFloat64, {columns.cols(), columns.rows()}}, columns);
  }
}

absl::Status StoreEffects(const Quantities& quantities, const Vector& point, const Effects& effects,
                          NamedHostArrays& stored) {
  GP_ASSIGN_OR_RETURN(const Vector changes, quantities.Along(point, Vector::Ones(point.size())));
  Vector slopes(point.size());  // Of natural units.
  for (const Quantities::Array& array : quantities.arrays()) {
    if (!array.parameter || !effects.names.contains(array.name)) continue;
    const int64_t offset = quantities.PieceOf(array.name).offset;
    slopes.segment(offset, array.size()) = changes.segment(array.row, array.size());
    stored["place " + array.name] = HostArray::FromIntegers({}, {offset});
  }
  GP_ASSIGN_OR_RETURN(LowerTriangle precision, effects.precision());
  auto& [rows, columns, values] = precision;
  for (size_t k = 0; k < values.size(); ++k) values[k] /= slopes[rows[k]] * slopes[columns[k]];
  const Shape shape = {std::ssize(values)};
  stored["precision rows"] = HostArray::FromIntegers(shape, rows);
  stored["precision columns"] = HostArray::FromIntegers(shape, columns);
  stored["precision values"] = HostArray::FromDoubles({DType::kFloat64, shape}, values);
  return absl::OkStatus();
}

absl::StatusOr<Spread> LoadSpread(const NamedHostArrays& stored, const std::vector<Piece>& pieces,
                                  std::vector<std::string>& unknown) {
  const int64_t size = pieces.back().offset + pieces.back().size();
  GP_ASSIGN_OR_RETURN(Effects effects, LoadEffects(stored, pieces));
  Uncertainty shared = {Matrix(size, 0), Matrix(size, 0)};
  Vector loose = Vector::Zero(size);
  for (const Piece& piece : pieces) {
    for (const auto& [prefix, part] : kStoredParts) {
      GP_RETURN_IF_ERROR(LoadColumns(stored, prefix + piece.name, piece, shared.*part));
    }
    if (piece.size() == 0 || stored.contains("root " + piece.name) ||
        effects.names.contains(piece.name))
      continue;
    loose.segment(piece.offset, piece.size()).setOnes();
    unknown.push_back(piece.name);
  }
  if (!unknown.empty()) {
    shared.loose.conservativeResize(size, shared.loose.cols() + 1);
    shared.loose.rightCols(1) = LooseAlong(loose);
  }
  return Spread{.shared = std::move(shared), .effects = {std::move(effects)}};
}

}  // namespace gradport::inference
