#include "tests/matrix_engine/fixture.h"

#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "core/autodiff/autodiff.h"
#include "core/graph/builder.h"
#include "core/language/parser.h"
#include "core/library/arrays.h"
#include "core/library/complex.h"
#include "tests/support/derivatives.h"
#include "tests/support/run_on_device.h"

namespace gradport {
namespace {

template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(std::string(result.status().message()));
  return *std::move(result);
}

std::vector<Value> Differentiated(const BuiltModel& model) {
  std::vector<Value> inputs;
  for (const Variable& variable : model.variables) {
    if (variable.differentiated) inputs.push_back(variable.input);
  }
  return inputs;
}

}  // namespace

void Expressions::Set(const std::string& name, const HostArray& array) {
  options_.data.erase(name);
  options_.arguments[name] = array.type;
  arrays_[name] = {IsComplex(array.type.dtype) ? PairsType(array.type) : array.type, array.bytes};
}

void Expressions::SetData(const std::string& name, const HostArray& array) {
  Set(name, array);
  options_.data.insert(options_.arguments.extract(name));
}

void Expressions::SetVector(const std::string& name, const std::vector<double>& values) {
  Set(name, MakeArray({std::ssize(values)}, values));
}

BuiltModel Expressions::Built(absl::Span<const std::string> expressions) const {
  std::string text;
  for (size_t k = 0; k < expressions.size(); ++k) {
    absl::StrAppend(&text, "output out", k, " = ", expressions[k], "\n");
  }
  BuildOptions options = options_;
  options.evaluate = [&](Value value) { return reference::Interpret({value}, arrays_).values[0]; };
  return Unwrap(Build(Unwrap(Parse(text)), options));
}

HostArray Expressions::Array(const std::string& expression) const {
  return reference::Interpret({Built({expression}).outputs[0].value}, arrays_).values[0];
}

std::vector<double> Expressions::Values(const std::string& expression) const {
  return ToDoubles(Array(expression));
}

std::vector<double> Expressions::Slopes(const std::string& expression,
                                        const std::string& name) const {
  const BuiltModel model = Built({expression});
  const Value input = Input(*model.graph, name, arrays_.at(name).type, /*fixed=*/false);
  return reference::InterpretAsDoubles(Gradient(model.outputs[0].value, {input})[0], arrays_);
}

std::string Expressions::Failure(const std::string& expression) const {
  try {
    const auto failures =
        reference::Interpret({Built({expression}).outputs[0].value}, arrays_).failures;
    if (failures.empty()) return "";
    return absl::StrCat(failures[0].check.requirement, ": ", failures[0].shown);
  } catch (const std::runtime_error& refusal) {
    return refusal.what();
  }
}

testing::AssertionResult Expressions::Differentiates(const std::string& expression) const {
  const BuiltModel model = Built({expression});
  return DerivativesAgree({model.outputs[0].value}, Differentiated(model), arrays_, {.step = 1e-6});
}

testing::AssertionResult Expressions::RunsOnDevice(absl::Span<const std::string> expressions,
                                                   Schedule schedule) {
  const BuiltModel model = Built(expressions);
  std::vector<Value> roots;
  Value target = Scalar(*model.graph, 0);
  for (const NamedValue& output : model.outputs) {
    roots.push_back(output.value);
    target = target + SumAll(Apply("tanh", output.value));
  }
  const std::vector<Value> inputs = Differentiated(model);
  std::vector<Value> direction;
  direction.reserve(inputs.size());
  for (const Value input : inputs) {
    direction.push_back(Literal(*model.graph, RandomArray(input.type(), random_)));
  }
  const std::vector<Value> gradient = Gradient(target, inputs);
  const std::vector<Value> curvature = Jvp(gradient, inputs, direction);
  roots.insert(roots.end(), gradient.begin(), gradient.end());
  roots.insert(roots.end(), curvature.begin(), curvature.end());
  const double error = options_.default_float == DType::kFloat32 ? 2e-4 : 1e-11;
  return DeviceAgrees(roots, arrays_, {.plan = {schedule}}, error);
}

}  // namespace gradport
