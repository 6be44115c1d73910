#include "core/inference/results/sandwich.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "core/autodiff/autodiff.h"
#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/inference/results/row_terms.h"

namespace gradport::inference {
namespace {

constexpr const char* kDirections = "`directions`";

// The scores add up to zero, unless the target has a prior, or a part such as n * log(sigma) that
// belongs to all rows alike. Centring is right for both.
Value Centred(Value rows) {
  return rows - Sum(rows, {0}) / Cast(Extent(rows.graph(), rows.elements()), rows.dtype());
}

Value SumInClusters(Draft& draft, Value rows, const Clusters& clusters) {
  if (std::ssize(clusters.codes) != rows.elements()) {
    Refuse("there are clusters for ", clusters.codes.size(), " rows, but the target sums over ",
           rows.elements());
  }
  const Value codes =
      draft.AddData("`clusters`", HostArray::FromIntegers(rows.shape(), clusters.codes).view());
  return Centred(Gather(ScatterAdd(rows, {codes}, {clusters.count}), {codes}));
}

// S'S v is a forward pass for S v, and a reverse pass from that.
Value MeatTimesDirection(Draft& draft, Value terms, const std::optional<Clusters>& clusters) {
  const std::vector<Variable> parameters = draft.Parameters();
  const std::vector<Part> parts = draft.Parts();
  const Value direction = draft.AddInput(kDirections, {draft.point_size()});
  std::vector<Value> inputs;
  std::vector<Value> tangents;
  for (size_t k = 0; k < parts.size(); ++k) {
    inputs.push_back(parameters[k].input);
    tangents.push_back(
        Reshape(Slice(direction, 0, parts[k].offset, parts[k].size()), parts[k].shape));
  }
  Value scores = Centred(Jvp({terms}, inputs, tangents)[0]);
  if (clusters) scores = SumInClusters(draft, scores, *clusters);
  std::vector<Value> products = Vjp({terms}, {scores}, inputs);
  for (Value& product : products) product = Reshape(product, {product.elements()});
  return Concatenate(products, 0);
}

}  // namespace

absl::StatusOr<Clusters> Clusters::Of(const HostArray& ids) {
  if (ids.type.shape.size() != 1 || IsComplex(ids.type.dtype)) {
    return Invalid("the clusters must be a vector of real numbers, not ", ToString(ids.type));
  }
  Clusters clusters;
  // Every int64 and every double has an exact long double, so no two IDs merge.
  absl::flat_hash_map<long double, int64_t> code_of;
  for (int64_t row = 0; row < ids.type.shape[0]; ++row) {
    const long double id = ids.ExactAt(row);
    if (std::isnan(id)) return Invalid("the cluster of row ", row, " is nan");
    clusters.codes.push_back(code_of.emplace(id, code_of.size()).first->second);
  }
  clusters.count = std::ssize(code_of);
  if (clusters.count < 2) return Invalid("there must be at least two clusters");
  return clusters;
}

absl::StatusOr<Sandwich> Sandwich::Create(Model& model, const NamedArguments& inputs,
                                          const std::optional<Clusters>& clusters) {
  // Directions share each read of the data, and each takes a number for every row.
  constexpr int64_t kLargestBatch = 16;
  constexpr int64_t kMostScores = int64_t{1} << 26;
  GP_ASSIGN_OR_RETURN(Draft draft, Draft::Create(model, model.source(), inputs, {.value = true},
                                                 Units::kUnconstrained));
  absl::StatusOr<Sandwich> sandwich = Catching([&] {
    const Value terms = RowTerms(draft);
    const int64_t size = draft.point_size();
    const int64_t batch =
        std::clamp<int64_t>(kMostScores / terms.elements(), 1, std::min(size, kLargestBatch));
    const int64_t units = clusters ? clusters->count : terms.elements();
    std::vector<std::string> warnings;
    if (terms.elements() != CountRows(model)) {
      warnings.push_back(absl::StrCat("the data has ", CountRows(model), " rows, but the robust ",
                                      "errors come from the target's ", terms.elements(),
                                      " terms"));
    }
    if (units <= size) {
      warnings.push_back(absl::StrCat(units, clusters ? " clusters" : " rows", " are too few for ",
                                      size,
                                      " parameters, so some robust errors may be far too small"));
    }
    draft.built().outputs = {{"products", MeatTimesDirection(draft, terms, clusters)}};
    draft.built().result = {};
    const Slot directions = {
        .name = kDirections, .type = {DType::kFloat64, {batch, size}}, .batched = true};
    return Sandwich(
        ValueOrThrow(std::move(draft).Finish({.slots = {directions}, .outputs = {"products"}})),
        batch, clusters ? static_cast<double>(units) / static_cast<double>(units - 1) : 1,
        std::move(warnings));
  });
  if (absl::IsInvalidArgument(sandwich.status())) return At(sandwich.status(), "no robust errors");
  return sandwich;
}

absl::StatusOr<Matrix> Sandwich::Root(const Vector& x, const Matrix& root) const {
  Matrix meat(root.cols(), root.cols());
  for (int64_t first = 0; first < root.cols(); first += batch_) {
    const int64_t count = std::min(batch_, root.cols() - first);
    Vector directions = Vector::Zero(batch_ * x.size());
    directions.head(count * x.size()) = root.middleCols(first, count).reshaped();
    const HostView batch = {{DType::kFloat64, {batch_, x.size()}}, ViewOf(directions).bytes};
    GP_ASSIGN_OR_RETURN(const std::vector<Result> results, call_.Run(x, {batch}));
    const Vector products = ToVector(results[0]);
    meat.middleCols(first, count) =
        root.transpose() * Eigen::Map<const Matrix>(products.data(), x.size(), count);
  }
  // With few clusters it is singular, and has no Cholesky factor.
  const Eigen::SelfAdjointEigenSolver<Matrix> eigen(factor_ * meat);
  const Matrix turned = root * eigen.eigenvectors();
  return Matrix(turned * eigen.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal());
}

}  // namespace gradport::inference
