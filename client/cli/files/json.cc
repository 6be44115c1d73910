#include "client/cli/files/json.h"

#include <unistd.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "client/cli/files/cell.h"
#include "core/base/status.h"

namespace gradport::client {
namespace {

constexpr size_t kMaxRank = 16;
constexpr int64_t kMaxFilledElements = int64_t{1} << 32;

// Unlike the ordered kind, it moves its members as it grows, so deep nesting needs no recursion.
using Document = nlohmann::json;

std::string Show(const Document& value) {
  if (value.is_array()) return absl::StrCat("a list of ", value.size());
  if (value.is_object()) return "an object";
  return value.is_string() ? Quoted(value.get<std::string>()) : value.dump();
}

// JSON has no word for what is not finite, so it comes as a string, or as null if it is missing.
std::optional<double> ToReal(const Document& value) {
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return NAN;
  if (!value.is_string() || value.get<std::string>().empty()) return std::nullopt;
  const Cell cell = ParseCell(value.get<std::string>());
  return std::isfinite(cell.real) || cell.Is(Cell::kStandIn) ? std::nullopt
                                                             : std::optional(cell.real);
}

std::optional<std::complex<double>> ToComplex(const Document& value) {
  if (value.size() != 2 || !value.contains("re") || !value.contains("im")) return std::nullopt;
  const std::optional<double> re = ToReal(value["re"]);
  const std::optional<double> im = ToReal(value["im"]);
  if (!re || !im) return std::nullopt;
  return std::complex(*re, *im);
}

// Takes nested lists apart into one array.
class ArrayReader {
 public:
  ArrayReader(const std::string& name, Contents& notes) : name_(Printable(name)), notes_(notes) {}

  absl::StatusOr<Array> Read(const Document& value) {
    if (value.size() == 2 && value.contains("shape") && value.contains("fill")) {
      return ReadFilled(value["shape"], value["fill"]);
    }
    for (const Document* first = &value; first->is_array(); first = &first->front()) {
      if (shape_.size() == kMaxRank) return Invalid(name_, " has more than ", kMaxRank, " axes");
      shape_.push_back(std::ssize(*first));
      if (first->empty()) break;
    }
    GP_RETURN_IF_ERROR(Walk(value));
    return Pack(1);
  }

  // What the type would be without the nulls.
  DType complete_type() const { return complete_type_; }

 private:
  absl::StatusOr<Array> ReadFilled(const Document& shape, const Document& fill) {
    GP_RETURN_IF_ERROR(Walk(fill));
    int64_t count = 1;
    for (const Document& size : shape) {
      if (!size.is_number_unsigned() || size.get<uint64_t>() > kMaxFilledElements ||
          __builtin_mul_overflow(count, size.get<int64_t>(), &count) ||
          count > kMaxFilledElements) {
        return Invalid("the shape of ", name_,
                       " must be a list of sizes, whose product is at most ", kMaxFilledElements);
      }
      shape_.push_back(size);
    }
    return Pack(count);
  }

  std::string Place() const {
    return position_.empty() ? name_
                             : absl::StrCat(name_, "[", absl::StrJoin(position_, ", "), "]");
  }

  absl::Status Walk(const Document& value) {
    const size_t axis = position_.size();
    if (axis == shape_.size()) return Take(value);
    if (!value.is_array() || value.size() != shape_[axis]) {
      return Invalid(Place(), " is ", Show(value), ", but the first at its depth is a list of ",
                     shape_[axis]);
    }
    position_.push_back(0);
    for (const Document& item : value) {
      GP_RETURN_IF_ERROR(Walk(item));
      ++position_.back();
    }
    position_.pop_back();
    return absl::OkStatus();
  }

  absl::Status Take(const Document& value) {
    DType dtype = DType::kFloat64;
    if (value.is_boolean()) {
      dtype = DType::kBool;
    } else if (value.is_number_integer()) {
      dtype = DType::kInt64;
    } else if (ToComplex(value)) {
      dtype = DType::kComplex128;
    } else if (!ToReal(value)) {
      return Invalid(Place(), " is ", Show(value), ", where a number, true, false, ",
                     R"("inf", "-inf", "nan" or {"re": 1, "im": 2} should be)");
    }
    if (value.is_null() && !std::exchange(has_null_, true)) {
      notes_.missing.push_back(absl::StrCat(Place(), " has no value"));
    }
    dtype_ = std::max(dtype_.value_or(dtype), dtype);
    if (!value.is_null()) complete_type_ = std::max(complete_type_, dtype);
    elements_.push_back(&value);
    return absl::OkStatus();
  }

  template <Element T>
  static T Convert(const Document& value) {
    if (value.is_boolean()) return static_cast<T>(value.get<bool>());
    if constexpr (std::same_as<T, std::complex<double>>) {
      if (value.is_object()) return *ToComplex(value);
    }
    if constexpr (std::integral<T>) {
      return value.get<T>();
    } else {
      return static_cast<T>(*ToReal(value));
    }
  }

  absl::StatusOr<Array> Pack(int64_t repeats) const {
    const DType dtype = dtype_.value_or(DType::kInt64);
    for (const Document* element : elements_) {
      if (dtype == DType::kInt64 && element->is_number_unsigned() &&
          !std::in_range<int64_t>(element->get<uint64_t>())) {
        return Invalid(name_, " holds ", Show(*element),
                       ", which is too large for an integer. Add .0 to make it a float");
      }
    }
    const auto rounded = std::ranges::find_if(elements_, [](const Document* element) {
      return element->is_number_integer() && std::abs(element->get<double>()) >= 0x1p53 &&
             ParseCell(element->dump()).Is(Cell::kRounded);
    });
    if (IsFloating(dtype) && rounded != elements_.end()) {
      notes_.warnings.push_back(absl::StrCat(name_, ": ", Show(**rounded), kRoundedAsFloat));
    }
    const int64_t size = elements_.size() * repeats * ByteSize(dtype);
    if (size > sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) {
      return Invalid(name_, " needs ", size, " bytes, which is more memory than this machine has");
    }
    std::string bytes(size, '\0');
    VisitElementType(dtype, [&]<typename T>(T) {
      T* next = reinterpret_cast<T*>(bytes.data());
      for (const Document* element : elements_)
        next = std::fill_n(next, repeats, Convert<T>(*element));
    });
    return Array::FromBytes(dtype, shape_, Order::kRowMajor, std::move(bytes));
  }

  std::string name_;
  Contents& notes_;  // Takes missing values and warnings.
  Shape shape_;
  Shape position_;
  std::optional<DType> dtype_;
  DType complete_type_ = DType::kBool;
  bool has_null_ = false;
  std::vector<const Document*> elements_;
};

absl::StatusOr<Document> Parse(const std::string& text) {
  // The parser keeps the last of two equal keys, so a first pass looks for them and keeps nothing.
  Names keys;
  std::optional<std::string> repeated;
  const auto find_repeats = [&](int depth, Document::parse_event_t event, Document& parsed) {
    if (depth == 1 && event == Document::parse_event_t::key &&
        !keys.insert(parsed.get<std::string>()).second) {
      repeated = parsed.get<std::string>();
    }
    return depth == 0;
  };
  try {
    std::ignore = Document::parse(text, find_repeats);
    if (repeated) return Invalid("the name ", Quoted(*repeated), " is given twice");
    return Document::parse(text);
  } catch (const Document::exception& error) {
    absl::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);  // The library's error number.
    const bool bare = absl::StrContains(text, "NaN") || absl::StrContains(text, "Infinity");
    return Invalid("it is not valid JSON: ", Printable(message.substr(0, 300)),
                   bare ? R"(. Write non-finite numbers as "nan", "inf" and "-inf")" : "");
  }
}

absl::StatusOr<FitRecord> ReadFitRecord(const Document& fit) {
  FitRecord record;
  try {
    record.labels = fit.value("labels", TextLists());
    record.columns = fit.value("columns", TextLists());
  } catch (const Document::exception&) {
    return Invalid(R"(a fit's "labels" and "columns" must be objects of lists of text)");
  }
  try {
    record.model = fit.value("model", "");
    record.integrated = fit.value("integrated", std::vector<std::string>());
    record.drops_missing = fit.contains("dropped_rows");
    if (fit.contains("formula")) {
      record.formula = {.text = record.model,
                        .link_output = fit["formula"].at("link_output"),
                        .response_output = fit["formula"].at("response_output")};
    }
  } catch (const Document::exception&) {
    return Invalid(R"(the fit's "model", "integrated" or "formula" is not as the fit wrote it)");
  }
  Contents notes;
  for (const auto& [key, arrays] :
       {std::pair("fitted", &record.fitted), std::pair("uncertainty", &record.uncertainty)}) {
    if (!fit.contains(key)) continue;
    for (const auto& [name, value] : fit[key].items()) {
      GP_ASSIGN_OR_RETURN((*arrays)[name], ArrayReader(name, notes).Read(value));
    }
  }
  return record;
}

Json ElementToJson(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

template <std::integral T>
Json ElementToJson(T value) {
  return value;
}

template <typename T>
Json ElementToJson(std::complex<T> value) {
  return {{"re", ElementToJson(value.real())}, {"im", ElementToJson(value.imag())}};
}

Json Nest(const Array& array, const Shape& strides, size_t axis, int64_t offset) {
  if (axis == strides.size()) {
    return VisitElementType(
        array.dtype(), [&]<typename T>(T) { return ElementToJson(array.elements<T>()[offset]); });
  }
  Json list = Json::array();
  for (int64_t i = 0; i < array.shape()[axis]; ++i) {
    list.push_back(Nest(array, strides, axis + 1, offset + i * strides[axis]));
  }
  return list;
}

}  // namespace

absl::StatusOr<Contents> ReadJson(const std::string& path, const Names& wanted) {
  GP_ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  return ParseJson(text, wanted);
}

absl::StatusOr<Contents> ParseJson(const std::string& text, const Names& wanted) {
  if (text.empty()) return Invalid("the file is empty");
  GP_ASSIGN_OR_RETURN(const Document document, Parse(text));
  if (!document.is_object()) {
    return Invalid("it holds ", Show(document), R"(, not an object such as {"x": [1, 2]})");
  }
  const bool is_fit = document.contains("converged") && document.contains("estimate") &&
                      document["estimate"].is_object();
  Contents contents;
  if (is_fit) {
    GP_ASSIGN_OR_RETURN(contents.fit, ReadFitRecord(document));
  }
  if (is_fit && document["converged"] == false) {
    contents.warnings.emplace_back("these estimates are from a fit that did not converge");
  }
  for (const auto& [name, value] : (is_fit ? document["estimate"] : document).items()) {
    contents.names.push_back(name);
    if (!wanted.contains(name)) continue;
    ArrayReader reader(name, contents);
    GP_ASSIGN_OR_RETURN(contents.arrays[name], reader.Read(value));
    if (contents.arrays[name].dtype() == DType::kFloat64)
      contents.complete_types[name] = reader.complete_type();
  }
  return contents;
}

Json ToJson(const Array& array) {
  const size_t rank = array.shape().size();
  Shape strides(rank);
  int64_t stride = 1;
  for (size_t i = 0; i < rank; ++i) {
    const size_t axis = array.order() == Order::kRowMajor ? rank - 1 - i : i;
    strides[axis] = std::exchange(stride, stride * array.shape()[axis]);
  }
  return Nest(array, strides, 0, 0);
}

Json ToJson(const NamedArrays& arrays) {
  Json object = Json::object();
  for (const auto& [name, array] : arrays) object[name] = ToJson(array);
  return object;
}

void AppendMember(std::string name, Json value, Json& object) {
  if (object.is_null()) object = Json::object();
  object.get_ref<Json::object_t&>().emplace_back(std::move(name), std::move(value));
}

}  // namespace gradport::client
