#include "core/library/call.h"

#include <algorithm>

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/library/arrays.h"

namespace gradport {
namespace {

// The contents of a small array that was written out in the model.
std::optional<HostArray> Written(Value value, DType dtype) {
  const bool constant = value->kind == Kind::kConstant;
  if (IsComplex(dtype) || (!constant && value->kind != Kind::kLiteral)) return std::nullopt;

  HostArray written = HostArray::Zeros({dtype, value.shape()});
  for (int64_t i = 0; i < value.elements(); ++i) {
    if (dtype == DType::kInt64) {
      written.mutable_elements<int64_t>()[i] =
          constant ? value->as<Constant>().integer : value->as<LiteralInfo>()->IntegerAt(i);
    } else {
      const double real =
          constant ? value->as<Constant>().real : value->as<LiteralInfo>()->DoubleAt(i);
      written.bytes.replace(i * ByteSize(dtype), ByteSize(dtype),
                            HostArray::FromDoubles({dtype, {}}, {real}).bytes);
    }
  }
  return written;
}

// A list of numbers becomes one literal, where Stack would make a node for each.
Value ListToArray(Graph& graph, absl::Span<const Value> items) {
  if (items.empty()) return Full(graph, 0, {graph.default_float(), {0}});
  constexpr int64_t kMaxNestedElements = 256;
  HostArray joined{{CommonType(items), items[0].shape()}};
  if (IsFloat(joined.type.dtype) && std::ranges::all_of(items, [](Value v) { return v->weak; }))
    joined.type.dtype = graph.default_float();
  const int64_t count = std::ssize(items);
  if (items[0].rank() > 0 && items[0].elements() > kMaxNestedElements / count)
    return Stack(items, 0);
  for (const Value item : items) {
    if (item.shape() != items[0].shape()) return Stack(items, 0);
    const std::optional<HostArray> written = Written(item, joined.type.dtype);
    if (!written) return Stack(items, 0);
    joined.bytes += written->bytes;
  }
  joined.type.shape.insert(joined.type.shape.begin(), count);
  RequireValid(joined.type.shape);
  return Literal(graph, std::move(joined));
}

}  // namespace

// NOLINTNEXTLINE(misc-no-recursion): a valid graph nests lists at most kMaxRank deep.
Value Context::ToArray(const Meaning& argument) {
  if (argument.complex) Refuse("expected a real array, but found a complex one");
  if (argument.array) return argument.array;
  if (argument.text != nullptr) {
    Refuse("a string can only be compared with text by == or !=, be an index, or name a level of ",
           "factor. Backticks quote a name");
  }
  if (argument.sparse) {
    Refuse(argument.sparse->name,
           " is a sparse matrix, which allows only @ and dot with a dense array, .T, scaling by a "
           "real number, len, rows, cols, size and shape; for anything else supply it dense, as "
           "toarray() does in Python");
  }
  if (argument.form != Meaning::Form::kList)
    Refuse("expected an array or a number, but found None, a slice or ...");
  std::vector<Value> items;
  items.reserve(argument.items.size());
  for (const Meaning* item : argument.items) items.push_back(ToArray(*item));
  return argument.array = ListToArray(graph(), items);
}

int64_t Context::ToInteger(const Meaning& argument, absl::string_view what) {
  const Value value = ToArray(argument);
  if (value.rank() != 0 || value.dtype() > DType::kInt64)
    Refuse(what, " must be one integer, but is ", ToString(value.type()));
  if (value->kind == Kind::kConstant) return value->as<Constant>().integer;
  return Contents(value, what).IntegerAt(0);
}

int NormalAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) Refuse("there is no axis ", axis, " among ", rank, " axes");
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

const Meaning* Call::Find(absl::string_view name) const {
  const auto found = std::ranges::find(names_, name);
  return found == names_.end() ? nullptr : arguments_[found - names_.begin()];
}

std::vector<Value> Call::Positional() const {
  std::vector<Value> arrays;
  arrays.reserve(arguments_.size());
  for (const Meaning* argument : arguments_) arrays.push_back(context_.ToArray(*argument));
  return arrays;
}

bool Call::Has(absl::string_view name) const {
  return Find(name) != nullptr && Find(name)->form != Meaning::Form::kNone;
}

Value Call::Array(absl::string_view name) const { return context_.ToArray(*Find(name)); }

std::vector<Value> Call::Arrays(absl::string_view name) const {
  const Meaning& list = *Find(name);
  if (list.form != Meaning::Form::kList || list.items.empty())
    Refuse(name, " must be a list of at least one array, such as [a, b]");
  std::vector<Value> arrays;
  arrays.reserve(list.items.size());
  for (const Meaning* item : list.items) arrays.push_back(context_.ToArray(*item));
  return arrays;
}

int64_t Call::Integer(absl::string_view name, std::optional<int64_t> otherwise) const {
  if (otherwise && !Has(name)) return *otherwise;
  return context_.ToInteger(*Find(name), name);
}

Shape Call::Integers(absl::string_view name) const {
  const Meaning& list = *Find(name);
  const bool is_vector = list.form == Meaning::Form::kArray && Array(name).rank() == 1 &&
                         list.array.dtype() <= DType::kInt64;
  if (!is_vector && list.form != Meaning::Form::kList) return {Integer(name)};
  const int64_t count = is_vector ? list.array.elements() : std::ssize(list.items);
  if (count > kMaxRank) Refuse("an array has at most ", kMaxRank, " axes");
  Shape integers;
  for (int64_t i = 0; i < count; ++i) {
    integers.push_back(is_vector ? context_.Contents(list.array, name).IntegerAt(i)
                                 : context_.ToInteger(*list.items[i], name));
  }
  return integers;
}

Shape Call::Sizes(absl::string_view name) const {
  Shape sizes = Integers(name);
  RequireValid(sizes);
  return sizes;
}

bool Call::Flag(absl::string_view name, bool otherwise) const {
  return Integer(name, otherwise ? 1 : 0) != 0;
}

Axes Call::AxisSet(int rank) const {
  if (!Has("axis")) return AllAxes(rank);
  Axes axes;
  for (const int64_t axis : Integers("axis")) axes.push_back(NormalAxis(axis, rank));
  std::ranges::sort(axes);
  if (std::ranges::adjacent_find(axes) != axes.end()) Refuse("an axis is named twice");
  return axes;
}

}  // namespace gradport
