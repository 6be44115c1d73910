#include "core/library/factors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/library/arrays.h"

namespace gradport {
namespace {

// One number, or two for an interaction. 7 and 7.0 are one ID.
using Id = std::array<long double, 2>;
using Codebook = absl::flat_hash_map<Id, int32_t>;
constexpr int32_t kUnseen = -1;

// A list of IDs is a vector, or a matrix with a pair in each row.
Id IdAt(const HostArray& list, int64_t k) {
  if (list.type.shape.size() == 1) return {list.ExactAt(k), 0};
  return {list.ExactAt(2 * k), list.ExactAt(2 * k + 1)};
}

Codebook CodebookOf(const HostArray& list) {
  Codebook codes;
  for (int32_t code = 0; code < list.type.shape[0]; ++code) codes.emplace(IdAt(list, code), code);
  return codes;
}

// The ID of each row, from one array or two of the same shape.
class Ids {
 public:
  Ids(Context& context, std::vector<Value> parts) : context_(context), parts_(std::move(parts)) {
    for (const Value part : parts_) contents_.push_back(&context.Contents(part, "the IDs"));
    present_ = &context.OfRows(parts_, [this] { return SortedDistinct(); });
  }

  // Those that occur, as a sorted list.
  const HostArray& present() const { return *present_; }

  HostArray HostCodes(const Codebook& codebook) const {
    HostArray codes = HostArray::Zeros({DType::kInt32, parts_[0].shape()});
    const absl::Span<int32_t> out = codes.mutable_elements<int32_t>();
    absl::flat_hash_map<Bits, int32_t> met;
    for (int64_t i = 0; i < std::ssize(out); ++i) {
      const auto [entry, added] = met.try_emplace(BitsAt(i), kUnseen);
      if (added && codebook.contains(At(i))) entry->second = codebook.at(At(i));
      out[i] = entry->second;
    }
    return codes;
  }

  // Each row's position in the list `known`.
  Value Codes(const HostArray& known) const {
    const Codebook codebook = CodebookOf(known);
    if (const Value looked_up = FromTable(codebook)) return looked_up;
    HostArray codes = HostCodes(codebook);
    const absl::Span<const int32_t> out = codes.elements<int32_t>();
    const int64_t unseen = std::ranges::find(out, kUnseen) - out.begin();
    const Value literal = Literal(context_.graph(), std::move(codes));
    if (unseen == literal.elements()) return literal;
    if (!context_.DefersUnseenIds()) {
      Refuse("element ", unseen, " is ", Spelled(unseen),
             ", an ID that the model lacks (only groups(id) takes new ones)");
    }
    return Check(literal, NotEqual(literal, kUnseen), parts_[0], CheckInfo::Scope::kCall,
                 absl::StrCat("the fit has not seen ", Spelled(unseen), ". IDs must be the fit's"));
  }

 private:
  using Bits = std::array<int64_t, 2>;  // Far faster to hash than an Id.

  Bits BitsAt(int64_t i) const {
    Bits bits = {};
    for (size_t k = 0; k < contents_.size(); ++k) {
      const HostArray& part = *contents_[k];
      bits[k] =
          IsFloat(part.type.dtype) ? std::bit_cast<int64_t>(part.DoubleAt(i)) : part.IntegerAt(i);
    }
    return bits;
  }

  Id At(int64_t i) const {
    Id id = {};
    for (size_t k = 0; k < contents_.size(); ++k) id[k] = contents_[k]->ExactAt(i);
    if (std::isnan(id[0])) Refuse("an ID cannot be missing, but element ", i, " is NaN");
    return id;
  }

  std::string Spelled(int64_t i) const {
    const std::string first = context_.Spell(0, At(i)[0]);
    return parts_.size() == 1 ? first : absl::StrCat(first, " with ", context_.Spell(1, At(i)[1]));
  }

  HostArray SortedDistinct() const {
    absl::flat_hash_map<Bits, bool> met;
    std::vector<std::pair<Id, int64_t>> firsts;
    for (int64_t i = 0, count = parts_[0].elements(); i < count; ++i) {
      if (met.try_emplace(BitsAt(i)).second) firsts.emplace_back(At(i), i);
    }
    std::ranges::sort(firsts);
    const auto same = [](const auto& a, const auto& b) { return a.first == b.first; };  // 0 and -0
    firsts.erase(std::ranges::unique(firsts, same).begin(), firsts.end());

    if (parts_.size() == 2) {
      std::vector<int64_t> pairs;
      for (const auto& [id, i] : firsts) std::ranges::copy(BitsAt(i), std::back_inserter(pairs));
      return HostArray::FromIntegers({std::ssize(firsts), 2}, pairs);
    }
    const HostArray& ids = *contents_[0];
    HostArray list{{ids.type.dtype, {std::ssize(firsts)}}};
    const int64_t width = ByteSize(ids.type.dtype);
    for (const auto& [id, i] : firsts) list.bytes.append(ids.bytes, i * width, width);
    return list;
  }

  // Many rows of whole IDs in a short range are coded on the device, by a table over that range.
  // Null for others.
  Value FromTable(const Codebook& codebook) const {
    constexpr int64_t kLeastRows = 1 << 16;
    constexpr long double kLargestId = 1 << 30;
    const int64_t rows = parts_[0].elements();
    if (rows < kLeastRows) return {};
    const int64_t count = present_->type.shape[0];
    Id lowest = IdAt(*present_, 0), highest = lowest;
    for (int64_t k = 0; k < count; ++k) {
      const Id id = IdAt(*present_, k);
      if (!codebook.contains(id) || id[0] != std::floor(id[0])) return {};
      for (size_t part = 0; part < id.size(); ++part) {
        if (std::abs(id[part]) > kLargestId) return {};
        lowest[part] = std::min(lowest[part], id[part]);
        highest[part] = std::max(highest[part], id[part]);
      }
    }
    const auto width = static_cast<int64_t>(highest[1] - lowest[1] + 1);
    const auto slot = [&](const Id& id) {
      return static_cast<int64_t>((id[0] - lowest[0]) * width + id[1] - lowest[1]);
    };
    if (slot(highest) >= rows / 4) return {};

    HostArray table = HostArray::Zeros({DType::kInt32, {slot(highest) + 1}});
    for (int64_t k = 0; k < count; ++k) {
      const Id id = IdAt(*present_, k);
      table.mutable_elements<int32_t>()[slot(id)] = codebook.at(id);
    }
    Graph& graph = context_.graph();
    const auto offset = [&](int part) {
      return Cast(parts_[part], DType::kInt64) - Extent(graph, static_cast<int64_t>(lowest[part]));
    };
    const Value slots =
        parts_.size() == 1 ? offset(0) : offset(0) * Extent(graph, width) + offset(1);
    return Gather(Literal(graph, std::move(table)), {slots});
  }

  Context& context_;
  std::vector<Value> parts_;
  std::vector<const HostArray*> contents_;
  const HostArray* present_ = nullptr;
};

// The IDs in the order of their codes.
HostArray InOrder(const Call& call, const HostArray& present) {
  Context& context = call.context();
  const auto given = [&](absl::string_view name) -> const HostArray& {
    return context.Contents(Reshape(call.Array(name), {call.Array(name).elements()}), name);
  };
  HostArray list = call.Has("levels") ? given("levels") : present;
  const Codebook codebook = CodebookOf(list);
  if (std::ssize(codebook) < list.type.shape[0]) Refuse("levels names an ID twice");
  for (int64_t k = 0; k < present.type.shape[0]; ++k) {
    if (!codebook.contains(IdAt(present, k)))
      Refuse("levels lacks ", context.Spell(0, present.ExactAt(k)), ", which occurs");
  }
  if (!call.Has("reference")) return list;
  const Value reference = call.Array("reference");
  if (reference.rank() != 0) Refuse("reference must be one label or number");
  const Id id = reference->kind != Kind::kConstant ? IdAt(given("reference"), 0)
                : IsFloat(reference.dtype())
                    ? Id{reference->as<Constant>().real, 0}
                    : Id{static_cast<long double>(reference->as<Constant>().integer), 0};
  if (!codebook.contains(id)) Refuse("no row has the reference ", context.Spell(0, id[0]));
  const int64_t width = ByteSize(list.type.dtype);
  const auto start = list.bytes.begin() + codebook.at(id) * width;
  std::rotate(list.bytes.begin(), start, start + width);
  return list;
}

}  // namespace

Value Factor(const Call& call) {
  const Ids ids(call.context(), {call[0]});
  return ids.Codes(call.context().AsFitted([&] { return InOrder(call, ids.present()); }));
}

IdCodes CodesOf(Context& context, Value ids) {
  const Ids found(context, {ids});
  return {found.present(),
          context.OfRows({ids}, [&] { return found.HostCodes(CodebookOf(found.present())); })};
}

Value Interaction(const Call& call) {
  std::vector<Value> parts = call.Positional();
  if (parts[0].shape() != parts[1].shape()) {
    Refuse("the shapes ", ToString(parts[0].shape()), " and ", ToString(parts[1].shape()),
           " must be the same");
  }
  for (Value& part : parts) {
    if (IsFloat(part.dtype())) Refuse("these IDs are floats, so write factor(x) for them");
    // An ID that an inner factor has not seen makes a pair that is unseen too.
    const bool deferred = call.context().DefersUnseenIds() && part->kind == Kind::kCheck &&
                          part->operands[0]->kind == Kind::kLiteral;
    if (deferred) part = part->operands[0];
  }
  const Ids ids(call.context(), std::move(parts));
  return ids.Codes(call.context().AsFitted([&] { return ids.present(); }));
}

}  // namespace gradport
