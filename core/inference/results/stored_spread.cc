#include "core/inference/results/stored_spread.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <utility>

#include "core/base/status.h"
#include "core/cholesky/host_solver.h"
#include "core/inference/results/partial_errors.h"

namespace gradport::inference {
namespace {

constexpr int64_t kMostSpreadNumbers = int64_t{1} << 28;

constexpr std::pair<const char*, Matrix Uncertainty::*> kStoredMatrices[] = {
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

absl::Status LoadColumns(const NamedHostArrays& stored, const std::string& key, const Part& part,
                         Matrix& columns) {
  if (!stored.contains(key)) return absl::OkStatus();
  const HostArray* array = FindStored(stored, key, 2);
  if (array == nullptr || part.size() == 0 || array->type.shape[1] != part.size())
    return Unsuited(key);
  const int64_t count = array->type.shape[0];
  if (count > kMostSpreadNumbers / columns.rows()) {
    return absl::ResourceExhaustedError("the fit's uncertainty is too large to predict with");
  }
  if (columns.cols() == 0) columns.setZero(columns.rows(), count);
  if (columns.cols() != count) return Unsuited(key);
  columns.middleRows(part.offset, part.size()) = ToVector(*array).reshaped(part.size(), count);
  return absl::OkStatus();
}

// A symmetric matrix, from the entries of one triangle.
class Precision {
 public:
  Precision(std::vector<Conditional::Entry> entries, int64_t size)
      : entries_(std::move(entries)), size_(size) {}

  // `right` may be longer than the matrix, and is zero there.
  absl::StatusOr<Vector> Solve(const Vector& right) {
    if (!factor_) {
      GP_ASSIGN_OR_RETURN(factor_, Factorize({}));
    }
    const Vector head = right.head(size_);
    GP_ASSIGN_OR_RETURN(const auto solution,
                        factor_->Solve(HostArray::FromDoubles({DType::kFloat64, {size_}}, head)));
    Vector solved = right;
    solved.head(size_) = ToVector(solution.x);
    return solved;
  }

  absl::StatusOr<std::vector<double>> Covariances(absl::Span<const Conditional::Entry> at) const {
    GP_ASSIGN_OR_RETURN(const auto factor, Factorize(at));
    GP_ASSIGN_OR_RETURN(const auto inverse, factor->Invert());
    const absl::Span<const double> all = std::get<HostArray>(inverse.at_terms).elements<double>();
    return std::vector<double>(all.begin(), all.begin() + at.size());
  }

 private:
  // Its first terms are `zeros`.
  absl::StatusOr<std::shared_ptr<const cholesky::Factor>> Factorize(
      absl::Span<const Conditional::Entry> zeros) const {
    cholesky::Pattern pattern = {.parts = {{"the effects", size_}}};
    std::vector<double> terms;
    for (const absl::Span<const Conditional::Entry> some : {zeros, absl::MakeConstSpan(entries_)}) {
      for (const auto& [row, column, value] : some) {
        pattern.rows.push_back(static_cast<int32_t>(row));
        pattern.columns.push_back(static_cast<int32_t>(column));
        terms.push_back(row == column ? value : 2 * value);
      }
    }
    const auto solver = cholesky::HostSolverFor(pattern);
    if (!solver)
      return absl::ResourceExhaustedError("the effects' precision is too much work to factor");
    GP_ASSIGN_OR_RETURN(
        auto factor, solver->Factorize(
                         HostArray::FromDoubles({DType::kFloat64, {std::ssize(terms)}}, terms), 0));
    if (factor->failed_at >= 0) return Unsuited("precision values");
    return factor;
  }

  const std::vector<Conditional::Entry> entries_;
  const int64_t size_;
  std::shared_ptr<const cholesky::Factor> factor_;
};

absl::StatusOr<Effects> LoadEffects(const NamedHostArrays& stored, const std::vector<Part>& parts) {
  Effects effects;
  std::map<double, const Part*> by_place;
  for (const Part& part : parts) {
    const HostArray* place = FindStored(stored, "place " + part.name, 0);
    if (place == nullptr || !IsInteger(place->type.dtype) || part.size() == 0) continue;
    by_place[place->DoubleAt(0)] = &part;
    effects.names.insert(part.name);
  }
  if (effects.names.empty()) return effects;

  const HostArray* values = FindStored(stored, "precision values", 1);
  if (values == nullptr) return Unsuited("precision values");
  std::vector<Conditional::Entry> entries;
  for (const double value : ToVector(*values)) entries.push_back({.value = value});
  for (const auto& [key, position] :
       {std::pair("precision rows", &Conditional::Entry::row),
        std::pair("precision columns", &Conditional::Entry::column)}) {
    const HostArray* places = FindStored(stored, key, 1);
    if (places == nullptr || places->type.shape != values->type.shape) return Unsuited(key);
    for (int64_t k = 0; k < std::ssize(entries); ++k) {
      const double place = places->DoubleAt(k);
      const auto after = by_place.upper_bound(place);
      if (after == by_place.begin()) return Unsuited(key);
      const auto& [first, part] = *std::prev(after);
      if (!(place - first < static_cast<double>(part->size()))) return Unsuited(key);
      entries[k].*position = part->offset + static_cast<int64_t>(place - first);
    }
  }
  // The other parameters get a 1 on the diagonal, which no gradient meets.
  int64_t size = 0;
  for (const Part& part : parts) {
    for (int64_t k = 0; k < part.size() && !effects.names.contains(part.name); ++k)
      entries.push_back({size + k, size + k, 1});
    size += part.size();
  }
  const auto precision = std::make_shared<Precision>(std::move(entries), size);
  effects.times_covariance = [precision](const Vector& right) { return precision->Solve(right); };
  effects.covariances = [precision](absl::Span<const Conditional::Entry> at) {
    return precision->Covariances(at);
  };
  return effects;
}

}  // namespace

void StoreShared(const Estimate& parameter, NamedHostArrays& stored) {
  for (const auto& [prefix, member] : kStoredMatrices) {
    const Matrix& columns = parameter.shared.*member;
    if (columns.size() == 0) continue;
    stored[prefix + parameter.name] =
        HostArray::FromDoubles({DType::kFloat64, {columns.cols(), columns.rows()}}, columns);
  }
}

absl::Status StoreEffects(const Quantities& quantities, const std::set<std::string>& names,
                          const Conditional& conditional, NamedHostArrays& stored) {
  GP_ASSIGN_OR_RETURN(const Vector point, AsVector(conditional.point()));
  GP_ASSIGN_OR_RETURN(const Vector changes, quantities.Along(point, Vector::Ones(point.size())));
  Vector slopes(point.size());  // Of natural units.
  for (const Quantities::Array& array : quantities.arrays()) {
    if (!array.parameter || !names.contains(array.name)) continue;
    const int64_t offset = quantities.PartOf(array.name).offset;
    slopes.segment(offset, array.size()) = changes.segment(array.row, array.size());
    stored["place " + array.name] = HostArray::FromIntegers({}, {offset});
  }
  GP_ASSIGN_OR_RETURN(const std::vector<Conditional::Entry> entries, conditional.Precision());
  std::vector<int64_t> rows;
  std::vector<int64_t> columns;
  std::vector<double> values;
  for (const auto& [row, column, value] : entries) {
    rows.push_back(row);
    columns.push_back(column);
    values.push_back(value / (slopes[row] * slopes[column]));
  }
  const Shape shape = {std::ssize(values)};
  stored["precision rows"] = HostArray::FromIntegers(shape, rows);
  stored["precision columns"] = HostArray::FromIntegers(shape, columns);
  stored["precision values"] = HostArray::FromDoubles({DType::kFloat64, shape}, values);
  return absl::OkStatus();
}

absl::StatusOr<Spread> LoadSpread(const NamedHostArrays& stored, const std::vector<Part>& parts,
                                  std::vector<std::string>& unknown) {
  const int64_t size = parts.back().offset + parts.back().size();
  GP_ASSIGN_OR_RETURN(Effects effects, LoadEffects(stored, parts));
  Uncertainty shared = {Matrix(size, 0), Matrix(size, 0)};
  Vector loose = Vector::Zero(size);
  for (const Part& part : parts) {
    for (const auto& [prefix, member] : kStoredMatrices) {
      GP_RETURN_IF_ERROR(LoadColumns(stored, prefix + part.name, part, shared.*member));
    }
    if (part.size() == 0 || stored.contains("root " + part.name) ||
        effects.names.contains(part.name))
      continue;
    loose.segment(part.offset, part.size()).setOnes();
    unknown.push_back(part.name);
  }
  if (!unknown.empty()) {
    shared.loose.conservativeResize(size, shared.loose.cols() + 1);
    shared.loose.rightCols(1) = LooseAlong(loose);
  }
  return Spread{.shared = std::move(shared), .effects = {std::move(effects)}};
}

}  // namespace gradport::inference
