// Factors. The host numbers their levels as the model's `factor` and `interaction` will.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "core/formula/translation.h"
#include "core/language/quoting.h"

// NOLINTBEGIN(misc-no-recursion): the parser limits a tree's depth.
namespace gradport::formula {
namespace {

// Gives `factor` a code for each row's key, and returns the distinct keys in ascending order.
template <typename KeyAt>
auto Encode(int64_t rows, KeyAt key_at, Translation& factor) {
  using Key = decltype(key_at(0));
  absl::flat_hash_map<Key, int32_t> arrivals;
  std::vector<int32_t> codes(rows);
  for (int64_t i = 0; i < rows; ++i)
    codes[i] = arrivals.try_emplace(key_at(i), arrivals.size()).first->second;
  std::vector<Key> keys;
  keys.reserve(arrivals.size());
  for (const auto& entry : arrivals) keys.push_back(entry.first);
  std::ranges::sort(keys);
  std::vector<int32_t> ranks(keys.size());
  for (int32_t rank = 0; rank < std::ssize(keys); ++rank) ranks[arrivals[keys[rank]]] = rank;
  for (int32_t& code : codes) code = ranks[code];
  factor.codes = std::move(codes);
  return keys;
}

Translation FactorOver(const Phrase& source) {
  return {.kind = Translation::Kind::kFactor,
          .phrase = {absl::StrCat("factor(", source.text, ")")},
          .source = source};
}

std::string LabelOf(double number) {
  const bool whole = number == std::floor(number) && std::abs(number) < 1e15;
  return whole ? Spelled(number).text : DeparseNumber(number);
}

// The levels, each once, go in this order.
Translation Reordered(Translation factor, const std::vector<int32_t>& order) {
  std::vector<int32_t> new_codes(order.size());
  std::vector<std::string> labels, literals;
  for (const int32_t level : order) {
    new_codes[level] = std::ssize(labels);
    labels.push_back(factor.labels[level]);
    literals.push_back(factor.literals[level]);
  }
  for (int32_t& code : factor.codes) code = new_codes[code];
  // Unless the order is the source's own, naming the first level does not fix the others.
  const std::string plain = FactorOver(factor.source).phrase.text;
  const bool rest_sorted = (factor.phrase.text == plain || !factor.column.empty()) &&
                           std::is_sorted(order.begin() + 1, order.end());
  factor.phrase = {absl::StrCat("factor(", factor.source.text,
                                rest_sorted ? ", reference=" + literals[0]
                                            : ", levels=[" + absl::StrJoin(literals, ", ") + "]",
                                ")")};
  factor.column.clear();
  factor.labels = std::move(labels);
  factor.literals = std::move(literals);
  return factor;
}

std::string TextOf(const Expr& label) {
  if (label.kind == Expr::Kind::kString || label.text == "TRUE" || label.text == "FALSE")
    return label.text;
  if (label.kind == Expr::Kind::kNumber) return LabelOf(label.number);
  if (label.kind == Expr::Kind::kUnary && label.text == "-") return "-" + TextOf(label[0]);
  RefuseIn(label, "expected a label, such as \"west\"");
}

// Of c("a", "b"), and of 1:3 too.
std::vector<std::string> LabelsIn(const ExprPtr& list, const Table& table) {
  std::vector<std::string> labels;
  if (list->Joiner() == ":") {
    std::ranges::transform(Constants(*list, table), std::back_inserter(labels), LabelOf);
  } else {
    for (const ExprPtr& item : ItemsOf(list)) labels.push_back(TextOf(*item));
  }
  return labels;
}

void RequireLabels(const Expr& call, const std::vector<std::string>& labels, size_t count) {
  const absl::flat_hash_set<std::string> distinct(labels.begin(), labels.end());
  if (labels.size() != count || distinct.size() != count)
    RefuseIn(call, "expected ", count, " different labels");
}

Translation WithLevels(const Expr& call, const Table& table) {
  const std::vector<ExprPtr> given = Arguments(call, {"x", "levels", "labels"});
  Translation factor = AsFactor(*given[0], table);
  if (!given[1] && !given[2]) return factor;
  const std::vector<std::string> levels = given[1] ? LabelsIn(given[1], table) : factor.labels;
  const std::vector<std::string> labels = given[2] ? LabelsIn(given[2], table) : levels;
  RequireLabels(call, labels, levels.size());
  absl::flat_hash_map<std::string, int32_t> unlisted;
  for (int32_t k = 0; k < std::ssize(factor.labels); ++k) unlisted[factor.labels[k]] = k;
  std::vector<int32_t> order;
  for (size_t k = 0; k < levels.size(); ++k) {
    if (const auto level = unlisted.extract(levels[k]))
      factor.labels[order.emplace_back(level.mapped())] = labels[k];
  }
  if (order.size() != factor.labels.size()) {
    int32_t first = 0;
    while (std::ranges::count(order, first) > 0) ++first;
    RefuseIn(call, "the levels lack ", QuoteBriefly(factor.labels[first]));
  }
  return std::ranges::is_sorted(order) ? factor : Reordered(std::move(factor), order);
}

Translation Relevel(const Expr& call, const Table& table) {
  const std::vector<ExprPtr> given = Arguments(call, {"x", "ref"}, 2);
  Translation factor = AsFactor(*given[0], table);
  std::vector<int32_t> order(factor.labels.size());
  std::iota(order.begin(), order.end(), 0);
  const double place = given[1]->kind == Expr::Kind::kNumber
                           ? std::floor(given[1]->number) - 1
                           : FindLevel(factor, *given[1]).value_or(-1);
  if (place < 0 || place >= static_cast<double>(order.size())) {
    RefuseIn(call, "ref is a label in quotes, or its position from 1; the labels are ",
             Brief(absl::StrJoin(factor.labels, ", "), 300));
  }
  const auto reference = order.begin() + static_cast<int64_t>(place);
  std::rotate(order.begin(), reference, reference + 1);
  return Reordered(std::move(factor), order);
}

// Of factors, whose first changes fastest.
Translation Crossed(const Expr& call, const Table& table) {
  Arguments(call, {"a", "b", "c", "d", "e", "f"});
  Translation all = AsFactor(call[0], table);
  for (size_t k = 1; k < call.operands.size(); ++k) {
    const Translation slow = AsFactor(call[k], table);
    Translation both = Interaction(slow, all);
    for (size_t row = 0; row < both.codes.size(); ++row) {
      std::string& label = both.labels[both.codes[row]];
      if (label.empty()) label = all.labels[all.codes[row]] + "." + slow.labels[slow.codes[row]];
    }
    all = std::move(both);
  }
  return all;
}

std::vector<double> BreaksOf(const Expr& given, const std::vector<double>& x, const Table& table) {
  constexpr int kMaxIntervals = 1000;
  std::vector<double> breaks = Constants(given, table);
  if (breaks.size() == 1 && IsWithin(breaks[0], 2, kMaxIntervals)) {
    const int count = static_cast<int>(breaks[0]);
    const auto [low, high] = std::ranges::minmax(x);
    breaks = {low - (high - low) / 1000};
    for (int k = 1; k < count; ++k) breaks.push_back(low + k * ((high - low) / count));
    breaks.push_back(high + (high - low) / 1000);
  }
  if (std::ranges::any_of(breaks, [](double limit) { return std::isnan(limit); })) breaks.clear();
  std::ranges::sort(breaks);
  if (breaks.size() < 2 || std::ranges::adjacent_find(breaks) != breaks.end())
    RefuseIn(given, "breaks are different numbers, or how many intervals, from 2 to ",
             kMaxIntervals);
  return breaks;
}

// With the fewest digits, from three, that tell the breaks apart.
std::vector<std::string> IntervalLabels(const std::vector<double>& breaks, bool right,
                                        bool closed) {
  std::vector<std::string> ends(breaks.size()), labels;
  for (int digits = 3; digits <= 17 && std::ranges::adjacent_find(ends) != ends.end(); ++digits) {
    std::ranges::transform(breaks, ends.begin(), [&](double limit) {
      if (!std::isinf(limit)) return absl::StrFormat("%.*g", digits, limit);
      // R pads the one to the other's width.
      return (limit > 0 && std::isinf(breaks[0]) ? " " : "") + DeparseNumber(limit);
    });
  }
  for (size_t k = 1; k < ends.size(); ++k) {
    labels.push_back(absl::StrCat(!right || (closed && k == 1) ? "[" : "(", ends[k - 1], ",",
                                  ends[k], right || (closed && k + 1 == ends.size()) ? "]" : ")"));
  }
  return labels;
}

Translation Cut(const Expr& call, const Table& table) {
  const std::vector<ExprPtr> given =
      Arguments(call, {"x", "breaks", "labels", "include.lowest", "right"}, 2);
  const Translation x = Quantity(*given[0], table);
  if (!x.varies) RefuseIn(call, "this is the same for all rows");
  const std::vector<double> numbers = NumbersOf(x, *given[0], table);
  std::vector<double> breaks = BreaksOf(*given[1], numbers, table);
  const bool closed = given[3] && Constant(*given[3], table) != 0;
  const bool right = !given[4] || Constant(*given[4], table) != 0;
  const std::vector<std::string> labels =
      given[2] ? LabelsIn(given[2], table) : IntervalLabels(breaks, right, closed);
  RequireLabels(call, labels, breaks.size() - 1);
  if (double& end = right ? breaks.front() : breaks.back(); closed)
    end = std::nextafter(end, right ? -HUGE_VAL : HUGE_VAL);

  Translation factor = FactorOver({absl::StrCat("searchsorted(", Listed(breaks), ", ",
                                                x.phrase.text, right ? ")" : ", right=True)")});
  const auto interval = [&](int64_t row) -> int64_t {
    const auto above = right ? std::ranges::lower_bound(breaks, numbers[row])
                             : std::ranges::upper_bound(breaks, numbers[row]);
    if (above == breaks.begin() || above == breaks.end())
      RefuseIn(call, numbers[row], " lies in none of the intervals");
    return above - breaks.begin();
  };
  for (const int64_t key : Encode(std::ssize(numbers), interval, factor)) {
    factor.labels.push_back(labels[key - 1]);
    factor.literals.push_back(absl::StrCat(key));
  }
  return factor;
}

}  // namespace

Translation TextColumn(const std::string& name, const Table& table) {
  const std::vector<std::string>& labels = table.columns.at(name).legend.labels;
  const HostArray codes = ValueOrThrow(table.read(name));
  Translation factor = FactorOver({QuoteName(name)});
  const auto code_at = [&](int64_t row) {
    const double code = codes.DoubleAt(row);
    if (!IsWithin(code, 0, std::ssize(labels) - 1) || code != std::floor(code))
      Refuse("row ", row + 1, " of ", factor.source.text, " has the code ", code, ", and no label");
    return static_cast<int32_t>(code);
  };
  for (const int32_t code : Encode(codes.type.shape[0], code_at, factor)) {
    factor.labels.push_back(labels[code]);
    factor.literals.push_back(QuoteString(labels[code]));
  }
  if (factor.labels.size() == labels.size() && IsInteger(codes.type.dtype)) {
    factor.phrase = factor.source;
    factor.column = name;
  }
  return factor;
}

Translation AsFactor(const Expr& expr, const Table& table) {
  Translation x = Translate(expr, table);
  if (x.kind == Translation::Kind::kFactor) return x;
  if (x.kind == Translation::Kind::kMatrix || !x.varies)
    RefuseIn(expr, "a factor needs one value for each row");
  const HostArray ids = std::move(Contents({&x}, table)[0]);
  RequireFinite(ids, expr);
  const int64_t rows = ids.type.shape[0];
  Translation factor = FactorOver(x.phrase);
  if (IsFloat(ids.type.dtype)) {
    for (const double id : Encode(
             rows, [&](int64_t row) { return ids.DoubleAt(row); }, factor)) {
      factor.labels.push_back(LabelOf(id));
      factor.literals.push_back(Spelled(id).text);
    }
    return factor;
  }
  for (const int64_t id : Encode(
           rows, [&](int64_t row) { return ids.IntegerAt(row); }, factor)) {
    factor.literals.push_back(absl::StrCat(id));
    const bool logical = x.kind == Translation::Kind::kLogical;
    factor.labels.push_back(!logical ? absl::StrCat(id) : id != 0 ? "TRUE" : "FALSE");
  }
  return factor;
}

Translation Interaction(const Translation& slow, const Translation& fast) {
  const Phrase codes = {
      absl::StrCat("interaction(", slow.phrase.text, ", ", fast.phrase.text, ")")};
  Translation both = {.kind = Translation::Kind::kFactor, .phrase = codes, .source = codes};
  const auto pair = [&](int64_t row) {
    return slow.codes[row] * int64_t{std::ssize(fast.labels)} + fast.codes[row];
  };
  both.labels.resize(Encode(std::ssize(slow.codes), pair, both).size());
  for (size_t code = 0; code < both.labels.size(); ++code)
    both.literals.push_back(absl::StrCat(code));
  return both;
}

std::optional<int32_t> FindLevel(const Translation& factor, const Expr& label) {
  const auto found = std::ranges::find(factor.labels, TextOf(label));
  if (found == factor.labels.end()) return std::nullopt;
  return found - factor.labels.begin();
}

std::optional<Translation> FactorCall(const Expr& call, const Table& table) {
  if (call.Calls("factor") || call.Calls("as.factor")) return WithLevels(call, table);
  if (call.Calls("relevel")) return Relevel(call, table);
  if (call.Calls("interaction")) return Crossed(call, table);
  if (call.Calls("cut")) return Cut(call, table);
  return std::nullopt;
}

}  // namespace gradport::formula
// NOLINTEND(misc-no-recursion)
