// The arguments of a call, and their conversions. Whatever does not fit throws GraphError.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "core/graph/graph.h"

namespace gradport {

// Entry k adds values[k] to the element at rows[k] and columns[k], which lies inside the shape.
struct SparseMatrix {
  std::string name;  // Of the data that it comes from.
  Shape shape;
  Value rows;
  Value columns;
  Value values;
};

// What an expression of the model evaluates to: usually an array, or else a list, a slice, None, an
// ellipsis, a sparse matrix or a string.
struct Meaning {
  enum class Form : uint8_t { kArray, kList, kSlice, kNone, kEllipsis };

  Form form = Form::kArray;
  mutable Value array;                // Of a list: made when first asked for.
  std::vector<const Meaning*> items;  // Of a list or slice.
  // A complex array, or a list that holds one. Then `array` is the real part: see complex.h.
  bool complex = false;
  mutable Value imaginary;
  std::shared_ptr<const SparseMatrix> sparse;  // In place of `array`: see sparse.h.
  const std::string* text = nullptr;           // In place of `array`: a string.
  std::optional<int64_t> levels;               // Of the codes of a factor: how many there are.
};

// What a library function may ask of the model that is being built.
class Context {
 public:
  virtual ~Context() = default;

  virtual Graph& graph() = 0;
  // The contents of an array that depends on data alone. `what` names it in errors.
  virtual const HostArray& Contents(Value value, absl::string_view what) = 0;
  // Runs `learn` when the model is first built, and returns that same result in later builds. So
  // rows to predict keep the fit's sizes and codes.
  virtual const HostArray& AsFitted(absl::FunctionRef<HostArray()> learn) = 0;
  // Runs `learn`, which reads the contents of `from`, and keeps its result until the data changes.
  virtual const HostArray& OfRows(absl::Span<const Value> from,
                                  absl::FunctionRef<HostArray()> learn) = 0;
  // See BuildOptions::defer_unseen_ids.
  virtual bool DefersUnseenIds() const = 0;
  // For a message: an element of the call's argument at this position, as its label if it has one.
  virtual std::string Spell(int operand, long double id) = 0;

  Value ToArray(const Meaning& argument);
  int64_t ToInteger(const Meaning& argument, absl::string_view what);
};

// Turns an axis that may be negative into one from 0 to rank - 1.
int NormalAxis(int64_t axis, int rank);

class Call {
 public:
  // Each of the function's parameters has a name and an argument, which is null if left out.
  Call(Context& context, std::vector<std::string> names, std::vector<const Meaning*> arguments)
      : context_(context), names_(std::move(names)), arguments_(std::move(arguments)) {}

  Context& context() const { return context_; }
  Graph& graph() const { return context_.graph(); }

  Value operator[](int position) const { return context_.ToArray(*arguments_[position]); }

  // Every argument, as an array.
  std::vector<Value> Positional() const;

  // False when left out or None.
  bool Has(absl::string_view name) const;
  Value Array(absl::string_view name) const;
  // The items of a list.
  std::vector<Value> Arrays(absl::string_view name) const;
  int64_t Integer(absl::string_view name, std::optional<int64_t> otherwise = {}) const;
  // A list or vector of integers, or one.
  Shape Integers(absl::string_view name) const;
  // Integers that make a valid shape.
  Shape Sizes(absl::string_view name) const;
  bool Flag(absl::string_view name, bool otherwise = false) const;

  // The argument `axis`, from 0, for an array of this rank.
  int Axis(int rank, int otherwise) const { return NormalAxis(Integer("axis", otherwise), rank); }
  // The argument `axis` where it may name several axes, in ascending order. By default it is all.
  Axes AxisSet(int rank) const;

  // Null for an argument left out.
  const Meaning* Find(absl::string_view name) const;

 private:
  Context& context_;
  std::vector<std::string> names_;
  std::vector<const Meaning*> arguments_;
};

}  // namespace gradport
