#include "core/inference/results/quantities.h"

#include <algorithm>
#include <optional>

#include "core/base/status.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/inference/results/links.h"
#include "core/inference/source_nodes.h"
#include "core/model/checks.h"

namespace gradport::inference {
namespace {

constexpr const char* kShifts = "`shifts`";

struct Listing {
  std::vector<Quantities::Array> arrays;
  std::vector<Value> values;
  int64_t elements = 0;
  int64_t rows = 0;

  int64_t Append(Value value) {
    values.push_back(value);
    if (rows > kMaxElements) Refuse("the outputs have too many elements");
    return std::exchange(rows, rows + value.elements());
  }
};

Listing ListArrays(Draft& draft, bool parameters) {
  Listing listing;
  const auto add = [&](const std::string& name, Value value) -> Quantities::Array& {
    return listing.arrays.emplace_back(Quantities::Array{.name = name,
                                                         .shape = value.shape(),
                                                         .row = listing.Append(value),
                                                         .uses = draft.ParametersIn(value)});
  };
  for (const auto& [name, value, complex] : draft.built().outputs) {
    if (complex) Refuse("output `", name, "` is complex, so it has no standard error");
    add(name, value);
  }
  for (const Variable& variable : parameters ? draft.Parameters() : std::vector<Variable>()) {
    Quantities::Array& array = add(variable.name, variable.natural);
    array.parameter = true;
    array.elementwise = array.uses.size() == 1 &&
                        FindDeclaration(draft.source(), variable.name)->constraint.empty();
  }
  listing.elements = listing.rows;
  return listing;
}

void AddLinks(Draft& draft, Listing& listing) {
  const Links links(draft);
  const std::vector<Value> plain = WithoutChecks(listing.values);
  std::vector<std::optional<Link>> found;
  for (size_t k = 0; k < plain.size(); ++k) {
    found.push_back(links.Of(plain[k]));
    if (found[k]) listing.arrays[k].link_row = listing.Append(found[k]->free);
  }
  const Value shifts = draft.AddInput(kShifts, {listing.rows - listing.elements});
  for (size_t k = 0; k < plain.size(); ++k) {
    if (!found[k]) continue;
    const Quantities::Array& array = listing.arrays[k];
    const Value shift =
        Reshape(Slice(shifts, 0, array.link_row - listing.elements, array.size()), array.shape);
    listing.values[k] =
        Where(Equal(shift, 0), listing.values[k], found[k]->Shifted(plain[k], shift));
  }
}

}  // namespace

absl::StatusOr<Quantities> Quantities::Create(Draft draft, Choices choices) {
  return Catching([&] {
    Listing listing = ListArrays(draft, choices.parameters);
    if (choices.links) AddLinks(draft, listing);

    Query query = {.slots = {VectorSlot(Slot::Use::kTangent, "", draft.point_size())}};
    if (listing.rows > listing.elements) {
      query.slots.push_back(
          VectorSlot(Slot::Use::kInput, kShifts, listing.rows - listing.elements));
    }
    draft.built().outputs.clear();
    for (const Value value : listing.values) {
      query.outputs.push_back(absl::StrCat(query.outputs.size()));
      draft.built().outputs.push_back({query.outputs.back(), value});
    }
    std::vector<Part> parts = draft.Parts();
    return Quantities(ValueOrThrow(std::move(draft).Finish(std::move(query))),
                      std::move(listing.arrays), std::move(parts), listing.elements, listing.rows);
  });
}

const Part& Quantities::PartOf(const std::string& parameter) const {
  return *std::ranges::find(parts_, parameter, &Part::name);
}

absl::StatusOr<std::vector<Result>> Quantities::Run(const Vector& point, const Vector& tangent,
                                                    const Vector& shift) const {
  if (rows_ == elements_) return call_.Run(point, {ViewOf(tangent)});
  Vector of_links = Vector::Zero(rows_ - elements_);
  if (shift.size() > 0) of_links = shift.tail(of_links.size());
  return call_.Run(point, {ViewOf(tangent), ViewOf(of_links)});
}

absl::StatusOr<std::vector<HostArray>> Quantities::At(const Vector& point,
                                                      const Vector& shift) const {
  GP_ASSIGN_OR_RETURN(std::vector<Result> results, Run(point, Vector::Zero(point.size()), shift));
  std::vector<HostArray> values;
  values.reserve(arrays_.size());
  for (size_t k = 0; k < arrays_.size(); ++k) {
    values.push_back(std::get<HostArray>(std::move(results[k])));
  }
  return values;
}

absl::StatusOr<Vector> Quantities::Along(const Vector& point, const Vector& tangent) const {
  GP_ASSIGN_OR_RETURN(const std::vector<Result> results, Run(point, tangent, {}));
  Vector changes(rows_);
  int64_t row = 0;
  for (size_t k = results.size() / 2; k < results.size(); ++k) {
    const Vector change = ToVector(results[k]);
    changes.segment(row, change.size()) = change;
    row += change.size();
  }
  return changes;
}

}  // namespace gradport::inference
