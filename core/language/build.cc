#include "core/language/build.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "core/base/status.h"
#include "core/graph/error.h"
#include "core/graph/traverse.h"
#include "core/language/analysis.h"
#include "core/language/broadcasts.h"
#include "core/language/data_context.h"
#include "core/language/grouping.h"
#include "core/language/labels.h"
#include "core/language/loop_builder.h"
#include "core/language/loop_scopes.h"
#include "core/language/messages.h"
#include "core/language/variables.h"
#include "core/language/zero_weights.h"
#include "core/library/arrays.h"
#include "core/library/complex.h"
#include "core/library/distribution.h"
#include "core/library/function.h"
#include "core/library/indexing.h"
#include "core/library/overflow.h"
#include "core/library/sparse.h"

namespace gradport {
namespace {

using Form = Meaning::Form;

Meaning LiteralMeaning(Graph& graph, const FlatNode::Literal& literal) {
  if (const auto* real = std::get_if<double>(&literal)) return {.array = Scalar(graph, *real)};
  if (const auto* integer = std::get_if<int64_t>(&literal))
    return {.array = Integer(graph, *integer)};
  if (const auto* flag = std::get_if<bool>(&literal))
    return {.array = Scalar(graph, *flag ? 1 : 0, DType::kBool)};
  if (const auto* text = std::get_if<FlatNode::Text>(&literal)) return {.text = text->get()};
  const HostArray& array = *std::get<std::shared_ptr<const HostArray>>(literal);
  if (!IsComplex(array.type.dtype)) return {.array = Literal(graph, array)};
  return FromPairs(Literal(graph, {PairsType(array.type), array.bytes}));
}

// Evaluates the nodes of a valid flat graph, in order.
class ModelBuilder {
 public:
  ModelBuilder(const FlatGraph& flat, const BuildOptions& options)
      : flat_(flat),
        options_(options),
        follows_new_rows_(FollowNewRows(flat)),
        zero_weights_(flat),
        model_{.graph = std::make_unique<Graph>(options.default_float, options.max_nodes),
               .facts = options.facts},
        labels_(flat, options.legends, model_.facts.of_model),
        context_(*model_.graph, flat, options, labels_, model_.facts),
        variables_(flat, options, context_),
        arguments_(flat.nodes.size()),
        loops_(flat, context_, arguments_, [this](Value value) { return OriginOf(value); }) {}

  BuiltModel Run() {
    const std::vector<FlatOutput> outputs = WantedOutputs();
    const std::vector<bool> needed = NeededNodes(outputs);
    for (int node = 0; node < flat_.nodes.size(); ++node) {
      if (needed[node]) At(node, [&] { Evaluate(node); });
    }
    if (!options_.only_outputs) AddResult();
    for (const FlatOutput& output : outputs) {
      model_.outputs.push_back(
          {output.name, ResultAt(output.node), arguments_[output.node].complex});
    }
    for (const Meaning& meaning : arguments_) model_.values.push_back(meaning.array);
    model_.variables = variables_.declared();
    model_.log_jacobian = variables_.log_jacobian();
    AddOverflowChecks();
    WarnOfBroadcasts();
    model_.graph->set_line(0);
    return std::move(model_);
  }

 private:
  std::vector<FlatOutput> WantedOutputs() const {
    if (!options_.only_outputs) return flat_.outputs;
    std::map<std::string, int> nodes;
    std::vector<std::string> known;
    for (const auto& [name, node] : flat_.outputs) nodes[known.emplace_back(name)] = node;
    std::vector<FlatOutput> wanted;
    for (const std::string& name : *options_.only_outputs) {
      if (!nodes.contains(name))
        Refuse("the model has no output ", name.substr(0, kMaxNameBytes), Suggestion(name, known));
      wanted.push_back({name, nodes[name]});
    }
    return wanted;
  }

  std::vector<bool> NeededNodes(absl::Span<const FlatOutput> outputs) const {
    std::vector<bool> needed(flat_.nodes.size(), !options_.only_outputs);
    for (const FlatOutput& output : outputs) needed[output.node] = true;
    return gradport::NeededNodes(flat_, std::move(needed),
                                 [&](int k) { return context_.IsFitted(k); });
  }

  // Runs `work` on behalf of a node, which then answers for its errors, checks and graph nodes.
  void At(int node, absl::FunctionRef<void()> work) {
    context_.Enter(node, !follows_new_rows_[node]);
    model_.graph->set_place(PlaceOf(flat_, node));
    model_.graph->set_line(flat_.nodes[node].position.line);
    AtNode(flat_, node, [&] {
      work();
      ThrowIfError(options_.max_nodes.Check(list_items_, "items in the model's lists"));
    });
    origins_.resize(model_.graph->size(), node);
  }

  // The place in the model that made `value`. The node that At is running has no entries yet.
  std::string OriginOf(Value value) const {
    return value->id < std::ssize(origins_) ? PlaceOf(flat_, origins_[value->id])
                                            : model_.graph->place();
  }

  Value ArrayAt(int node) { return context_.ToArray(arguments_[node]); }

  Value ResultAt(int node) {
    Value result;
    At(node, [&] {
      result = arguments_[node].complex ? ToPairs(context_, arguments_[node]) : ArrayAt(node);
    });
    return result;
  }

  const Meaning* Use(int node) {
    list_items_ += std::ssize(arguments_[node].items);
    return &arguments_[node];
  }

  void Evaluate(int position) {
    const FlatNode& node = flat_.nodes[position];
    std::vector<const Meaning*> args;
    args.reserve(node.args.size());
    for (const int argument : node.args) args.push_back(Use(argument));

    Meaning& result = arguments_[position];
    if (node.op == "none" || node.op == "ellipsis") {
      result.form = node.op == "none" ? Form::kNone : Form::kEllipsis;
    } else if (node.op == "list" || node.op == "slice") {
      result = {.form = node.op == "list" ? Form::kList : Form::kSlice, .items = std::move(args)};
      result.complex = std::ranges::any_of(result.items, &Meaning::complex);
    } else if (node.op == "literal") {
      result = LiteralMeaning(*model_.graph, node.literal);
    } else if (node.op == "index") {
      CodeStrings(position, args);
      result = OnEachPart(context_, *args[0], [&](Value part) {
        return Index(context_, part, absl::MakeSpan(args).subspan(1));
      });
    } else if (IsLoopOp(node.op)) {
      result.array = loops_.Evaluate(position);
      if (node.op == "for_series") WarnOfRoundedIds(position);
    } else if (RoleOf(node)) {
      Constraint constraint{.kind = node.constraint};
      for (const auto& [keyword, bound] : node.keywords)
        constraint.keywords[keyword] = ArrayAt(bound);
      result = variables_.Declare(node, args, constraint);
    } else {
      result = CallFunction(position, std::move(args));
      if (const auto weighted = zero_weights_.Weighted(position, arguments_))
        result.array = *weighted;
      if (node.op == "factor" || node.op == "groups") WarnOfRoundedIds(position);
      if (IsFactor(node) && context_.IsFitted(position))
        result.levels = model_.facts.of_model.at(DataFacts::KeyOf(position))->type.shape[0];
    }
  }

  // Puts codes in place of the strings among `args`, and in the lists among them.
  void CodeStrings(int position, std::vector<const Meaning*>& args) {
    std::vector<std::pair<const Meaning**, int>> strings;  // With the position of the argument.
    for (int k = 0; k < std::ssize(args); ++k) {
      if (args[k] == nullptr) continue;
      if (args[k]->text != nullptr) strings.emplace_back(&args[k], k);
      if (args[k]->form != Form::kList || std::ranges::none_of(args[k]->items, &Meaning::text))
        continue;
      Meaning& list = coded_.emplace_back(*args[k]);
      args[k] = &list;
      for (const Meaning*& item : list.items) {
        if (item->text != nullptr) strings.emplace_back(&item, k);
      }
    }
    if (strings.empty()) return;
    const auto find = [&] {
      std::vector<int64_t> codes;
      codes.reserve(strings.size());
      for (const auto& [string, k] : strings)
        codes.push_back(labels_.CodeOf(*(*string)->text, position, k));
      return HostArray::FromIntegers({std::ssize(codes)}, codes);
    };
    // New rows need not bring the data that labels a parameter's axis.
    const FlatNode& node = flat_.nodes[position];
    const bool of_parameter = node.op == "index" && flat_.nodes[node.args[0]].op == "param";
    const HostArray codes = of_parameter ? context_.AsFitted(find) : find();
    if (codes.type.shape != Shape{std::ssize(strings)}) Refuse("the fit is of another model");
    for (int64_t k = 0; k < std::ssize(strings); ++k) {
      *strings[k].first =
          &coded_.emplace_back(Meaning{.array = Integer(*model_.graph, codes.IntegerAt(k))});
    }
  }

  Meaning CallFunction(int position, std::vector<const Meaning*> args) {
    const FlatNode& node = flat_.nodes[position];
    const bool sample = node.op == "sample";
    const Function& function = sample ? *FindDensity(node.name) : *FindFunction(node.op);
    std::vector<std::string> names = MatchParameters(function, args.size(), KeywordsOf(node));
    while (args.size() < names.size()) {
      const auto given = node.keywords.find(names[args.size()]);
      args.push_back(given == node.keywords.end() ? nullptr : Use(given->second));
    }
    if (node.op == "equal" || node.op == "not_equal" || node.op == "factor")
      CodeStrings(position, args);
    if (auto sparse = CallIfSparse(context_, function, names, args)) return *sparse;
    if (auto complex = CallIfComplex(context_, function, names, args)) return *complex;
    const Call call(context_, names, std::move(args));
    const Value result = function.define(call);
    if (sample) {
      std::vector<Value> given;
      given.reserve(names.size());
      for (const std::string& name : names)
        given.push_back(call.Has(name) ? call.Array(name) : Value());
      RequireOneSideWhole(function, given);
    }
    return {.array = result};
  }

  // IDs that were rounded on their way here look like any others, except for their size.
  void WarnOfRoundedIds(int node) {
    const Value ids = ArrayAt(OperandsOf(flat_.nodes[node])[0]);
    if (!IsFloat(ids.dtype())) return;
    const int digits = ids.dtype() == DType::kFloat32 ? std::numeric_limits<float>::digits
                                                      : std::numeric_limits<double>::digits;
    const double first_inexact = std::ldexp(1.0, digits);
    const HostArray& contents = context_.Contents(ids, "the IDs");
    for (int64_t k = 0; k < ids.elements(); ++k) {
      const double id = contents.DoubleAt(k);
      if (std::abs(id) < first_inexact || std::isinf(id)) continue;
      std::vector<std::string> names;
      for (const Value part : TopologicalOrder({ids})) {
        if (part->kind == Kind::kInput) names.push_back(part->as<InputInfo>().name);
      }
      model_.warnings.push_back(absl::StrCat(
          PlaceOf(flat_, node), ": the IDs", names.empty() ? "" : " from " + names[0], " are ",
          Name(ids.dtype()), " and reach ", id, ". Past 2^", digits,
          " distinct IDs round to the same number, so supply them as integers or as text"));
      return;
    }
  }

  void WarnOfBroadcasts() {
    std::vector<Shape> shapes;
    shapes.reserve(arguments_.size());
    for (const Meaning& meaning : arguments_)
      shapes.push_back(meaning.array ? meaning.array.shape() : Shape());
    std::ranges::move(UnmeantBroadcasts(flat_, shapes), std::back_inserter(model_.warnings));
  }

  void AddResult() {
    if (const std::optional<int> result = flat_.result) {
      model_.result = ResultAt(*result);
      model_.complex = arguments_[*result].complex;
    }
    model_.is_target = !flat_.target.empty();
    for (const int term : flat_.target) {
      At(term, [&] {
        const Value value = AsFloat(ArrayAt(term));
        Value total = loops_.TotalOf(term);
        if (!total) total = flat_.nodes[term].op == "sample" ? SumLogDensity(value) : SumAll(value);
        model_.terms.push_back({value, total, model_.graph->place()});
        model_.result = model_.result ? model_.result + total : total;
      });
    }
  }

  void AddOverflowChecks() {
    std::vector<Value*> slots = {&model_.log_jacobian};
    if (model_.result) slots.push_back(&model_.result);
    for (Term& term : model_.terms) slots.insert(slots.end(), {&term.value, &term.total});
    for (NamedValue& output : model_.outputs) slots.push_back(&output.value);
    for (Variable& variable : model_.variables)
      slots.insert(slots.end(), {&variable.natural, &variable.unconstrained});

    std::vector<Value> roots(slots.size());
    std::ranges::transform(slots, roots.begin(), [](const Value* slot) { return *slot; });
    roots = CheckOverflow(roots, [&](Value value) { return OriginOf(value); });
    for (size_t k = 0; k < slots.size(); ++k) *slots[k] = roots[k];
  }

  const FlatGraph& flat_;
  const BuildOptions& options_;
  const std::vector<bool> follows_new_rows_;
  const ZeroWeights zero_weights_;
  BuiltModel model_;
  Labels labels_;
  DataContext context_;
  Variables variables_;
  std::vector<Meaning> arguments_;  // One for each flat node.
  LoopBuilder loops_;
  std::deque<Meaning> coded_;  // What stands in for strings.
  std::vector<int> origins_;   // The flat node that made each node of the graph.
  int64_t list_items_ = 0;     // Each use of a list costs its length.
};

}  // namespace

absl::StatusOr<BuiltModel> Build(const FlatGraph& flat, const BuildOptions& options) {
  GP_RETURN_IF_ERROR(Validate(flat));
  return Catching([&] { return ModelBuilder(flat, options).Run(); });
}

}  // namespace gradport
