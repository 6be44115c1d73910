#include "core/library/indexing.h"

#include <algorithm>
#include <vector>

#include "core/graph/builder.h"
#include "core/graph/error.h"
#include "core/library/arrays.h"
#include "core/library/stepper.h"

namespace gradport {
namespace {

using Form = Meaning::Form;

// A position that was written in the model, and so may count from the end.
int64_t WrittenPosition(int64_t position, int64_t size) {
  if (position < -size || position >= size)
    Refuse("index ", position, " is out of range for an axis of size ", size);
  return position < 0 ? position + size : position;
}

Value IndexArray(Value index, int64_t size) {
  if (index->kind != Kind::kLiteral) return CheckedIndex(index, size);
  HostArray positions = HostArray::Zeros({DType::kInt64, index.shape()});
  for (int64_t i = 0; i < index.elements(); ++i) {
    positions.mutable_elements<int64_t>()[i] =
        WrittenPosition(index->as<LiteralInfo>()->IntegerAt(i), size);
  }
  return Literal(index.graph(), std::move(positions));
}

// Indexes `table` on the ascending `axes`, and puts the indices' own axes at `place`.
Value GatherAt(Value table, const Axes& axes, absl::Span<const Value> indices, int place) {
  Axes order = axes;
  for (const int axis : OtherAxes(table.rank(), axes)) order.push_back(axis);
  const Value gathered = Gather(Transpose(table, order), indices);

  const int index_rank = gathered.rank() - table.rank() + static_cast<int>(axes.size());
  order = AllAxes(gathered.rank());
  std::rotate(order.begin(), order.begin() + index_rank, order.begin() + index_rank + place);
  return Transpose(gathered, order);
}

// Takes one subscript at a time. Slices and numbers make a view, and arrays then gather from it.
class Indexer {
 public:
  Indexer(Context& context, Value array) : context_(context), array_(array) {}

  void Add(const Meaning& subscript) {
    if (subscript.form == Form::kNone) return shape_.push_back(1);
    if (subscript.form == Form::kSlice) return AddSlice(subscript.items);
    const Value index = context_.ToArray(subscript);
    if (index.dtype() == DType::kBool) {
      Refuse("a boolean mask cannot be an index, because sizes are fixed; ",
             "write where(mask, x, 0), or pass the positions as integers");
    }
    RequireIntegers(index, "indices");
    // As in NumPy, the indices' axes stay in place unless a slice comes between two of them.
    const int position = static_cast<int>(shape_.size() - gathered_axes_.size());
    place_ = !place_ || place_ == position ? position : 0;
    if (index->kind == Kind::kConstant) {
      window_.push_back({.start = WrittenPosition(index->as<Constant>().integer, size())});
    } else {
      gathered_axes_.push_back(static_cast<int>(shape_.size()));
      indices_.push_back(IndexArray(index, size()));
      Keep(0, size(), 1);
    }
  }

  void KeepWhole(int axes) {
    for (int k = 0; k < axes; ++k) Keep(0, size(), 1);
  }

  Value Finish() {
    KeepWhole(array_.rank() - static_cast<int>(window_.size()));
    RequireValid(shape_);
    const Value view = View(array_, shape_, window_);
    if (indices_.empty()) return view;
    const bool one_a_row = view.rank() == 2 && indices_.size() == 2 &&
                           indices_[0] == Iota(view.graph(), {shape_[0]}, 0);
    if (one_a_row) return PickLast(view, indices_[1]);
    return GatherAt(view, gathered_axes_, indices_, place_.value_or(0));
  }

 private:
  int64_t size() const { return array_.shape()[window_.size()]; }

  void Keep(int64_t start, int64_t count, int64_t step) {
    window_.push_back({static_cast<int>(shape_.size()), start, step});
    shape_.push_back(count);
  }

  void AddSlice(absl::Span<const Meaning* const> parts) {
    const auto part = [&](int k, int64_t otherwise) {
      if (parts[k]->form == Form::kNone) return otherwise;
      return std::clamp(context_.ToInteger(*parts[k], "a slice's bound"), -size() - 1, size() + 1);
    };
    const int64_t step = part(2, 1);
    if (step == 0) Refuse("a slice's step cannot be 0");
    const bool forward = step > 0;
    const auto bound = [&](int k, bool at_end) {
      const int64_t written = part(k, at_end ? size() : -size() - 1);
      const int64_t position = written < 0 ? written + size() : written;
      return forward ? std::clamp<int64_t>(position, 0, size())
                     : std::clamp<int64_t>(position, -1, size() - 1);
    };
    const int64_t start = bound(0, !forward);
    const int64_t stop = bound(1, forward);
    const int64_t span = std::max<int64_t>(0, forward ? stop - start : start - stop);
    Keep(start, CeilDiv(span, std::abs(step)), step);
  }

  Context& context_;
  Value array_;
  Shape shape_;
  Window window_;
  Axes gathered_axes_;
  std::vector<Value> indices_;
  std::optional<int> place_;
};

}  // namespace

Value Index(Context& context, Value array, absl::Span<const Meaning* const> subscripts) {
  const auto count = [&](Form form) {
    return static_cast<int>(std::ranges::count(subscripts, form, &Meaning::form));
  };
  if (count(Form::kEllipsis) > 1) Refuse("an index can have only one ...");
  const int used = count(Form::kArray) + count(Form::kList) + count(Form::kSlice);
  if (used > array.rank()) Refuse("too many indices for shape ", ToString(array.shape()));

  Indexer indexer(context, array);
  for (const Meaning* subscript : subscripts) {
    if (subscript->form == Form::kEllipsis) {
      indexer.KeepWhole(array.rank() - used);
    } else {
      indexer.Add(*subscript);
    }
  }
  return indexer.Finish();
}

Value CheckedIndex(Value index, int64_t size, absl::string_view what) {
  RequireIntegers(index, "indices");
  Graph& graph = index.graph();
  if (index.dtype() == DType::kBool) index = Cast(index, DType::kInt32);
  if (index->kind == Kind::kIota && index.elements() <= size) return index;
  if (size == 0 && index.elements() > 0 && !IsOfEmptyLoop(index))
    Refuse(what, " must be at least 0 and less than 0");
  return Check(index, LessEqual(0, index) & Less(index, Extent(graph, size)), index,
               CheckInfo::Scope::kCall,
               absl::StrCat(what, " must be at least 0 and less than ", size));
}

Value TakeLast(Value table, Value index) {
  const int last = table.rank() - 1;
  return GatherAt(table, {last}, {index}, last);
}

Value PickLast(Value table, Value index) {
  // A scan of a short row fuses with what makes the row; a gather needs it stored.
  constexpr int64_t kLongestScanned = 64;
  Graph& graph = table.graph();
  const int64_t size = table.shape().back();
  if (size <= kLongestScanned)
    return SumLast(Where(Equal(AddLastAxis(index), Iota(graph, {size}, 0)), table, 0));

  const Shape rows(table.shape().begin(), table.shape().end() - 1);
  std::vector<Value> indices;
  indices.reserve(table.rank());
  for (int axis = 0; axis < rows.size(); ++axis) indices.push_back(Iota(graph, rows, axis));
  indices.push_back(IsInteger(index.dtype()) ? index : Cast(index, DType::kInt64));
  return Gather(table, indices);
}

}  // namespace gradport
