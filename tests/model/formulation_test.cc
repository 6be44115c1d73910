// The graph that a query becomes, run by the reference interpreter.
#include "core/model/formulation.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <tuple>

#include "core/base/status.h"
#include "core/language/parser.h"
#include "core/model/build_options.h"
#include "tests/reference/interpreter.h"
#include "tests/support/arrays.h"

namespace gradport {
namespace {

using testing::HasSubstr;
using Use = Slot::Use;
using enum Caption::Quantity;

struct Given {
  Use use;
  std::string name;
  HostArray array;
  bool batched = false;
};

using Key = std::tuple<Caption::Quantity, std::string, std::string>;
using Answer = std::map<Key, HostArray>;

absl::StatusOr<Answer> Ask(absl::string_view text, Query query, const std::vector<Given>& given,
                           DType dtype = DType::kFloat64) {
  for (const Given& g : given) {
    query.slots.push_back({g.use, g.name, g.array.type, /*resident=*/false, g.batched});
  }
  const BoundData data = {.default_float = dtype};
  GP_ASSIGN_OR_RETURN(const FlatGraph source, Parse(text));
  GP_ASSIGN_OR_RETURN(const BuildOptions options, OptionsFor(data, source, query));
  GP_ASSIGN_OR_RETURN(BuiltModel built, Build(source, options));
  GP_ASSIGN_OR_RETURN(const Formulation formulation, Formulate(std::move(built), query, data));

  reference::Arrays arrays;
  for (size_t k = 0; k < given.size(); ++k) {
    arrays[formulation.arguments[k]->as<InputInfo>().name] = given[k].array;
  }
  const std::vector<HostArray> values = reference::Interpret(formulation.results, arrays).values;
  Answer answer;
  for (size_t k = 0; k < values.size(); ++k) {
    const Caption& caption = formulation.captions[k];
    EXPECT_EQ(caption.type, values[k].type);
    answer[{caption.quantity, caption.of, caption.by}] = values[k];
  }
  return answer;
}

// Its one argument is a HostArray.
MATCHER_P(Near, expected, ToString(expected.type)) {
  const testing::AssertionResult near = ArraysNear(arg, expected, {.absolute = 1e-15});
  *result_listener << near.message();
  return near;
}

auto Holds(const Key& key, const Shape& shape, const std::vector<double>& values,
           DType dtype = DType::kFloat64) {
  return testing::Contains(testing::Pair(key, Near(MakeArray(shape, values, dtype))));
}

// a * (b0^2 + b1^2), at a = 2 and b = (1, 3).
constexpr absl::string_view kCubic = "param a, b[2]; target += a*b*b; output scaled = a*b";
const Given kA = {Use::kInput, "a", MakeArray({}, {2})};
const Given kB = {Use::kInput, "b", MakeArray({2}, {1, 3})};

TEST(FormulationTest, GradientAndHessianByName) {
  const Answer answer =
      Ask(kCubic, {.value = true, .gradient = true, .hessian = true}, {kA, kB}).value();
  EXPECT_EQ(answer.size(), 7);
  EXPECT_THAT(answer, Holds({kValue, "", ""}, {}, {20}));
  EXPECT_THAT(answer, Holds({kGradient, "", "a"}, {}, {10}));
  EXPECT_THAT(answer, Holds({kGradient, "", "b"}, {2}, {4, 12}));
  EXPECT_THAT(answer, Holds({kHessian, "a", "a"}, {}, {0}));
  EXPECT_THAT(answer, Holds({kHessian, "a", "b"}, {2}, {2, 6}));
  EXPECT_THAT(answer, Holds({kHessian, "b", "a"}, {2}, {2, 6}));
  EXPECT_THAT(answer, Holds({kHessian, "b", "b"}, {2, 2}, {4, 0, 0, 4}));
}

TEST(FormulationTest, ATangentThatIsLeftOutIsZero) {
  const Given direction = {Use::kTangent, "b", MakeArray({2}, {1, -1})};
  const Answer forward =
      Ask(kCubic, {.outputs = {"scaled"}, .value = true}, {kA, kB, direction}).value();
  EXPECT_THAT(forward, Holds({kTangent, "", ""}, {}, {-8}));
  EXPECT_THAT(forward, Holds({kTangent, "scaled", ""}, {2}, {2, -2}));

  const Answer product = Ask(kCubic, {.hvp = true}, {kA, kB, direction}).value();
  EXPECT_EQ(product.size(), 2);
  EXPECT_THAT(product, Holds({kHvp, "", "a"}, {}, {-4}));
  EXPECT_THAT(product, Holds({kHvp, "", "b"}, {2}, {4, -4}));
}

TEST(FormulationTest, SeedsReplaceTheUsualObjective) {
  const Given on_output = {Use::kSeed, "scaled", MakeArray({2}, {10, 100})};
  const Given on_result = {Use::kSeed, "", MakeArray({}, {-1})};
  EXPECT_THAT(Ask(kCubic, {.gradient = true}, {kA, kB, on_output}).value(),
              Holds({kGradient, "", "a"}, {}, {310}));
  EXPECT_THAT(Ask(kCubic, {.gradient = true}, {kA, kB, on_result, on_output}).value(),
              Holds({kGradient, "", "a"}, {}, {300}));
}

TEST(FormulationTest, AResultThatIsNotAScalarHasNoGradientWithoutASeed) {
  EXPECT_THAT(Ask("a*b", {.value = true, .gradient = true}, {kA, kB}).value(),
              testing::ElementsAre(testing::Key(Key{kValue, "", ""})));
}

TEST(FormulationTest, JacobiansPutTheResultsAxesFirstInBothModes) {
  const Given m = {Use::kInput, "M", MakeArray({3, 2}, {1, 2, 3, 4, 5, 6})};
  const Query query = {.wrt = {"b"}, .value = true, .jacobian = true};
  EXPECT_THAT(Ask("M @ b", query, {m, kB}).value(),
              Holds({kJacobian, "", "b"}, {3, 2}, {1, 2, 3, 4, 5, 6}));
  const Given longer = {Use::kInput, "b", MakeArray({3}, {1, 1, 1})};
  EXPECT_THAT(Ask("b @ M", query, {m, longer}).value(),
              Holds({kJacobian, "", "b"}, {2, 3}, {1, 3, 5, 2, 4, 6}));
}

TEST(FormulationTest, ABatchSharesWhatIsNotBatched) {
  const Given points = {Use::kInput, "b", MakeArray({3, 2}, {1, 3, 0, 0, -1, 1}), true};
  const Answer answer =
      Ask(kCubic, {.value = true, .gradient = true, .hessian = true}, {kA, points}).value();
  EXPECT_THAT(answer, Holds({kValue, "", ""}, {3}, {20, 0, 4}));
  EXPECT_THAT(answer, Holds({kGradient, "", "a"}, {3}, {10, 0, 2}));
  EXPECT_THAT(answer, Holds({kHessian, "a", "b"}, {3, 2}, {2, 6, 0, 0, -2, 2}));
}

TEST(FormulationTest, FlatVectorsAreUnconstrained) {
  constexpr absl::string_view kText = "param m; param s <lower=0>; target += m*s";
  const Given flat = {Use::kInput, "", MakeArray({2}, {3, std::log(2)})};
  const Answer plain = Ask(kText, {.value = true, .gradient = true}, {flat}).value();
  EXPECT_THAT(plain, Holds({kValue, "", ""}, {}, {6}));
  EXPECT_THAT(plain, Holds({kGradient, "", ""}, {2}, {2, 6}));

  const Answer adjusted =
      Ask(kText, {.log_jacobian = true, .value = true, .gradient = true, .hessian = true}, {flat})
          .value();
  EXPECT_THAT(adjusted, Holds({kValue, "", ""}, {}, {6 + std::log(2)}));
  EXPECT_THAT(adjusted, Holds({kGradient, "", ""}, {2}, {2, 7}));
  EXPECT_THAT(adjusted, Holds({kHessian, "", ""}, {2, 2}, {0, 2, 2, 6}));

  EXPECT_THAT(Ask(kText, {.task = Query::Task::kConstrain}, {flat}).value(),
              Holds({kPoint, "s", ""}, {}, {2}));
  const std::vector<Given> named = {{Use::kInput, "m", MakeArray({}, {3})},
                                    {Use::kInput, "s", MakeArray({}, {2})}};
  EXPECT_THAT(Ask(kText, {.task = Query::Task::kUnconstrain}, named).value(),
              Holds({kPoint, "", ""}, {2}, {3, std::log(2)}));
}

TEST(FormulationTest, ArraysAreConvertedAsTheyAreRead) {
  const Given integers = {Use::kInput, "b", MakeArray({2}, {1, 3}, DType::kInt32)};
  EXPECT_THAT(Ask(kCubic, {.gradient = true}, {kA, integers}).value(),
              Holds({kGradient, "", "b"}, {2}, {4, 12}));
  EXPECT_THAT(Ask(kCubic, {.gradient = true}, {kA, kB}, DType::kFloat32).value(),
              Holds({kGradient, "", "b"}, {2}, {4, 12}, DType::kFloat32));
}

TEST(FormulationTest, RefusalsNameTheArray) {
  const auto refusal = [](const Query& query, const std::vector<Given>& given) {
    const absl::Status status = Ask(kCubic, query, given).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
    return std::string(status.message());
  };
  const HostArray three = MakeArray({3}, {1, 2, 3});
  const Given flat = {Use::kInput, "", three};
  EXPECT_THAT(refusal({}, {kA}), HasSubstr("no value was given for parameter `b`"));
  EXPECT_THAT(refusal({}, {kA, kB, {Use::kInput, "c", three}}), HasSubstr("it takes `a`, `b`"));
  EXPECT_THAT(refusal({.wrt = {"c"}}, {kA, kB}), HasSubstr("`c` is in wrt"));
  EXPECT_THAT(refusal({.outputs = {"c"}}, {kA, kB}), HasSubstr("no output `c`; it has `scaled`"));
  EXPECT_THAT(refusal({}, {flat, kA}), HasSubstr("`a` is given both"));
  EXPECT_THAT(refusal({}, {{Use::kInput, "", kB.array}}), HasSubstr("[2], but needs [3]"));
  EXPECT_THAT(refusal({.log_jacobian = true}, {kA, kB}), HasSubstr("needs a flat vector"));
  EXPECT_THAT(refusal({.hvp = true}, {kA, kB}), HasSubstr("needs a tangent"));
  EXPECT_THAT(refusal({}, {kA, kB, {Use::kSeed, "scaled", three}}),
              HasSubstr("the seed of `scaled` has shape [3], but needs [2]"));
  EXPECT_THAT(refusal({.wrt = {"a"}}, {kA, kB, {Use::kTangent, "b", kB.array}}),
              HasSubstr("the tangent of `b` is not for a variable"));
  EXPECT_THAT(refusal({}, {{Use::kInput, "a", three, true}, {Use::kInput, "b", kB.array, true}}),
              HasSubstr("input `b` has 2 points, but input `a` has 3"));
  EXPECT_THAT(refusal({}, {{Use::kInput, "a", kA.array, true}, kB}), HasSubstr("axis of points"));
}

}  // namespace
}  // namespace gradport
